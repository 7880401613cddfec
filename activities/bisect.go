package activities

import (
	"context"
	"time"

	"github.com/code-researcher/code-researcher/activities/internal/bisection"
	"github.com/code-researcher/code-researcher/internal/bisect"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// Bisection is all that a bisection's workflow knows.
type Bisection = bisection.State

// ChooseCommitInput asks for a bisection's next step.
type ChooseCommitInput struct {
	Bisection
	// TimeIsUp asks for a result, however open.
	TimeIsUp bool `json:"time_is_up,omitempty"`
}

// TryCommitInput asks for the trial of a step. It needs none of the earlier trials.
type TryCommitInput struct {
	Bisection
	Step bisect.Step `json:"step"`
	// Limit, unless zero, bounds the trial.
	Limit time.Duration `json:"limit_ns,omitempty"`
}

// ReproduceForBisection builds the case's commit and measures its crash.
func (a *Activities) ReproduceForBisection(ctx context.Context, in Bisection) (runs.Baseline, error) {
	b, err := bisection.Open(ctx, a.env, in)
	if err != nil {
		return runs.Baseline{}, err
	}
	return b.Reproduce(ctx)
}

// SurveyHistory stores the graph of the commits, weighed by how likely each is to be the answer.
func (a *Activities) SurveyHistory(ctx context.Context, in Bisection) (Spent, error) {
	begin := time.Now()
	b, err := bisection.Open(ctx, a.env, in)
	if err != nil {
		return Spent{}, err
	}
	err = b.Survey(ctx)
	return Spent{Took: time.Since(begin)}, err
}

// ChooseCommit returns the commit to try next, or else the result.
func (a *Activities) ChooseCommit(ctx context.Context, in ChooseCommitInput) (bisect.Step, error) {
	b, err := bisection.Open(ctx, a.env, in.Bisection)
	if err != nil {
		return bisect.Step{}, err
	}
	return b.Choose(ctx, in.TimeIsUp)
}

// TryCommit builds a commit and runs the reproducer on it. A trial that reached its limit has no behaviour.
func (a *Activities) TryCommit(ctx context.Context, in TryCommitInput) (bisect.Trial, error) {
	b, err := bisection.Open(ctx, a.env, in.Bisection)
	if err != nil {
		return bisect.Trial{}, err
	}
	return b.Try(ctx, in.Step, in.Limit)
}

// CleanUpBisection deletes a bisection's graph and scratch build.
func (a *Activities) CleanUpBisection(ctx context.Context, in Bisection) (struct{}, error) {
	b, err := bisection.Open(ctx, a.env, in)
	if err != nil {
		return struct{}{}, err
	}
	return struct{}{}, b.CleanUp(ctx)
}

// PauseBisection records that the bisection of an id has paused, or goes on.
func (a *Activities) PauseBisection(ctx context.Context, in PauseInput[string]) (struct{}, error) {
	return struct{}{}, bisect.Journal{Blobs: a.env.Blobs, ID: in.Work}.SetPause(ctx, in.Pause)
}
