package runs

import (
	"time"

	"github.com/code-researcher/code-researcher/internal/store"
)

// Minimised is what came of the attempt to make the crashing input smaller. It is zero if none was asked for.
type Minimised struct {
	// Summary says from what size to what, or why the input was left as it is.
	Summary string `json:"summary"`
	// Name is the case's file that was worked on.
	Name string `json:"name,omitempty"`
	// Input holds the small input. It is empty if none was found, and the sizes are then equal.
	Input     store.Ref `json:"input,omitempty"`
	FromBytes int       `json:"from_bytes,omitempty"`
	ToBytes   int       `json:"to_bytes,omitempty"`
	// Runs counts the runs of the reproducer.
	Runs int           `json:"runs,omitempty"`
	Took time.Duration `json:"took_ns,omitempty"`
	// CutShort says that the budget ended the search, so that a smaller input may exist.
	CutShort bool `json:"cut_short,omitempty"`
}
