package runs

import (
	"time"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Version is the format of the stored records and of result.json.
const Version = 1

// Run is written when a run starts.
type Run struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Project string    `json:"project"`
	Commit  string    `json:"commit"`
	Started time.Time `json:"started"`
	// Job holds the pinned case and the settings.
	Job store.Ref `json:"job"`
	// Out is the folder that gets the results.
	Out string `json:"out"`
	// Branch, if set, is created in the user's repository with the accepted patch.
	Branch string `json:"branch,omitempty"`
	// Detached means that the run was handed to `serve`.
	Detached bool `json:"detached,omitempty"`
	// Parent names the night or the evaluation that started the run.
	Parent string `json:"parent,omitempty"`
	// Cluster is the address of an outside Temporal cluster, and empty for the embedded server.
	Cluster string `json:"cluster,omitempty"`
}

// Kind is what a step did.
type Kind string

// The kinds of step. Analysis, Filter, Synthesis and Reviewing are model calls.
const (
	Building    Kind = "build"
	Reproducing Kind = "reproduce"
	Triage      Kind = "triage"
	Analysis    Kind = "analysis"
	Search      Kind = "search"
	Filter      Kind = "filter"
	Synthesis   Kind = "synthesis"
	Judging     Kind = "judge"
	Reviewing   Kind = "review"
	Retry       Kind = "retry"
)

// Step is one finished piece of work.
type Step struct {
	// Trajectory counts from 1. It is 0 for the work that all trajectories share.
	Trajectory int           `json:"trajectory"`
	Kind       Kind          `json:"kind"`
	Ended      time.Time     `json:"ended"`
	Took       time.Duration `json:"took_ns"`
	// Summary is one line, and Detail a clipped account: the reasoning, or a search's answer.
	Summary string `json:"summary"`
	Detail  string `json:"detail,omitempty"`
	// Call numbers a trajectory's model calls from 1.
	Call  int         `json:"call,omitempty"`
	Usage model.Usage `json:"usage,omitzero"`
	// Files and Commits are those that a search showed.
	Files    []string `json:"files,omitempty"`
	Commits  []string `json:"commits,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Candidate is one patch that a trajectory proposed.
type Candidate struct {
	Trajectory int `json:"trajectory"`
	// Round counts a trajectory's candidates from 1.
	Round      int    `json:"round"`
	Hypothesis string `json:"hypothesis"`
	// Subject, Message and Fixes are the model's words for the commit. Fixes is not yet verified.
	Subject string `json:"subject,omitempty"`
	Message string `json:"message,omitempty"`
	Fixes   string `json:"fixes,omitempty"`
	// Patch holds the diff's exact bytes. Diff is the same as readable text.
	Patch store.Ref `json:"patch"`
	Diff  string    `json:"diff"`
	// Memory holds what the trajectory knew when it wrote the patch.
	Memory store.Ref `json:"memory"`
	// The verdict is empty if the trajectory was stopped first.
	Judgement
	Review *Review `json:"review,omitempty"`
	// Agreeing counts the other trajectories whose accepted patches change the same lines.
	Agreeing int `json:"agreeing"`
}

// Grade is a model's opinion of a patch.
type Grade string

// The grades, best first.
const (
	Accurate        Grade = "accurate"
	Overspecialised Grade = "overspecialised"
	Incomplete      Grade = "incomplete"
	Incorrect       Grade = "incorrect"
)

// Review is the opinion of a model that saw the patch with a fresh context. It never changes a verdict.
type Review struct {
	Model   string `json:"model"`
	Grade   Grade  `json:"grade"`
	Opinion string `json:"opinion"`
}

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
	OutcomeBadSetup      Outcome = "bad-setup"
	OutcomeFailed        Outcome = "failed"
	OutcomeCancelled     Outcome = "cancelled"
)

// Commit is a commit that the best candidate cites.
type Commit struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
}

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
	// Mail holds fix.patch, when the outcome is accepted or unverified.
	Mail store.Ref `json:"mail,omitempty"`
	// Dossier holds the text of the crash's frames with their source.
	Dossier store.Ref `json:"dossier,omitempty"`
}
