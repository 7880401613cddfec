package work

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/validator"
)

// These bound the text that goes into workflow history for people to read.
const (
	MaxSummary = 200
	MaxLine    = 400
	MaxDetail  = 2000
)

// Run is a recorded run, opened for one step of its work.
type Run struct {
	Env
	Job
	Ledger runs.Ledger
	// Trajectory is 0 for work that all trajectories share.
	Trajectory int

	stepID string
	began  time.Time
	// amended means that a resume has changed the job since its workflow began.
	amended bool
}

// Spent is what a step took from the budget.
type Spent struct {
	Usage model.Usage   `json:"usage,omitzero"`
	Took  time.Duration `json:"took_ns"`
	// Declined is the kind of a model call that was not made, because it might have cost more than was left.
	Declined runs.Kind `json:"declined,omitempty"`
	// Budget is set if a resume may have changed the run's budget, and is then the new one.
	Budget runs.Budget `json:"budget,omitzero"`
}

// Open loads the latest job of a task's run, and starts the step's clock.
// activityID must be the same on every attempt at the step.
func (e Env) Open(ctx context.Context, task Task, activityID string) (*Run, error) {
	ledger := runs.Ledger{Blobs: e.Blobs, ID: task.Run}
	record, err := ledger.Run(ctx)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	latest := cmp.Or(record.Job, task.Job)
	job, err := store.Load[Job](ctx, e.Blobs, latest)
	if err != nil {
		return nil, err
	}
	return &Run{
		Env: e, Job: job, Ledger: ledger, Trajectory: task.Trajectory,
		stepID: task.StepID(activityID), began: time.Now(), amended: latest != task.Job,
	}, nil
}

// Validator returns the validator of the run's case, which tells the run's user what a long call is doing.
func (r *Run) Validator(ctx context.Context) (*validator.Validator, error) {
	v, err := r.Env.Validator(ctx, r.Case, r.Settings.Checking)
	if err != nil {
		return nil, err
	}
	v.OnProgress(func(line string) {
		notice := runs.Step{Trajectory: r.Trajectory, Kind: runs.Progress, Ended: time.Now(), Summary: line}
		_ = r.Ledger.SetProgress(ctx, notice) // the work does not depend on it
	})
	return v, nil
}

// Discount takes time that was spent waiting off the step's clock.
func (r *Run) Discount(waited time.Duration) { r.began = r.began.Add(waited) }

// Record stores the step, for the terminal and the report, and returns what it spent.
func (r *Run) Record(ctx context.Context, step runs.Step) (Spent, error) {
	step.Trajectory = r.Trajectory
	step.Ended = time.Now()
	step.Took = step.Ended.Sub(r.began)
	step.Summary = text.Line(step.Summary, MaxLine)
	step.Detail = text.Clip(step.Detail, MaxDetail)
	// The work is done, so it is recorded even if the step has just been cancelled.
	err := r.Ledger.AddStep(context.WithoutCancel(ctx), r.stepID+"-"+string(step.Kind), step)
	spent := Spent{Usage: step.Usage, Took: step.Took}
	if r.amended {
		spent.Budget = r.Settings.Budget()
	}
	return spent, err
}
