package runs

import (
	"time"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Ending names why a trajectory stopped.
type Ending string

// The endings of a trajectory.
const (
	PatchAccepted Ending = "accepted"
	PatchUnproved Ending = "unverified"
	PatchRejected Ending = "rejected"
	NoPatch       Ending = "no-patch"
	OutOfTokens   Ending = "out-of-tokens"
	OutOfMoney    Ending = "out-of-money"
	OutOfTime     Ending = "out-of-time"
	// Stopped means that another trajectory got there first, or that the run ended.
	Stopped Ending = "stopped"
	Broken  Ending = "error"
)

// Trajectory is one attempt, as it ended.
type Trajectory struct {
	Number int    `json:"number"`
	Ending Ending `json:"ending"`
	// Detail says more about an ending that brought no patch.
	Detail string `json:"detail,omitempty"`
	// Hypothesis is the last one stated, with or without a patch.
	Hypothesis string      `json:"hypothesis,omitempty"`
	Usage      model.Usage `json:"usage"`
	Files      []string    `json:"files"`
}

// Outcome is how a run ended. Each has its own exit status.
type Outcome string

// The outcomes of a run.
const (
	OutcomeAccepted      Outcome = "accepted"
	OutcomeUnverified    Outcome = "unverified"
	OutcomeNoPatch       Outcome = "no-patch"
	OutcomeNotReproduced Outcome = "not-reproduced"
	OutcomeAlreadyFixed  Outcome = "already-fixed"
	OutcomeBadSetup      Outcome = "bad-setup"
	OutcomeFailed        Outcome = "failed"
	OutcomeCancelled     Outcome = "cancelled"
)

// HasPatch reports whether a run with an outcome hands back its best candidate.
func HasPatch(outcome Outcome) bool {
	return outcome == OutcomeAccepted || outcome == OutcomeUnverified
}

// Commit is a commit that the best candidate cites.
type Commit struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
}

// RecordedModel stands for a model's name where recorded replies stood in for the model.
const RecordedModel = "a recording"

// Result is written when a run ends, and is the content of result.json.
type Result struct {
	Version int       `json:"version"`
	Run     string    `json:"run"`
	Project string    `json:"project"`
	Commit  string    `json:"commit"`
	Title   string    `json:"title"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`
	Outcome Outcome   `json:"outcome"`
	// Verdict is that of the first candidate, if there is one.
	Verdict Verdict `json:"verdict,omitempty"`
	Summary string  `json:"summary"`
	// Pause is set if the run has not ended, and this is only what it has found so far. The outcome is then that
	// of the pause, unless a patch has been accepted already.
	Pause *Pause `json:"paused,omitempty"`
	// Advice is set when the outcome is no-patch, except in the results of older releases.
	Advice *Advice `json:"advice,omitempty"`
	// Evidence says in one line how strong the evidence for an accepted patch is, and what was not tried.
	Evidence string `json:"evidence,omitempty"`
	// Hypothesis is the best one, even when no patch was accepted.
	Hypothesis string `json:"hypothesis,omitempty"`
	// Model is the model that was asked. Replayed means that recorded replies stood in for it.
	Model    string   `json:"model"`
	Replayed bool     `json:"replayed"`
	Baseline Baseline `json:"baseline"`
	// Candidates are ranked, best first.
	Candidates   []Candidate  `json:"candidates"`
	Trajectories []Trajectory `json:"trajectories"`
	Cited        []Commit     `json:"cited,omitempty"`
	Usage        model.Usage  `json:"usage"`
	// Bisection is set if the run searched the history. Fixes is the commit that fix.patch blames, if it blames one.
	Bisection *Bisection `json:"bisection,omitempty"`
	Fixes     *Culprit   `json:"fixes,omitempty"`
	// FixedBy is the commit that ended the crash, if the outcome is already-fixed and the bisection found just one.
	FixedBy string `json:"fixed_by,omitempty"`
	// Backport is set if a commit was cherry-picked.
	Backport *Backport `json:"backport,omitempty"`
	// LaterChange says how the default branch has changed the crashing code since Commit.
	LaterChange string `json:"later_change,omitempty"`
	// Mail holds fix.patch, when the outcome is accepted or unverified.
	Mail store.Ref `json:"mail,omitempty"`
	// SyzTest is the line that has syzbot try the patch, if the bug is syzbot's.
	SyzTest string `json:"syz_test,omitempty"`
	// Dossier holds the text of the crash's frames with their source.
	Dossier store.Ref `json:"dossier,omitempty"`
}

// Picked reports whether the run's patch is a commit that was cherry-picked, and no model's work.
func (r Result) Picked() bool { return r.Outcome == OutcomeAccepted && r.Backport.Accepted() }
