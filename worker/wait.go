package worker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/mail"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// Wait returns the result of a run that [Client.Start] or [Client.Resume] returned, once it has ended. It also
// writes the results to run.Out, and commits an accepted patch to run.Branch if that is set.
// If the run pauses, Wait returns and writes what has been found so far, and the result's Pause says why.
//
// A run that found no patch, failed or was cancelled is no error: the result's Outcome says so. The error says why
// the run was interrupted, or why its results could not be written, in which case the result comes beside it.
// ctx bounds only the wait, and not the work.
func (c *Client) Wait(ctx context.Context, run Run) (Result, error) {
	result, err := c.awaitRun(ctx, run)
	if err != nil {
		return Result{}, err
	}
	if err := report.WriteRun(ctx, c.ledger(run.ID), result, run.Out); err != nil {
		return result, fmt.Errorf("%w. The result is kept: `code-researcher show %s --out DIR` writes it", err, run.ID)
	}
	if run.Branch == "" || result.Outcome != OutcomeAccepted || result.Pause != nil {
		return result, nil
	}
	if err := c.commitToBranch(ctx, run, result); err != nil {
		return result, fmt.Errorf("%w. The patch is in %s", err, run.Out)
	}
	return result, nil
}

func (c *Client) awaitRun(ctx context.Context, run Run) (Result, error) {
	if e := c.executionOf(run.ID); e != nil {
		return c.collect(ctx, run.ID, e)
	}
	result, err := c.ledger(run.ID).Result(ctx)
	if err != nil {
		return Result{}, err
	}
	if result != nil {
		return *result, nil
	}
	if !run.Detached {
		return Result{}, fault.Setup("this client is not working on the run %s; resume it first", run.ID)
	}
	job, err := c.jobOf(ctx, run)
	if err != nil {
		return Result{}, err
	}
	if _, err := c.connectFor(ctx, run); err != nil {
		return Result{}, err
	}
	// This execution ends with ctx, so no other caller may share it.
	e, err := c.execute(ctx, c.runSpec(run, job, nil))
	if err != nil {
		return Result{}, err
	}
	return c.collect(ctx, run.ID, e)
}

// collect waits for a run's execution, and returns the run's result.
func (c *Client) collect(ctx context.Context, id string, e *execution) (Result, error) {
	read := c.ledger(id).Result
	if err := e.wait(ctx); isPaused(err) {
		read = c.ledger(id).Paused
	} else if err != nil {
		return Result{}, err
	}
	c.forgetExecution(id, e)
	result, err := read(ctx)
	if err != nil {
		return Result{}, err
	}
	if result == nil && e.interruption != nil {
		return Result{}, fmt.Errorf("the run paused, and another command has resumed it: %w", e.interruption)
	}
	if result == nil {
		return Result{}, fmt.Errorf("the run ended without a result: %w; see %s", e.failure, c.state.Dir.Log())
	}
	return *result, nil
}

func (c *Client) commitToBranch(ctx context.Context, run Run, result Result) error {
	job, err := c.jobOf(ctx, run)
	if err != nil {
		return err
	}
	repo, err := c.state.Repository(ctx, job.Case)
	if err != nil {
		return err
	}
	patch, err := c.state.Blobs.Get(ctx, result.Mail)
	if err != nil {
		return err
	}
	if err := mail.Branch(ctx, repo, run.Branch, result.Commit, patch); err != nil {
		return err
	}
	c.noticef("Committed the patch to the new branch %s.", run.Branch)
	return nil
}

// executeRun begins an execution of a run, unless the client has one that has not been interrupted.
func (c *Client) executeRun(ctx context.Context, id string, spec workflowSpec) (*execution, error) {
	if earlier := c.executionOf(id); earlier != nil {
		select {
		case <-earlier.stopping:
			<-earlier.done // until then it holds the run's queues
		default:
			return earlier, nil
		}
		if earlier.interruption == nil {
			return earlier, nil
		}
	}
	e, err := c.execute(ctx, spec)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.executions[id] = e
	return e, nil
}

func (c *Client) runSpec(run Run, job activities.Job, llm *model.Client) workflowSpec {
	steps := feed[Step]{read: c.ledger(run.ID).Steps, warnf: c.warnf}
	begin := time.Now()
	readNotices := func(ctx context.Context, seen map[string]bool) ([]Step, error) {
		return c.ledger(run.ID).Progress(ctx, begin, seen)
	}
	// A store that fails is warned of once, by the steps.
	notices := feed[Step]{read: readNotices, warned: true}
	reportSteps := func(ctx context.Context) {
		for _, step := range slices.Concat(notices.next(ctx), steps.next(ctx)) {
			if c.options.OnStep != nil {
				c.options.OnStep(run, step)
			}
			for _, warning := range step.Warnings {
				c.warnf("%s", warning)
			}
		}
	}
	return workflowSpec{
		queues: QueuesOf(run),
		model:  llm,
		start: func(ctx context.Context, connection *Connection) (client.WorkflowRun, error) {
			return c.startWorkflow(ctx, connection, run, job)
		},
		progress: progress{interval: runInterval, report: reportSteps},
		oneRun:   true,
		pause: func(ctx context.Context) (runs.Pause, error) {
			soFar, err := c.ledger(run.ID).Paused(ctx)
			if err != nil || soFar == nil {
				return runs.Pause{}, err
			}
			return *soFar.Pause, nil
		},
	}
}

// startWorkflow starts a run's latest workflow, or finds it if it has been started before.
func (c *Client) startWorkflow(
	ctx context.Context, connection *Connection, run Run, job activities.Job,
) (client.WorkflowRun, error) {
	input := connection.clientSite(QueuesOf(run)).RepairInput(job.Enrolled(run))
	checkpoint, err := c.ledger(run.ID).Checkpoint(ctx)
	if err != nil {
		return nil, err
	}
	if checkpoint != nil {
		input.Earlier = checkpoint.Attempts
	}
	return connection.startRepair(ctx, run, input)
}

func (c *Client) executionOf(id string) *execution {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.executions[id]
}

func (c *Client) forgetExecution(id string, e *execution) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.executions[id] == e {
		delete(c.executions, id)
	}
}
