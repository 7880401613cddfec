package bisect

import (
	"context"
	"fmt"
	"time"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Journal is where one bisection tells its user how it is getting on.
type Journal struct {
	Blobs *store.Store
	ID    string
}

func (j Journal) key(name string) string { return "bisections/" + j.ID + "/" + name }

// Add records a line of progress.
func (j Journal) Add(ctx context.Context, line string) error {
	return store.Write(ctx, j.Blobs, j.key(fmt.Sprintf("notes/%020d.json", time.Now().UnixNano())), line)
}

// Lines returns, in order, the lines that are not in seen, and adds them to it.
func (j Journal) Lines(ctx context.Context, seen map[string]bool) ([]string, error) {
	return store.ReadFolder[string](ctx, j.Blobs, j.key("notes/"), seen)
}

// SetPause records that the bisection has paused, or goes on.
func (j Journal) SetPause(ctx context.Context, pause runs.Pause) error {
	return store.Write(ctx, j.Blobs, j.key("pause.json"), pause)
}

// Pause returns what SetPause last recorded.
func (j Journal) Pause(ctx context.Context) (runs.Pause, error) {
	return store.ReadOrZero[runs.Pause](ctx, j.Blobs, j.key("pause.json"))
}
