package worker

import (
	"context"
	"time"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/state"
)

// Resume goes on with a run that was interrupted or has paused, and repeats no finished step. If the run is
// under way, here or in another process, or has ended, Resume only lets [Client.Wait] deliver its result.
func (c *Client) Resume(ctx context.Context, id string) (Run, error) {
	return c.ResumeWith(ctx, id, Change{})
}

// ResumeWith is Resume with another model, a larger budget or a repository that has been moved.
// It also reopens a run that has stopped at its budget, if the budget is now larger.
func (c *Client) ResumeWith(ctx context.Context, id string, change Change) (Run, error) {
	run, result, err := c.load(ctx, id)
	if err != nil {
		return Run{}, err
	}
	job, changed, err := c.changedJob(ctx, run, change)
	if err != nil {
		return Run{}, err
	}
	if result != nil {
		reopened, goesOn, err := c.reopenedCount(ctx, run, job)
		if err != nil {
			return Run{}, err
		}
		if !goesOn {
			return c.deliverAgain(run, *result, changed)
		}
		run = c.spareLaterResults(run, *result)
		run.Reopened = reopened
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
		if err := c.shareWithFleet(ctx, connection, run, job); err != nil {
			return Run{}, err
		}
	}
	if changed || result != nil {
		if run, err = c.amend(ctx, run, job, result != nil); err != nil {
			return Run{}, err
		}
	}
	if wait, _ := c.ledger(id).Waiting(ctx); wait != nil { // it is only a notice
		c.noticef("The run was waiting: %s", wait.Reason)
	}
	spec := c.runSpec(run, job, llm)
	spec.resume = true
	_, err = c.executeRun(ctx, id, spec)
	return run, err
}

// reopenedCount reports whether a run that has a result goes on with a job, and the count that it then has.
func (c *Client) reopenedCount(ctx context.Context, run Run, job activities.Job) (int, bool, error) {
	checkpoint, err := c.ledger(run.ID).Checkpoint(ctx)
	if err != nil || checkpoint == nil {
		return 0, false, err
	}
	return checkpoint.Reopened + 1, checkpoint.GoesOnWith(job.Settings.Budget()), nil
}

// amend records a run's new job, and takes away the result of one that is reopened.
// A kill between the two leaves a run that the next resume reopens.
func (c *Client) amend(ctx context.Context, run Run, job activities.Job, reopen bool) (Run, error) {
	run, err := activities.Enrol(ctx, c.state, run, job)
	if err != nil || !reopen {
		return run, err
	}
	c.forgetExecution(run.ID, c.executionOf(run.ID))
	c.noticef("The run stopped at its budget, and goes on with the larger one.")
	return run, c.ledger(run.ID).ClearResult(ctx)
}

// deliverAgain lets Wait hand out the result of a run that has ended for good.
func (c *Client) deliverAgain(run Run, result Result, changed bool) (Run, error) {
	if changed {
		c.warnf("the run is left as it is: once ended, it goes on only if this release stopped it at its budget, " +
			"and that is raised")
	}
	c.noticef("The run ended at %s, and this is its result. `code-researcher fix` starts a new one.",
		result.Ended.Local().Format(time.DateTime))
	c.forgetExecution(run.ID, c.executionOf(run.ID)) // it may have been interrupted before another process finished
	return c.spareLaterResults(run, result), nil
}

// spareLaterResults gives a run another folder if its own now holds the results of a later run.
func (c *Client) spareLaterResults(run Run, result Result) Run {
	if current := report.ReadRun(run.Out); current.Ended.After(result.Ended) {
		c.warnf("%s now holds the results of %s, and is left alone", run.Out, current.Run)
		run.Out = c.state.Dir.Join(state.Results, run.ID)
	}
	return run
}

// connectFor connects to the server that has a run's workflow.
func (c *Client) connectFor(ctx context.Context, run Run) (*Connection, error) {
	if err := checkCluster("run", run.ID, run.Cluster); err != nil {
		return nil, err
	}
	return c.connect(ctx)
}
