package worker

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/bisect"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/workflows"
)

// BisectRequest asks for the commit that began a case's crash, or for the one that ended it.
type BisectRequest struct {
	Case     config.Pinned
	Settings config.Checking
	// Good, if set, names a commit that does not crash.
	Good string
	// FixedIn, if set, names a branch or a commit where the crash is gone, and asks which commit ended it.
	FixedIn string
	// MaxTime, unless zero, bounds the working time after the crash has been reproduced.
	MaxTime time.Duration
}

// BisectResult is the answer of a bisection, with how sure it is and the commits that were tried.
type BisectResult = bisect.Result

// Bisect works on a bisection until it ends, and needs no model. Its progress goes to OnNotice.
// If it is interrupted or pauses, the same request goes on with it.
func (c *Client) Bisect(ctx context.Context, request BisectRequest) (BisectResult, error) {
	input, err := c.bisectInput(ctx, request)
	if err != nil {
		return BisectResult{}, err
	}
	key, err := store.Key(input)
	if err != nil {
		return BisectResult{}, err
	}
	id := fmt.Sprintf("bisect-%s-%.12s", runs.Slug(input.Project), key)
	var workflow client.WorkflowRun
	journal := func() bisect.Journal { return bisect.Journal{Blobs: c.state.Blobs, ID: workflow.GetRunID()} }
	lines := feed[string]{warnf: c.warnf, read: func(ctx context.Context, seen map[string]bool) ([]string, error) {
		return journal().Lines(ctx, seen)
	}}
	c.noticef("Bisecting from commit %.12s. Building and reproducing first.", request.Case.Commit)
	e, err := c.runWorkflow(ctx, workflowSpec{
		queues: Queues(id),
		start: func(ctx context.Context, connection *Connection) (_ client.WorkflowRun, err error) {
			workflow, err = connection.startBisection(ctx, id, input)
			return workflow, err
		},
		progress: progress{interval: runInterval, report: func(ctx context.Context) {
			for _, line := range lines.next(ctx) {
				c.noticef("%s", line)
			}
		}},
		resume: true,
		pause:  func(ctx context.Context) (runs.Pause, error) { return journal().Pause(ctx) },
	})
	if paused, ok := errors.AsType[pausedError](err); ok && paused.Outcome == runs.OutcomeBadSetup {
		return BisectResult{}, fault.Setup("%s. Once that is cured, the same command goes on", paused.Reason)
	}
	if err != nil {
		return BisectResult{}, err
	}
	if e.failure != nil {
		return BisectResult{}, bisectionError(e.failure)
	}
	var result BisectResult
	err = workflow.Get(ctx, &result)
	return result, err
}

// bisectionError takes Temporal's wrapping off a workflow's failure.
func bisectionError(failure error) error {
	if cause, ok := errors.AsType[*temporal.ApplicationError](failure); ok && cause.Type() == activities.SetupError {
		return fault.Setup("%s", cause.Message())
	}
	return errors.New(haltReason(failure))
}

// bisectInput checks a request and stores its job. The same request gives the same input.
func (c *Client) bisectInput(ctx context.Context, request BisectRequest) (input workflows.BisectInput, err error) {
	job := activities.Job{Case: request.Case, Settings: config.Defaults()}
	job.Settings.Checking = request.Settings
	if err := checkJob(job); err != nil {
		return input, err
	}
	// Neither the environment's model nor an edit in the checkout may make it another bisection.
	job.Settings = config.Settings{Checking: request.Settings}
	job.Case.Warnings = nil
	switch {
	case !job.Case.HasReproducer():
		return input, fault.Setup("a bisection needs a reproducer; give the case `build` and `reproduce`, " +
			"or `kernel.reproducer`")
	case request.Good != "" && request.FixedIn != "":
		return input, fault.Setup("--good and --fixed-in ask different questions; give one")
	case request.MaxTime < 0:
		return input, fault.Setup("--max-time is negative; give a time such as 30m, or 0 for no limit")
	}
	if err := checkSandbox(ctx, request.Settings); err != nil {
		return input, err
	}
	if input.Question, err = c.question(ctx, request); err != nil {
		return input, err
	}
	input.Project = job.Case.Project
	input.Budget = request.MaxTime
	input.Job, err = store.Save(ctx, c.state.Blobs, job)
	return input, err
}

func (c *Client) question(ctx context.Context, request BisectRequest) (question bisect.Question, err error) {
	question.Commit = request.Case.Commit
	if question.FixedIn, err = c.resolve(ctx, request.Case, request.FixedIn); err != nil {
		return question, err
	}
	if question.Good, err = c.resolve(ctx, request.Case, request.Good); err != nil || question.Good == "" {
		return question, err
	}
	repo, err := c.state.Repository(ctx, request.Case)
	if err != nil {
		return question, err
	}
	isLater, err := repo.IsAncestor(ctx, question.Commit, question.Good)
	if err == nil && isLater {
		return question, fault.Setup("--good %s is not older than the case's commit %.12s; "+
			"give an older one, or use --fixed-in to find what ended the crash", request.Good, question.Commit)
	}
	return question, err
}

// resolve returns the id of a revision, which is fetched if the repository is a URL. No revision has no id.
func (c *Client) resolve(ctx context.Context, pinned config.Pinned, revision string) (string, error) {
	if revision == "" {
		return "", nil
	}
	if !filepath.IsAbs(pinned.Repo) {
		pinned.Commit = revision // opening a mirror fetches this
	}
	repo, err := c.state.Repository(ctx, pinned)
	if err != nil {
		return "", err
	}
	repo.Pin("") // a revision that is not there is a mistake, and no commit that has gone
	return repo.Resolve(ctx, revision)
}

// startBisection finds the bisection of an id if that is under way, and otherwise starts a new one.
func (c *Connection) startBisection(
	ctx context.Context, id string, in workflows.BisectInput,
) (client.WorkflowRun, error) {
	in.BuildQueue = Queues(id).build()
	in.Searchable = c.Searchable
	options := client.StartWorkflowOptions{
		ID:                       id,
		TaskQueue:                Queues(id).research(),
		WorkflowIDConflictPolicy: enumspb.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}
	return patiently(ctx, c, func() (client.WorkflowRun, error) {
		return c.Client.ExecuteWorkflow(ctx, options, workflows.Bisect, in)
	})
}
