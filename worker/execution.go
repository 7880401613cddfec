package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/state"
)

// pollInterval is the time between two looks at a lock, the disk, or a server that is away.
const pollInterval = 200 * time.Millisecond

// workflowSpec describes the workflow of a run, a night or an evaluation.
type workflowSpec struct {
	queues Queues
	// model is nil where no model may be asked.
	model *model.Client
	// start starts the workflow, or finds it if it has been started before.
	start    func(context.Context, *Connection) (client.WorkflowRun, error)
	progress progress
}

// execution is a workflow that the client follows in the background.
type execution struct {
	// stopping is closed once the execution is on its way to its end, and done once its workers have stopped.
	stopping <-chan struct{}
	done     chan struct{}
	// These may be read once done is closed. failure is the error that the workflow ended with, and
	// interruption is why the client left it before its end.
	failure, interruption error
}

// wait returns nil if the workflow has ended, whether or not it failed.
func (e *execution) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-e.done:
		return e.interruption
	}
}

// runWorkflow is execute for a caller that waits. It returns only when the workers have stopped.
func (c *Client) runWorkflow(ctx context.Context, spec workflowSpec) (*execution, error) {
	e, err := c.execute(ctx, spec)
	if err != nil {
		return nil, err
	}
	<-e.done
	return e, e.interruption
}

// execute starts a workflow, and does its work unless that falls to another process. It goes on in the
// background until the workflow ends, ctx ends, the client is closed or the disk is full.
func (c *Client) execute(ctx context.Context, spec workflowSpec) (*execution, error) {
	connection, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	ctx, release, err := c.track(ctx)
	if err != nil {
		return nil, err
	}
	stopWorkers, err := c.startOwnWorkers(connection, spec)
	if err != nil {
		release()
		return nil, err
	}
	workflow, err := spec.start(ctx, connection)
	if err != nil {
		stopWorkers()
		release()
		return nil, err
	}
	if page := connection.UI(workflow.GetID()); page != "" {
		c.noticef("Watch it at %s", page)
	}
	e := &execution{stopping: ctx.Done(), done: make(chan struct{})}
	go func() {
		defer close(e.done)
		defer release()
		defer stopWorkers()
		e.failure, e.interruption = c.follow(ctx, workflow, spec.progress)
	}()
	return e, nil
}

// startOwnWorkers starts none if the queues are those of `serve`, or if another process has claimed them.
func (c *Client) startOwnWorkers(connection *Connection, spec workflowSpec) (stop func(), err error) {
	if spec.queues == Served {
		return func() {}, nil
	}
	lock, err := c.claim(spec.queues)
	if errors.Is(err, errClaimed) {
		c.noticef("Another process is working on this run. Following it.")
		return func() {}, nil
	}
	if err != nil {
		return nil, err
	}
	return c.startWorkers(connection, spec.queues, DefaultCapacity(), spec.model, heldLocks{lock})
}

// follow reports a workflow's progress until it ends. Progress is read beside the wait, so that a slow store
// does not delay the end.
func (c *Client) follow(ctx context.Context, workflow client.WorkflowRun, p progress) (failure, interruption error) {
	watching, stop := context.WithCancelCause(ctx)
	var watchers sync.WaitGroup
	watchers.Go(func() { p.poll(watching) })
	watchers.Go(func() { stop(c.watchDisk(watching)) })
	failure, interruption = awaitEnd(watching, workflow)
	stop(nil)
	watchers.Wait()
	if interruption == nil {
		p.flush(ctx)
	}
	return failure, interruption
}

// watchDisk returns an error when the disk is full, or nil when ctx ends.
func (c *Client) watchDisk(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pollInterval):
			if err := state.CheckDisk(string(c.state.Dir)); err != nil {
				return err
			}
		}
	}
}

// awaitEnd returns when the workflow or ctx has ended, however often the server comes and goes meanwhile.
func awaitEnd(ctx context.Context, workflow client.WorkflowRun) (failure, interruption error) {
	for {
		err := workflow.Get(ctx, nil)
		_, failed := errors.AsType[*temporal.WorkflowExecutionError](err)
		if err == nil || failed || isNotFound(err) {
			return err, nil
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		time.Sleep(pollInterval)
	}
}

func isNotFound(err error) bool {
	_, notFound := errors.AsType[*serviceerror.NotFound](err)
	return notFound
}
