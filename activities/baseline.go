package activities

import (
	"context"
	"time"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// keyCheckDelay is how long a build may run before the model's key is tried.
// A wrong key should not be found out an hour later, and a quick build should not wait for the check.
const keyCheckDelay = 15 * time.Second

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
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	keyCheck := time.AfterFunc(keyCheckDelay, func() {
		if err := checkKey(ctx, run); err != nil {
			stop(err)
		}
	})
	defer keyCheck.Stop()
	err = v.Build(ctx)
	if cause := context.Cause(ctx); fault.IsSetup(cause) {
		return cause
	}
	return err
}

// checkKey passes on a worker that only builds, since that has no key to check.
func checkKey(ctx context.Context, run *work.Run) error {
	if !run.HasModel() || run.Replay {
		return nil
	}
	client, err := run.Model(run.Settings)
	if err != nil {
		return err
	}
	return client.CheckKey(ctx)
}

// Reproduce runs the reproducer on the unpatched build.
func (a *Activities) Reproduce(ctx context.Context, task Task) (runs.Baseline, error) {
	run, err := a.openRun(ctx, task)
	if err != nil {
		return runs.Baseline{}, err
	}
	return reproduce(ctx, run)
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
	_, err = run.Record(ctx, runs.Step{
		Kind: runs.Reproducing, Summary: baseline.Summary, Detail: baseline.Output, Warnings: baseline.Warnings,
	})
	return baseline, err
}
