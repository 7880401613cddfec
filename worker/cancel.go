package worker

import "context"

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
	return c.status(ctx, run, result, func() bool { return false })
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
	if _, err := c.startWorkflow(ctx, connection, run, job); err != nil {
		return nil, err
	}
	if err := connection.cancelWithChildren(ctx, workflowID(run)); err != nil {
		return nil, err
	}
	if now, err := c.canWindUp(ctx, connection, run); err != nil || !now {
		return nil, err
	}
	// With no model, winding up cannot spend anything.
	spec := c.runSpec(run, job, nil)
	spec.pause = nil
	e, err := c.executeRun(ctx, run.ID, spec)
	if err != nil {
		return nil, err
	}
	result, err := c.collect(ctx, run.ID, e)
	if err != nil {
		return nil, err
	}
	return &result, nil
}

// cancelWithChildren cancels a workflow, and then all that it has started. A workflow passes a cancellation on by
// itself, but only once a worker runs it, and that worker may first take its children several steps further.
func (c *Connection) cancelWithChildren(ctx context.Context, id string) error {
	if err := c.Client.CancelWorkflow(ctx, id, ""); err != nil {
		return err
	}
	description, err := c.Client.DescribeWorkflowExecution(ctx, id, "")
	if err != nil {
		return err
	}
	for _, child := range description.GetPendingChildren() {
		// A child that has ended, or has yet to start, is not found.
		if err := c.cancelWithChildren(ctx, child.GetWorkflowId()); err != nil && !isNotFound(err) {
			return err
		}
	}
	return nil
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
	if QueuesOf(run) == Queues(run.Parent) && !c.hasWorker(QueuesOf(run)) {
		// Its queues are also those of its sibling runs, which a worker with no model would pause.
		c.warnf("the run will be wound up when you go on with %s", run.Parent)
		return false, nil
	}
	return true, nil
}
