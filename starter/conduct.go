package starter

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/worker"
)

// refresh is how often a workflow's progress is looked at.
const refresh = 200 * time.Millisecond

// errand is a workflow that a command waits for.
type errand struct {
	queues worker.Queues
	asked  *model.Client
	// start starts the workflow, or finds it if it has been started before.
	start    func(context.Context) (client.WorkflowRun, error)
	progress progress
}

// conduct sees a workflow to its end, and does its work unless that falls to another process.
// ending is the workflow's own error, and err is set if the wait was cut short.
func (a *app) conduct(ctx context.Context, connection *worker.Connection, e errand) (ending, err error) {
	if e.queues != worker.Served {
		stop, claimed, err := a.work(connection, e.queues, e.asked)
		switch {
		case err != nil:
			return nil, err
		case claimed:
			defer stop()
		default:
			a.say("Another process is working on this run. Following it.")
		}
	}
	workflow, err := e.start(ctx)
	if err != nil {
		return nil, err
	}
	if page := connection.UI(workflow.GetID()); page != "" {
		a.say("Watch it at %s", page)
	}
	watching, stop := context.WithCancelCause(ctx)
	var watchers sync.WaitGroup
	watchers.Go(func() { e.progress.poll(watching) })
	watchers.Go(func() {
		for watching.Err() == nil {
			time.Sleep(refresh)
			if full := state.CheckDisk(string(a.state)); full != nil {
				stop(fmt.Errorf("%w%s", full, a.afterInterrupt))
			}
		}
	})
	ending = await(watching, workflow)
	err = context.Cause(watching)
	stop(nil)
	watchers.Wait()
	if err == nil {
		e.progress.flush(ctx)
	}
	return ending, err
}

func (a *app) warnOf(message string) { a.warn(message) }

// await returns when the workflow has ended, however often the server comes and goes meanwhile.
func await(ctx context.Context, workflow client.WorkflowRun) error {
	for {
		err := workflow.Get(ctx, nil)
		_, failed := errors.AsType[*temporal.WorkflowExecutionError](err)
		_, gone := errors.AsType[*serviceerror.NotFound](err)
		if err == nil || failed || gone || ctx.Err() != nil {
			return err
		}
		time.Sleep(refresh)
	}
}
