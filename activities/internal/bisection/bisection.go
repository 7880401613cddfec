// Package bisection does the steps of a bisection: it reads the history, chooses commits, and tries them.
package bisection

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/bisect"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/validator"
)

// State is all that a bisection's workflow knows.
type State struct {
	// Task has no run if the bisection is not part of one.
	work.Task
	// ID is different for each bisection, and names its bisect.Journal.
	ID       string          `json:"id"`
	Question bisect.Question `json:"question"`
	Baseline runs.Baseline   `json:"baseline,omitzero"`
	Trials   []bisect.Trial  `json:"trials,omitempty"`
}

// Bisection is a bisection, opened for one step.
type Bisection struct {
	env   work.Env
	job   work.Job
	state State
	// ledger is set if a run is waiting for the bisection, and for nothing else.
	ledger *runs.Ledger
}

// Open loads a bisection's job. If it is part of a run, that is the run's latest.
func Open(ctx context.Context, env work.Env, state State) (*Bisection, error) {
	b := &Bisection{env: env, state: state}
	if state.Run == "" {
		var err error
		b.job, err = store.Load[work.Job](ctx, env.Blobs, state.Job)
		return b, err
	}
	run, err := env.Open(ctx, state.Task, "")
	if err != nil {
		return nil, err
	}
	b.job = run.Job
	if state.Question.FixedIn == "" {
		return b, nil
	}
	// The run is at the tip, where the crash has gone.
	b.ledger = &run.Ledger
	b.job.Case.Commit = state.Question.Commit
	_, err = env.RepositoryWith(ctx, run.Case, state.Question.Commit)
	return b, err
}

func (b *Bisection) journal() bisect.Journal {
	return bisect.Journal{Blobs: b.env.Blobs, ID: b.state.ID}
}

func (b *Bisection) note(ctx context.Context, format string, args ...any) {
	// The work depends on neither record.
	line := fmt.Sprintf(format, args...)
	_ = b.journal().Add(ctx, line)
	if b.ledger != nil {
		_ = b.ledger.SetProgress(ctx, runs.Step{Kind: runs.Progress, Ended: time.Now(), Summary: line})
	}
}

func (b *Bisection) validator(ctx context.Context) (*validator.Validator, error) {
	v, err := b.env.Validator(ctx, b.job.Case, b.job.Settings.Checking)
	if err != nil {
		return nil, err
	}
	v.OnProgress(func(line string) { b.note(ctx, "%s", line) })
	return v, nil
}

// Reproduce builds the case's commit and measures its crash.
func (b *Bisection) Reproduce(ctx context.Context) (runs.Baseline, error) {
	b.job.Case.Test = "" // no trial runs the tests
	v, err := b.validator(ctx)
	if err != nil {
		return runs.Baseline{}, err
	}
	baseline, err := v.Reproduce(ctx)
	if err != nil || !baseline.Reproduced() {
		return baseline, err
	}
	b.note(ctx, "%s", baseline.Summary)
	for _, warning := range baseline.Warnings {
		b.note(ctx, "warning: %s", warning)
	}
	return baseline, nil
}

// Survey reads the history, weighs its commits by the crash, and stores it.
func (b *Bisection) Survey(ctx context.Context) error {
	repo, err := b.env.Repository(ctx, b.job.Case)
	if err != nil {
		return err
	}
	report, err := store.Load[*crash.Report](ctx, b.env.Blobs, b.state.Baseline.Report)
	if err != nil {
		return err
	}
	graph, err := bisect.ReadGraph(ctx, repo, b.state.Question)
	if err != nil {
		return err
	}
	b.note(ctx, "Looking for suspects in a history of %s.", text.Count(len(graph.Commits), "commit"))
	if err := graph.Weigh(ctx, repo, b.state.Question, report); err != nil {
		return err
	}
	return b.journal().SetGraph(ctx, graph)
}

// Choose returns the next step. If the time is up, that is always a result.
func (b *Bisection) Choose(ctx context.Context, timeIsUp bool) (bisect.Step, error) {
	graph, err := b.journal().Graph(ctx)
	if err != nil {
		return bisect.Step{}, err
	}
	step := graph.Next(b.state.Question, b.state.Trials)
	if step.Result == nil && timeIsUp {
		step = bisect.Step{Result: new(graph.SoFar(b.state.Question, b.state.Trials))}
	}
	if step.Result != nil {
		return step, b.explain(ctx, step.Result)
	}
	return step, nil
}

// Try makes the trial that a step asks for. If limit is not zero and passes first, the trial has no behaviour.
func (b *Bisection) Try(ctx context.Context, step bisect.Step, limit time.Duration) (bisect.Trial, error) {
	begin := time.Now()
	v, err := b.validator(ctx)
	if err != nil {
		return bisect.Trial{}, err
	}
	if err := b.announce(ctx, step); err != nil {
		return bisect.Trial{}, err
	}
	limited := ctx
	if limit > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	request := validator.TrialRequest{Baseline: b.state.Baseline, Commit: step.Try, Firm: step.Firm, Series: b.state.ID}
	trial, err := v.TryCommit(limited, request)
	if err != nil && ctx.Err() == nil && errors.Is(limited.Err(), context.DeadlineExceeded) {
		return bisect.Trial{Took: limit}, nil
	}
	if err != nil {
		return trial, err
	}
	trial.Took = time.Since(begin) - v.Waited()
	b.note(ctx, "  %s", describeTrial(trial))
	return trial, nil
}

func (b *Bisection) announce(ctx context.Context, step bisect.Step) error {
	repo, err := b.env.Repository(ctx, b.job.Case)
	if err != nil {
		return err
	}
	_, subject, err := repo.Summary(ctx, step.Try)
	if err != nil {
		return err
	}
	line := fmt.Sprintf("Trying %.12s %s", step.Try, text.Line(subject, 60))
	if step.Left > 0 {
		line += fmt.Sprintf(" (%s left)", text.Count(step.Left, "candidate"))
	}
	b.note(ctx, "%s", line)
	return nil
}

// CleanUp deletes the graph and the scratch build.
func (b *Bisection) CleanUp(ctx context.Context) error {
	if err := b.journal().DeleteGraph(ctx); err != nil {
		return err
	}
	v, err := b.validator(ctx)
	if err != nil {
		return err
	}
	return v.EndTrials(ctx, b.state.ID)
}
