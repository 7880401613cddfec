package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	"golang.org/x/time/rate"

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
	start func(context.Context) (client.WorkflowRun, error)
	// progress prints what has happened since it was last called.
	progress func(context.Context) error
}

// eachSecond slows a progress function that has thousands of records to list. Its caller looks once more at the end.
func eachSecond(progress func(context.Context) error) func(context.Context) error {
	sometimes := rate.Sometimes{Interval: time.Second}
	return func(ctx context.Context) (err error) {
		sometimes.Do(func() { err = progress(ctx) })
		return err
	}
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
	ended := make(chan error, 1)
	go func() { ended <- await(ctx, workflow) }()
	for over := false; !over && err == nil; {
		select {
		case ending = <-ended:
			over = true
		case <-time.After(refresh):
		}
		err = cmp.Or(context.Cause(ctx), e.progress(ctx))
		if full := state.CheckDisk(string(a.state)); full != nil && !over {
			err = fmt.Errorf("%w%s", full, a.afterInterrupt)
		}
	}
	return ending, err
}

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
