package starter

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/worker"
)

func resumeCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "resume RUN",
		Short:   "Go on with an interrupted run, or follow one that is under way",
		Example: "  code-researcher resume k3x7",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := a.openState(); err != nil {
				return err
			}
			if a.isEvaluation(command.Context(), args[0]) {
				return a.resumeEvaluation(command.Context(), evalOptions{resume: args[0]})
			}
			return a.resumeRun(command.Context(), args[0])
		},
	}
	a.addJSON(command)
	return command
}

func (a *app) resumeRun(ctx context.Context, name string) error {
	found, err := a.findRun(ctx, name)
	if err != nil {
		return err
	}
	client := a.newRunClient(found.job.Settings)
	defer client.Close()
	a.resumeHint = runResumeHint(found.run.ID)
	run, err := client.Resume(ctx, found.run.ID)
	if err != nil {
		return err
	}
	return a.waitForRun(ctx, client, run)
}

func cancelCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "cancel RUN",
		Short:   "End a run for good, keeping what it has found",
		Example: "  code-researcher cancel k3x7",
		Args:    cobra.ExactArgs(1),
		RunE:    func(command *cobra.Command, args []string) error { return a.cancelRun(command.Context(), args[0]) },
	}
	a.addJSON(command)
	return command
}

func (a *app) cancelRun(ctx context.Context, name string) error {
	found, err := a.findRun(ctx, name)
	if err != nil {
		return err
	}
	client := a.newRunClient(found.job.Settings)
	defer client.Close()
	a.resumeHint = runResumeHint(found.run.ID)
	status, err := client.Cancel(ctx, found.run.ID)
	if err != nil {
		return a.hintIfDiskFull(err)
	}
	entry := listingOf(status)
	return printResult(a, entry, func() { a.print(plain, "%s: %s", entry.Run, entry.State) })
}

// foundRun is the run that a command was given.
type foundRun struct {
	ledger runs.Ledger
	run    worker.Run
	job    activities.Job
}

// findRun opens the state, and reads the run whose id is, or else contains, name.
func (a *app) findRun(ctx context.Context, name string) (foundRun, error) {
	if err := a.openState(); err != nil {
		return foundRun{}, err
	}
	ledger, err := runs.Find(ctx, a.blobs, name)
	if err != nil {
		return foundRun{}, err
	}
	run, err := ledger.Run(ctx)
	if err != nil {
		return foundRun{}, err
	}
	job, err := store.Load[activities.Job](ctx, a.blobs, run.Job)
	return foundRun{ledger: ledger, run: run, job: job}, err
}

// newRunClient returns a client that also prints the steps of a run with these settings.
func (a *app) newRunClient(settings config.Settings) *worker.Client {
	return a.newClient(worker.Options{
		OnStep: func(run worker.Run, step worker.Step) { printStep(a.stderr, run, settings, step) },
	})
}

func runResumeHint(id string) string { return "; go on with `code-researcher resume " + id + "`" }
