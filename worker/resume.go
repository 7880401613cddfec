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
	if result == nil {
		return c.resumeUnfinished(ctx, run, job, changed)
	}
	checkpoint, err := c.ledger(id).Checkpoint(ctx)
	if err != nil {
		return Run{}, err
	}
	run = c.spareLaterResults(run, *result)
	if checkpoint == nil || !checkpoint.GoesOnWith(job.Settings.Budget()) {
		c.deliverAgain(run, *result, changed)
		return run, nil
	}
	run.Reopened = checkpoint.Reopened + 1
	return c.goOn(ctx, run, job, func() (Run, error) { return c.reopen(ctx, run, job) })
}

func (c *Client) resumeUnfinished(ctx context.Context, run Run, job activities.Job, changed bool) (Run, error) {
	soFar, err := c.ledger(run.ID).Paused(ctx)
	if err != nil {
		return Run{}, err
	}
	if soFar != nil {
		spared := c.spareLaterResults(run, *soFar)
		changed = changed || spared != run
		run = spared
	}
	if wait, _ := c.ledger(run.ID).Waiting(ctx); wait != nil { // it is only a notice
		c.noticef("The run has been waiting: %s", wait.Reason)
	}
	return c.goOn(ctx, run, job, func() (Run, error) {
		if !changed {
			return run, nil
		}
		return activities.Enrol(ctx, c.state, run, job)
	})
}

// goOn resumes a run. It has the changes to it recorded only once it is known that the work can be done.
func (c *Client) goOn(ctx context.Context, run Run, job activities.Job, record func() (Run, error)) (Run, error) {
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
	if run, err = record(); err != nil {
		return Run{}, err
	}
	spec := c.runSpec(run, job, llm)
	spec.resume = true
	_, err = c.executeRun(ctx, run.ID, spec)
	return run, err
}

// reopen records a run's new job and takes away its result. A kill between the two leaves a run that the next
// resume reopens.
func (c *Client) reopen(ctx context.Context, run Run, job activities.Job) (Run, error) {
	run, err := activities.Enrol(ctx, c.state, run, job)
	if err != nil {
		return Run{}, err
	}
	c.forgetExecution(run.ID, c.executionOf(run.ID))
	c.noticef("The run stopped at its budget, and goes on with the larger one.")
	return run, c.ledger(run.ID).ClearResult(ctx)
}

// deliverAgain lets Wait hand out the result of a run that has ended for good.
func (c *Client) deliverAgain(run Run, result Result, changed bool) {
	if changed {
		c.warnf("the flags change nothing: a run that has ended goes on only with a larger budget, " +
			"and only if it ran out of that with no patch")
	}
	c.noticef("The run ended at %s, and this is its result. `code-researcher fix` starts a new one.",
		result.Ended.Local().Format(time.DateTime))
	c.forgetExecution(run.ID, c.executionOf(run.ID)) // it may have been interrupted before another process finished
}

// spareLaterResults gives a run another folder if its own now holds the results of a later run.
func (c *Client) spareLaterResults(run Run, result Result) Run {
	if current := report.ReadRun(run.Out); current.Run != run.ID && current.Ended.After(result.Ended) {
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
