package worker

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/mail"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
)

// StartOptions says who works on a run, and where its results go.
type StartOptions struct {
	// Out is the folder for fix.patch, report.html and result.json. The default is one in the state folder.
	Out string
	// Branch, if set, is a new branch of the repository that gets an accepted patch.
	Branch string
	// Detach hands the run to the processes that call Serve.
	Detach bool
}

// Start records a new run and begins it. A job needs a case from [config.State.LoadCase], and settings such as
// [config.Defaults] returns.
//
// Unless the run is detached, the client works on it in the background until it ends. If ctx ends first, or the
// client is closed, the run is interrupted, and [Client.Resume] can go on with it. A run that is interrupted
// before Start returns comes back beside the error.
func (c *Client) Start(ctx context.Context, job activities.Job, options StartOptions) (Run, error) {
	if err := checkJob(job); err != nil {
		return Run{}, err
	}
	run := Run{
		ID:       runs.NewID(job.Case.Project),
		Started:  time.Now(),
		Branch:   options.Branch,
		Detached: options.Detach,
		Cluster:  Cluster(),
	}
	llm, err := c.preflight(ctx, run, job)
	if err != nil {
		return Run{}, err
	}
	run.Out, err = filepath.Abs(cmp.Or(options.Out, c.state.Dir.Join(state.Results, run.ID)))
	if err != nil {
		return Run{}, err
	}
	if err := c.checkBranch(ctx, run, job.Case); err != nil {
		return Run{}, err
	}
	if err := report.PrepareRun(run.Out); err != nil {
		return Run{}, err
	}
	// Connecting first means that no run is recorded if Temporal cannot be reached.
	connection, err := c.connect(ctx)
	if err != nil {
		return Run{}, err
	}
	run, err = activities.Enrol(ctx, c.state, run, job)
	if err != nil {
		return Run{}, err
	}
	if run.Detached {
		return c.detach(ctx, connection, run, job)
	}
	c.noticef("Run %s, at commit %.12s. Building and reproducing first.", run.ID, run.Commit)
	_, err = c.executeRun(ctx, run.ID, c.runSpec(run, job, llm))
	return run, err
}

func checkJob(job activities.Job) error {
	if job.Case.Commit == "" {
		return fault.Setup("the job's case is not pinned to a commit; load it with config.State.LoadCase")
	}
	return job.Settings.Check()
}

func (c *Client) checkBranch(ctx context.Context, run Run, pinned config.Pinned) error {
	switch {
	case run.Branch == "":
		return nil
	case run.Detached:
		return fault.Setup("--branch needs a command that waits for the patch; " +
			"leave out --detach, or apply fix.patch later with `git am`")
	case !filepath.IsAbs(pinned.Repo):
		return fault.Setup("--branch needs a local repository, and %s is a URL; "+
			"clone it, or apply fix.patch with `git am`", pinned.Repo)
	}
	repo, err := c.state.Repository(ctx, pinned)
	if err != nil {
		return err
	}
	return mail.CheckBranch(ctx, repo, run.Branch)
}

// detach starts a run on the served queues. It forgets a run that their workers could not see.
func (c *Client) detach(ctx context.Context, connection *Connection, run Run, job activities.Job) (Run, error) {
	if err := c.shareWithFleet(ctx, connection, run, job); err != nil {
		return Run{}, errors.Join(err, c.ledger(run.ID).Forget(context.WithoutCancel(ctx)))
	}
	_, err := c.startWorkflow(ctx, connection, run, job)
	return run, err
}

func (c *Client) shareWithFleet(ctx context.Context, connection *Connection, run Run, job activities.Job) error {
	if err := c.checkServed(ctx, connection); err != nil {
		return err
	}
	if run.Cluster == "" {
		return nil
	}
	return activities.ShareJob(ctx, c.state.Blobs, job)
}
