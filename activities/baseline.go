package activities

import (
	"context"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// CheckInput asks whether a run's models can be reached.
type CheckInput struct {
	Task
	// Thorough allows a call of a few tokens, for an endpoint that lists no models.
	Thorough bool `json:"thorough,omitempty"`
}

// CheckModels tries the endpoint, the key and the models' names, and reports whether all are known to work.
func (a *Activities) CheckModels(ctx context.Context, in CheckInput) (confirmed bool, err error) {
	run, err := a.openRun(ctx, in.Task)
	if err != nil {
		return false, err
	}
	return run.CheckModels(ctx, in.Thorough)
}

// Build makes the unpatched build.
func (a *Activities) Build(ctx context.Context, task Task) (Spent, error) {
	run, err := a.openRun(ctx, task)
	if err != nil {
		return Spent{}, err
	}
	if err := build(ctx, run); err != nil {
		return Spent{}, err
	}
	return run.Record(ctx, runs.Step{Kind: runs.Building, Summary: "built the unpatched commit"})
}

func build(ctx context.Context, run *work.Run) error {
	v, err := run.Validator(ctx)
	if err != nil {
		return err
	}
	return v.Build(ctx)
}

// Reproduce runs the reproducer on the unpatched build, and minimises the input.
func (a *Activities) Reproduce(ctx context.Context, task Task) (runs.Baseline, error) {
	run, err := a.openRun(ctx, task)
	if err != nil {
		return runs.Baseline{}, err
	}
	baseline, err := reproduce(ctx, run)
	// Recorded replies are about the whole input, and a patch that the run was given has no author to show it to.
	if err != nil || !run.Settings.Switches().Minimise || run.Replay || run.Patch != "" {
		return baseline, err
	}
	baseline.Minimised, err = minimise(ctx, run, baseline)
	return baseline, err
}

func minimise(ctx context.Context, run *work.Run, baseline runs.Baseline) (runs.Minimised, error) {
	v, err := run.Validator(ctx)
	if err != nil {
		return runs.Minimised{}, err
	}
	small, err := v.Minimise(ctx, baseline, run.Settings.MinimiseTime)
	if err != nil || small.Runs == 0 && !small.CutShort {
		return small, err
	}
	_, err = run.Record(ctx, runs.Step{Kind: runs.Minimising, Summary: small.Summary})
	return small, err
}

func reproduce(ctx context.Context, run *work.Run) (runs.Baseline, error) {
	v, err := run.Validator(ctx)
	if err != nil {
		return runs.Baseline{}, err
	}
	baseline, err := v.Reproduce(ctx)
	if err != nil {
		return baseline, err
	}
	step := runs.Step{
		Kind: runs.Reproducing, Summary: baseline.Summary, Detail: baseline.Output, Warnings: baseline.Warnings,
	}
	if run.From != "" && !baseline.Reproduced() {
		step.Summary = baseline.Absence() + " Looking for the commit that ended it."
	}
	spent, err := run.Record(ctx, step)
	run.Discount(spent.Took) // a further step of this activity starts now
	return baseline, err
}
