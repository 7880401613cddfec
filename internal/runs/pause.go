package runs

import (
	"context"
	"time"

	"github.com/code-researcher/code-researcher/internal/store"
)

// Pause says why a run, a night or an evaluation stands still until a person resumes it.
// One with no reason says that the work goes on.
type Pause struct {
	// Reason names the cause and the cure. Outcome is bad-setup or failed, and gives the exit status.
	Reason  string  `json:"reason,omitempty"`
	Outcome Outcome `json:"outcome,omitempty"`
	// Run is the run that met the cause, if one did.
	Run string `json:"run,omitempty"`
	// At is when the failed attempt began, or when the work was resumed.
	At time.Time `json:"at,omitzero"`
}

// Holds reports whether the work stands still.
func (p Pause) Holds() bool { return p.Reason != "" }

// Supersedes puts pauses and resumes in an order on which all workflows agree, however their signals cross.
// So a failure from before a resume is void, even if the news of it comes later.
func (p Pause) Supersedes(other Pause) bool {
	if p.At.Equal(other.At) {
		return p.Holds() && !other.Holds()
	}
	return p.At.After(other.At)
}

// Wait is an outage that a run is waiting out. One with no reason says that the outage is over.
type Wait struct {
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since,omitzero"`
	// Next is the time of the next try.
	Next time.Time `json:"next,omitzero"`
}

// SetPaused records what a paused run has found so far.
func (l Ledger) SetPaused(ctx context.Context, soFar Result) error {
	return store.Write(ctx, l.Blobs, l.key("pause"), soFar)
}

// ClearPaused undoes SetPaused.
func (l Ledger) ClearPaused(ctx context.Context) error { return l.Blobs.Delete(ctx, l.key("pause")) }

// Paused returns what SetPaused recorded, or nil. It means nothing once the run has a result.
func (l Ledger) Paused(ctx context.Context) (*Result, error) {
	return store.ReadOrZero[*Result](ctx, l.Blobs, l.key("pause"))
}

// SetWait records the outage that the run waits for, or its end.
func (l Ledger) SetWait(ctx context.Context, wait Wait) error {
	if wait.Reason == "" {
		return l.Blobs.Delete(ctx, l.key("wait"))
	}
	return store.Write(ctx, l.Blobs, l.key("wait"), wait)
}

// Waiting returns the outage that the run waits for, or nil.
func (l Ledger) Waiting(ctx context.Context) (*Wait, error) {
	return store.ReadOrZero[*Wait](ctx, l.Blobs, l.key("wait"))
}
