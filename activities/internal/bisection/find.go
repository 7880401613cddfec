package bisection

import (
	"context"
	"errors"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/bisect"
)

// Find does a whole bisection within one activity. That loses little to a retry, since the store keeps each trial.
// The id is that of a State, and must be the same on every attempt.
func Find(ctx context.Context, env work.Env, job work.Job, id string, question bisect.Question) (bisect.Result, error) {
	job.Case.Commit = question.Commit
	b := &Bisection{env: env, job: job, state: State{ID: id, Question: question}}
	baseline, err := b.Reproduce(ctx)
	if err != nil || !baseline.Reproduced() {
		return bisect.Result{Outcome: bisect.NotReproduced}, err
	}
	b.state.Baseline = baseline
	result, err := b.search(ctx)
	return result, errors.Join(err, b.CleanUp(context.WithoutCancel(ctx)))
}

func (b *Bisection) search(ctx context.Context) (bisect.Result, error) {
	if err := b.Survey(ctx); err != nil {
		return bisect.Result{}, err
	}
	for {
		step, err := b.Choose(ctx, false)
		if err != nil {
			return bisect.Result{}, err
		}
		if step.Result != nil {
			return *step.Result, nil
		}
		trial, err := b.Try(ctx, step, 0)
		if err != nil {
			return bisect.Result{}, err
		}
		b.state.Trials = append(b.state.Trials, trial)
	}
}
