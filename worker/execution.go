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
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/workflows"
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
	// oneRun means that progress tells of outages too.
	oneRun bool
	// resume means that any pause of the workflow is to be lifted.
	resume bool
	// pause returns the workflow's recorded pause, if it has one. It is nil if the workflow is followed through pauses.
	pause func(context.Context) (runs.Pause, error)
}

// pausedError is the interruption of an execution whose workflow has paused.
type pausedError struct{ runs.Pause }

func (e pausedError) Error() string { return e.Reason }

func isPaused(err error) bool { return errors.As(err, new(pausedError)) }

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
// background until the workflow ends or pauses, ctx ends, the client is closed or the disk is full.
func (c *Client) execute(ctx context.Context, spec workflowSpec) (*execution, error) {
	connection, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	ctx, release, err := c.track(ctx)
	if err != nil {
		return nil, err
	}
	// The resume goes before the workers, so that it comes before any failure of theirs.
	workflow, resumed, err := spec.begin(ctx, connection)
	if err != nil {
		release()
		return nil, err
	}
	stopWorkers, err := c.startOwnWorkers(ctx, connection, spec)
	if err != nil {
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
		e.failure, e.interruption = c.follow(ctx, workflow, spec, resumed)
	}()
	return e, nil
}

// begin starts or finds the workflow, and resumes it if that is wanted. resumed is zero if it is not.
func (s workflowSpec) begin(
	ctx context.Context, connection *Connection,
) (workflow client.WorkflowRun, resumed time.Time, err error) {
	workflow, err = s.start(ctx, connection)
	if err != nil || !s.resume {
		return workflow, resumed, err
	}
	last, err := s.pause(ctx)
	if err != nil {
		return nil, resumed, err
	}
	resumed, err = connection.resume(ctx, workflow.GetID(), last)
	return workflow, resumed, err
}

// resume lifts a workflow's pause, and also one that has yet to be recorded. It returns the time that it gives.
func (c *Connection) resume(ctx context.Context, id string, last runs.Pause) (time.Time, error) {
	resumed := time.Now().Round(0)
	if !resumed.After(last.At) { // the pause came from a clock that is ahead of ours
		resumed = last.At.Add(time.Millisecond)
	}
	_, err := patiently(ctx, c, func() (struct{}, error) {
		return struct{}{}, c.Client.SignalWorkflow(ctx, id, "", workflows.ResumeSignal, runs.Pause{At: resumed})
	})
	if isNotFound(err) {
		return resumed, nil // it has ended
	}
	return resumed, err
}

// startOwnWorkers starts none if the queues are those of `serve`, or if another process has claimed them.
func (c *Client) startOwnWorkers(
	ctx context.Context, connection *Connection, spec workflowSpec,
) (stop func(), err error) {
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
	workers := workerSpec{queues: spec.queues, capacity: DefaultCapacity()}
	if !spec.oneRun {
		workers.notice = c.noticef
	}
	return c.startWorkers(ctx, connection, workers, spec.model, heldLocks{lock})
}

// follow reports a workflow's progress until it ends, or pauses after the time when it was resumed.
// Progress is read beside the wait, so that a slow store does not delay the end.
func (c *Client) follow(
	ctx context.Context, workflow client.WorkflowRun, spec workflowSpec, resumed time.Time,
) (failure, interruption error) {
	watching, stop := context.WithCancelCause(ctx)
	var watchers sync.WaitGroup
	watchers.Go(func() { spec.progress.poll(watching) })
	watchers.Go(func() { stop(c.watchDisk(watching)) })
	if spec.pause != nil {
		lookForPause := func(ctx context.Context) {
			// A store that fails is warned of by the progress.
			if pause, err := spec.pause(ctx); err == nil && pause.Holds() && !pause.At.Before(resumed) {
				stop(pausedError{pause})
			}
		}
		watchers.Go(func() { progress{interval: runInterval, report: lookForPause}.poll(watching) })
	}
	failure, interruption = awaitEnd(watching, workflow)
	stop(nil)
	watchers.Wait()
	if interruption == nil || isPaused(interruption) {
		spec.progress.flush(ctx)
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
