package backlog

import (
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// The states that only a Fate gives a crash. The last four are due.
const (
	// Proposed is an open patch, whose crash stands as Patched.
	Proposed       State = "proposed"
	Merged         State = "merged"
	FixedOtherwise State = "fixed-otherwise"
	Stale          State = "stale"
	Dismissed      State = "dismissed"
	CameBack       State = "come-back"
	// Split means that some of the crash's inputs have been found to show another bug.
	Split State = "split"
)

// Fate is what has become of a crash and its patch since the last try.
type Fate struct {
	State State `json:"state"`
	// Note says it in a sentence, which may quote a commit or a compiler.
	Note string `json:"note,omitempty"`
	// Run has the patch, if there is one. It may be the run of another crash, whose patch ends this one too.
	Run string `json:"run,omitempty"`
	// Commit is the last at which this was seen to hold.
	Commit string `json:"commit,omitempty"`
	// By is the commit that merged the patch, or that ended the crash otherwise, if that is known.
	By *runs.Commit `json:"by,omitempty"`
	// Rebased holds the patch as a diff against Commit, if the run's own no longer applies.
	Rebased store.Ref `json:"rebased,omitempty"`
	// Since is when the state or the patch last changed.
	Since time.Time `json:"since,omitzero"`
	// After names the night of the try that this follows. A later try makes it void.
	After string `json:"after,omitempty"`
}

// Closed reports whether the crash has gone from the project's own code.
func (f Fate) Closed() bool { return f.State == Merged || f.State == FixedOtherwise }

// Dismissal is a maintainer's word that a patch is wrong.
type Dismissal struct {
	Run    string    `json:"run"`
	Reason string    `json:"reason"`
	At     time.Time `json:"at"`
}

// CurrentFate has no state for a crash that has no patch and has never gone.
func (e Entry) CurrentFate() Fate {
	last := e.last()
	if e.Fate != nil && e.Fate.After == last.Night {
		return *e.Fate
	}
	if last.Outcome == runs.OutcomeAccepted {
		return Fate{State: Proposed, Run: last.Run}
	}
	return Fate{}
}

// SetFate records what has become of the crash since its last try.
func (e *Entry) SetFate(fate Fate) {
	fate.After = e.last().Night
	e.Fate = &fate
}

// Dismiss records that the crash's open or stale patch is wrong, which makes the crash due.
func (e *Entry) Dismiss(reason string, now time.Time) error {
	fate := e.CurrentFate()
	if fate.State == "" && e.last().Outcome == runs.OutcomeUnverified {
		fate = Fate{State: Proposed, Run: e.last().Run}
	}
	if fate.Run == "" || fate.Closed() {
		return fault.Setup("the crash %s has no open patch to dismiss; `nightly retry` has it worked on again", e.ID)
	}
	e.Dismissals = append(e.Dismissals, Dismissal{Run: fate.Run, Reason: reason, At: now})
	e.SetFate(Fate{State: Dismissed, Run: fate.Run, Note: reason, Since: now})
	return nil
}

// HasDismissed reports whether a run's patch has been dismissed for this crash.
func (e Entry) HasDismissed(run string) bool {
	return slices.ContainsFunc(e.Dismissals, func(d Dismissal) bool { return d.Run == run })
}
