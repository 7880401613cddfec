package runs

import (
	"context"
	"time"

	"github.com/code-researcher/code-researcher/internal/store"
)

// Budget is what a run may use. Its trajectories share the tokens and the money, but each has all of the time.
type Budget struct {
	Tokens int `json:"tokens"`
	// Cost is zero where money sets no limit.
	Cost float64       `json:"cost,omitempty"`
	Time time.Duration `json:"time_ns"`
}

// AllowsMore reports whether any of a budget's limits is above that of another.
func (b Budget) AllowsMore(other Budget) bool {
	moreMoney := other.Cost > 0 && (b.Cost == 0 || b.Cost > other.Cost)
	return b.Tokens > other.Tokens || moreMoney || b.Time > other.Time
}

// Knowledge is a memory, and the results of searches that have yet to be added to it.
type Knowledge struct {
	Memory  store.Ref   `json:"memory"`
	Results []store.Ref `json:"results,omitempty"`
}

// Mistake is a reply that gave no patch.
type Mistake struct {
	Problem string    `json:"problem"`
	Reply   store.Ref `json:"reply"`
}

// Position is how far a trajectory has got towards its next patch.
type Position struct {
	Round     int       `json:"round"`
	Knowledge Knowledge `json:"knowledge"`
	// CallsLeft counts the calls of research that the round may still make.
	CallsLeft int `json:"calls_left"`
	// Writing is what has been done since the last of those calls.
	Writing Writing `json:"writing,omitzero"`
}

// Writing is how far the writing of a patch has got, where that takes calls of its own.
type Writing struct {
	// Filtered means that Keep holds the results which the patch's author is to see, or nil for all.
	Filtered bool  `json:"filtered,omitempty"`
	Keep     []int `json:"keep,omitempty"`
	// Tries counts the replies that gave no patch, and Mistake is the last of them.
	Tries   int      `json:"tries,omitempty"`
	Mistake *Mistake `json:"mistake,omitempty"`
}

// Halt is where a trajectory stood when its budget ran out.
type Halt struct {
	Position
	Budget Budget        `json:"budget"`
	Worked time.Duration `json:"worked_ns"`
}

// Attempt is a trajectory that has ended.
type Attempt struct {
	Trajectory
	// Halt is set if it can go on with a larger budget.
	Halt *Halt `json:"halt,omitempty"`
}

// Checkpoint is all that a run which has stopped at its budget needs in order to go on.
type Checkpoint struct {
	// Reopened is the run's count as it stopped.
	Reopened int       `json:"reopened"`
	Attempts []Attempt `json:"attempts"`
}

// GoesOnWith reports whether a budget allows more than one of the trajectories had when it stopped.
func (c Checkpoint) GoesOnWith(budget Budget) bool {
	for _, attempt := range c.Attempts {
		if attempt.Halt != nil && budget.AllowsMore(attempt.Halt.Budget) {
			return true
		}
	}
	return false
}

// SetCheckpoint records where the run has stopped.
func (l Ledger) SetCheckpoint(ctx context.Context, checkpoint Checkpoint) error {
	return store.Write(ctx, l.Blobs, l.key("checkpoint"), checkpoint)
}

// ClearCheckpoint undoes SetCheckpoint.
func (l Ledger) ClearCheckpoint(ctx context.Context) error {
	return l.Blobs.Delete(ctx, l.key("checkpoint"))
}

// Checkpoint returns where the run last stopped at its budget, or nil if it has since ended otherwise.
func (l Ledger) Checkpoint(ctx context.Context) (*Checkpoint, error) {
	return store.ReadOrZero[*Checkpoint](ctx, l.Blobs, l.key("checkpoint"))
}

// ClearResult makes a run that has been reopened unfinished again.
func (l Ledger) ClearResult(ctx context.Context) error { return l.Blobs.Delete(ctx, l.key("result")) }
