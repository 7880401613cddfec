package activities

import (
	"context"

	"github.com/code-researcher/code-researcher/activities/internal/agent"
	"github.com/code-researcher/code-researcher/activities/internal/backport"
	"github.com/code-researcher/code-researcher/activities/internal/nightly"
	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

type (
	// History says what a run is to do with its repository's history.
	History = work.History
	// BisectionInput gives a run the answer of its bisection.
	BisectionInput = agent.BisectionInput
	// BackportInput asks for a commit to be carried to another.
	BackportInput = backport.Input
)

// RecordBisection makes a run's bisection one of its steps. It returns what the model is to be told, if anything.
func (a *Activities) RecordBisection(ctx context.Context, in BisectionInput) (store.Ref, error) {
	return withAgent(ctx, a, in, (*agent.Agent).RecordBisection)
}

// Backport cherry-picks a commit and judges the result.
func (a *Activities) Backport(ctx context.Context, in BackportInput) (runs.Backport, error) {
	run, err := a.openRun(ctx, in.Task)
	if err != nil {
		return runs.Backport{}, err
	}
	return backport.Pick(ctx, run, in)
}

// ShareJob lets the other hosts of a fleet open every commit that a job names.
func ShareJob(ctx context.Context, blobs *store.Store, job Job) error {
	return work.Share(ctx, blobs, job)
}

// MoveOnto moves a job to the tip of a branch of its repository. If the crash has gone there, the run names its fix.
func MoveOnto(ctx context.Context, opened config.State, job Job, onto string) (Job, error) {
	return nightly.MoveOnto(ctx, opened, job, onto)
}
