package worker

import (
	"context"
	"time"

	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/state"
)

// Resume goes on with an interrupted run, as [Client.Start] began it, and repeats no finished step. If the run is
// under way, here or in another process, or has ended, Resume only lets [Client.Wait] deliver its result.
func (c *Client) Resume(ctx context.Context, id string) (Run, error) {
	run, result, err := c.load(ctx, id)
	if err != nil {
		return Run{}, err
	}
	if result != nil {
		c.noticef("The run ended at %s, and this is its result. `code-researcher fix` starts a new one.",
			result.Ended.Local().Format(time.DateTime))
		c.forgetExecution(id, c.executionOf(id)) // it may have been interrupted before another process finished
		return c.spareLaterResults(run, *result), nil
	}
	job, err := c.jobOf(ctx, run)
	if err != nil {
		return Run{}, err
	}
	llm, err := c.preflight(ctx, run, job)
	if err != nil {
		return Run{}, err
	}
	connection, err := c.connectFor(ctx, run)
	if err != nil {
		return Run{}, err
	}
	if run.Detached {
		if err := c.checkServed(ctx, connection); err != nil {
			return Run{}, err
		}
	}
	_, err = c.executeRun(ctx, run, job, llm)
	return run, err
}

// spareLaterResults gives a run another folder if its own now holds the results of a later run.
func (c *Client) spareLaterResults(run Run, result Result) Run {
	if current := report.ReadRun(run.Out); current.Ended.After(result.Ended) {
		c.warnf("%s now holds the results of %s, and is left alone", run.Out, current.Run)
		run.Out = c.state.Dir.Join(state.Results, run.ID)
	}
	return run
}

// Cancel ends a run for good, keeping what it has found, and waits for its result. The status has no result if
// the run must wait for another process to wind it up. A run that has ended is left as it is.
func (c *Client) Cancel(ctx context.Context, id string) (Status, error) {
	run, result, err := c.load(ctx, id)
	if err != nil {
		return Status{}, err
	}
	if result != nil {
		c.noticef("The run had ended already, so nothing was cancelled.")
	} else {
		result, err = c.cancel(ctx, run)
		if err != nil {
			return Status{}, err
		}
	}
	return c.status(run, result, func() bool { return false }), nil
}

// cancel returns nil if the run cannot be wound up now.
func (c *Client) cancel(ctx context.Context, run Run) (*Result, error) {
	job, err := c.jobOf(ctx, run)
	if err != nil {
		return nil, err
	}
	connection, err := c.connectFor(ctx, run)
	if err != nil {
		return nil, err
	}
	// A run that was killed before its workflow began needs one, to record its end.
	if _, err := connection.Start(ctx, run, job); err != nil {
		return nil, err
	}
	if err := connection.Client.CancelWorkflow(ctx, run.ID, ""); err != nil {
		return nil, err
	}
	if now, err := c.canWindUp(ctx, connection, run); err != nil || !now {
		return nil, err
	}
	// With no model, winding up cannot spend anything.
	e, err := c.executeRun(ctx, run, job, nil)
	if err != nil {
		return nil, err
	}
	result, err := c.collect(ctx, run.ID, e)
	if err != nil {
		return nil, err
	}
	return &result, nil
}

// canWindUp reports whether a cancelled run can record its result now, and warns if it cannot.
func (c *Client) canWindUp(ctx context.Context, connection *Connection, run Run) (bool, error) {
	if run.Detached {
		serving, err := connection.Serving(ctx)
		if err != nil {
			return false, err
		}
		if !serving.hasBothRoles() {
			c.warnf("nothing is serving, so the run will be wound up when you start " +
				"`code-researcher serve` or `worker`")
		}
		return serving.hasBothRoles(), nil
	}
	if run.Parent != "" && !c.hasWorker(QueuesOf(run)) {
		// Its queues are also those of its sibling runs, which a worker with no model would end.
		c.warnf("the run will be wound up when you go on with %s", run.Parent)
		return false, nil
	}
	return true, nil
}

// connectFor connects to the server that has a run's workflow.
func (c *Client) connectFor(ctx context.Context, run Run) (*Connection, error) {
	if err := checkCluster("run", run.ID, run.Cluster); err != nil {
		return nil, err
	}
	return c.connect(ctx)
}
