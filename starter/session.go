package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"go.temporal.io/sdk/client"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/tools"
	"github.com/code-researcher/code-researcher/worker"
)

// session is one command's dealings with one run.
type session struct {
	*app
	ledger   runs.Ledger
	run      runs.Run
	job      activities.Job
	temporal *worker.Connection
}

// find opens the run that the user has named.
func (a *app) find(ctx context.Context, typed string) (s *session, err error) {
	if err := a.openState(); err != nil {
		return nil, err
	}
	s = &session{app: a}
	if s.ledger, err = runs.Find(ctx, a.blobs, typed); err != nil {
		return nil, err
	}
	if s.run, err = s.ledger.Run(ctx); err != nil {
		return nil, err
	}
	s.job, err = store.Load[activities.Job](ctx, a.blobs, s.run.Job)
	return s, err
}

// equip checks that this process has what it takes to work on a run, and returns the model's client, if it needs one.
func (a *app) equip(ctx context.Context, run runs.Run, job activities.Job) (asked *model.Client, err error) {
	if run.Detached {
		return nil, nil
	}
	if !job.Replay {
		asked, err = modelOf(job.Settings)
	}
	if err := cmp.Or(err, tools.Check(ctx)); err != nil || !job.Case.Builds() {
		return asked, err
	}
	return asked, needSandbox(ctx, job.Settings.Checking)
}

func (s *session) connect(ctx context.Context) (_ context.Context, err error) {
	if s.run.Cluster != worker.Cluster() {
		return nil, fault.Setup("the run %s was started with TEMPORAL_ADDRESS=%q; set it so again", s.run.ID, s.run.Cluster)
	}
	ctx, s.temporal, err = s.dial(ctx)
	return ctx, err
}

// drive takes the run to its end, and prints and delivers the result.
func (s *session) drive(ctx context.Context, asked *model.Client) error {
	result, err := s.finish(ctx, asked)
	if err != nil {
		return err
	}
	return s.deliver(ctx, *result)
}

// finish waits for the run's result. It does the work too, unless that falls to another process.
func (s *session) finish(ctx context.Context, asked *model.Client) (*runs.Result, error) {
	s.afterInterrupt = "; go on with `code-researcher resume " + s.run.ID + "`"
	ending, err := s.conduct(ctx, s.temporal, errand{
		queues: worker.QueuesOf(s.run), asked: asked, progress: s.stepProgress(),
		start: func(ctx context.Context) (client.WorkflowRun, error) { return s.temporal.Start(ctx, s.run, s.job) },
	})
	if err != nil {
		return nil, err
	}
	result, err := s.ledger.Result(ctx)
	if result == nil && err == nil {
		err = fmt.Errorf("the run ended without a result: %w; see %s", ending, s.state.Log())
	}
	return result, err
}

// handOver makes sure that the workers of a detached run can see all that it needs.
func (s *session) handOver(ctx context.Context) error {
	if err := s.checkServed(ctx, s.temporal); err != nil || s.run.Cluster == "" {
		return err
	}
	return s.job.Case.Share(ctx, s.blobs)
}

// detach starts the run on the served queues.
func (s *session) detach(ctx context.Context) error {
	if err := s.handOver(ctx); err != nil {
		return errors.Join(err, s.ledger.Forget(context.WithoutCancel(ctx)))
	}
	if _, err := s.temporal.Start(ctx, s.run, s.job); err != nil {
		return err
	}
	return printResult(s.app, listed{Run: s.run.ID, Project: s.run.Project, Started: s.run.Started, State: queued, Out: s.run.Out}, func() {
		s.print(plain, "%s", s.run.ID)
		if s.run.Cluster == "" {
			s.say("Handed over. Follow it with `code-researcher resume %s`; its results will be in %s.", s.run.ID, s.run.Out)
		} else {
			s.say("Handed over. `code-researcher resume %s` follows it, and writes its results to %s.", s.run.ID, s.run.Out)
		}
	})
}
