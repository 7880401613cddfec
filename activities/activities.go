// Package activities does the work that the workflows decide on.
//
// Inputs and results hold references into the store, and a clipped account for people to read in
// Temporal's UI. Every activity is safe to run twice.
package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

// A step's account is for reading, and every byte of it goes into workflow history.
const (
	maxSummary = 200
	maxDetail  = 2000
)

// Activities holds what one worker process brings to the work.
type Activities struct {
	state     state.Dir
	blobs     *store.Store
	searchers *searchers
	model     *model.Client
	trees     *buildtree.Pool
}

// New returns the activities, and a function that releases them. asked is nil in a process that has no key.
func New(dir state.Dir, blobs *store.Store, asked *model.Client) (*Activities, func()) {
	a := &Activities{state: dir, blobs: blobs, searchers: &searchers{}, model: asked, trees: buildtree.NewPool(dir, buildtree.Unlimited)}
	return a, a.searchers.close
}

// WithBuildSlots returns activities that use at most so many build trees at once.
func WithBuildSlots(a *Activities, slots int) *Activities {
	limited := *a
	limited.trees = buildtree.NewPool(a.state, slots)
	return &limited
}

// Job is all that a run is asked to do. It is stored once, and never changes.
type Job struct {
	Case     config.Pinned   `json:"case"`
	Settings config.Settings `json:"settings"`
	// Replay answers model calls with the demo's recorded replies.
	Replay   bool      `json:"replay,omitempty"`
	Revision *Revision `json:"revision,omitempty"`
	// Cause is the commit at which a bisection found that the crash began.
	Cause *runs.Commit `json:"cause,omitempty"`
	// WholeIndexes makes the research wait until all of the history is indexed.
	WholeIndexes bool `json:"whole_indexes,omitempty"`
	// GivenFiles are shown to the model at the outset, in place of the dossier. GivenStack adds those that the report names.
	GivenFiles []string `json:"given_files,omitempty"`
	GivenStack bool     `json:"given_stack,omitempty"`
}

// Revision makes a run go on from a candidate of an earlier one.
type Revision struct {
	Candidate runs.Candidate `json:"candidate"`
	Comment   string         `json:"comment"`
}

// Task says whose work an activity is.
type Task struct {
	Run string    `json:"run"`
	Job store.Ref `json:"job"`
	// Trajectory is 0 for work that they all share.
	Trajectory int `json:"trajectory,omitempty"`
}

// Spent is what an activity took from the budget.
type Spent struct {
	Usage model.Usage   `json:"usage,omitzero"`
	Took  time.Duration `json:"took_ns"`
	// Declined is the kind of a model call that was not made, because it might have cost more than was left.
	Declined runs.Kind `json:"declined,omitempty"`
}

// work is one attempt at one activity.
type work struct {
	*Activities
	Job
	task   Task
	ledger runs.Ledger
	began  time.Time
	// declined goes into Spent.
	declined runs.Kind
}

func (a *Activities) begin(ctx context.Context, task Task) (*work, error) {
	job, err := store.Load[Job](ctx, a.blobs, task.Job)
	return &work{Activities: a, Job: job, task: task, ledger: runs.Ledger{Blobs: a.blobs, ID: task.Run}, began: time.Now()}, err
}

// log records the activity's step, for the terminal and the report, and returns what it spent.
func (w *work) log(ctx context.Context, step runs.Step) (Spent, error) {
	step.Trajectory, step.Ended, step.Took = w.task.Trajectory, time.Now(), time.Since(w.began)
	if w.declined != "" {
		step.Summary = w.whyDeclined()
	}
	step.Summary, step.Detail = text.Line(step.Summary, 2*maxSummary), text.Clip(step.Detail, maxDetail)
	name := activity.GetInfo(ctx).ActivityID + "-" + string(step.Kind)
	return Spent{step.Usage, step.Took, w.declined}, w.ledger.AddStep(context.WithoutCancel(ctx), name, step)
}
