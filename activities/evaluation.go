package activities

import (
	"context"

	"github.com/code-researcher/code-researcher/activities/internal/trial"
	"github.com/code-researcher/code-researcher/internal/runs"
)

type (
	// TrialInput names one bug in one arm of an evaluation.
	TrialInput = trial.Input
	// TrialStart says what a trial needs: nothing more, a run, or else only the validator.
	TrialStart = trial.Start
	// TrialEnd is the short form of a trial's outcome.
	TrialEnd = trial.End
)

// FailTrialInput records a trial that an activity could not finish.
type FailTrialInput struct {
	TrialInput
	Outcome runs.Outcome `json:"outcome"`
	Reason  string       `json:"reason"`
}

// withTrial loads a trial, and takes one of its steps.
func withTrial[Out any](
	ctx context.Context, a *Activities, in TrialInput, step func(*trial.Trial, context.Context) (Out, error),
) (result Out, err error) {
	t, err := trial.Open(ctx, a.env, in)
	if err != nil {
		return result, err
	}
	return step(t, ctx)
}

// BeginTrial records the run that a trial needs, or ends a trial that needs nothing.
func (a *Activities) BeginTrial(ctx context.Context, in TrialInput) (TrialStart, error) {
	return withTrial(ctx, a, in, (*trial.Trial).Begin)
}

// ScoreRun compares a trial's run, which has ended, with the maintainers' fix.
func (a *Activities) ScoreRun(ctx context.Context, in TrialInput) (TrialEnd, error) {
	return withTrial(ctx, a, in, (*trial.Trial).ScoreRun)
}

// Examine reproduces a trial's crash and judges another agent's patches, if its arm has any.
func (a *Activities) Examine(ctx context.Context, in TrialInput) (TrialEnd, error) {
	return withTrial(ctx, a, in, (*trial.Trial).Examine)
}

// GradeBug has a model compare each patch that resolved a bug with the maintainers' fix.
func (a *Activities) GradeBug(ctx context.Context, in TrialInput) (graded int, err error) {
	return withTrial(ctx, a, in, (*trial.Trial).GradeBug)
}

// DiscardBuilds deletes the build trees of a bug's commit, which it returns.
func (a *Activities) DiscardBuilds(ctx context.Context, in TrialInput) (commit string, err error) {
	return withTrial(ctx, a, in, (*trial.Trial).DiscardBuilds)
}

// FailTrial counts a trial apart, as a bad set-up or a fault of the machine.
func (a *Activities) FailTrial(ctx context.Context, in FailTrialInput) (TrialEnd, error) {
	t, err := trial.Open(ctx, a.env, in.TrialInput)
	if err != nil {
		return TrialEnd{}, err
	}
	return t.Fail(ctx, in.Outcome, in.Reason)
}
