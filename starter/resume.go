package starter

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/worker"
)

func resumeCommand(a *app) *cobra.Command {
	var repo string
	command := &cobra.Command{
		Use:   "resume RUN",
		Short: "Go on with a run that is interrupted, paused or out of budget, or follow one that is under way",
		Long: `Go on with a run that is interrupted, paused or out of budget, or follow one that is under way.

RUN may also be the whole id of a night or an evaluation. No finished model call is made again.
The key and the address come from the environment, unless the run has a model profile.
A setting stays as the run has it unless its flag is given.`,
		Example: `  code-researcher resume k3x7
  code-researcher resume k3x7 --model-profile local
  code-researcher resume k3x7 --max-tokens 2000000`,
		Args:        cobra.ExactArgs(1),
		Annotations: map[string]string{modelIsOptional: "a profile is read only if its flag is given"},
		RunE: func(command *cobra.Command, args []string) error {
			change := worker.Change{Settings: settingsChange(command.Flags()), Repo: repo}
			return a.resume(command.Context(), args[0], change)
		},
	}
	command.Flags().SortFlags = false
	a.addJSON(command)
	command.Flags().StringVar(&repo, "repo", "", "where the repository is now, if it has been moved")
	addChangeFlags(command.Flags())
	return command
}

func (a *app) resume(ctx context.Context, name string, change worker.Change) error {
	if err := a.openState(); err != nil {
		return err
	}
	switch {
	case a.isNight(ctx, name):
		return a.resumeNight(ctx, name, change)
	case !a.isEvaluation(ctx, name):
		return a.resumeRun(ctx, name, change)
	case change.Settings != nil || change.Repo != "":
		return fault.Setup("an evaluation keeps its settings, since its figures must all come from them; " +
			"leave the flags out, or start a new one")
	}
	return a.resumeEvaluation(ctx, evalOptions{resume: name})
}

func (a *app) resumeRun(ctx context.Context, name string, change worker.Change) error {
	found, err := a.findRun(ctx, name)
	if err != nil {
		return err
	}
	client := a.newRunClient(found.job.Settings)
	defer client.Close()
	a.resumeHint = runResumeHint(found.run.ID)
	run, err := client.ResumeWith(ctx, found.run.ID, change)
	if err != nil {
		return err
	}
	return a.waitForRun(ctx, client, run)
}

// isNight reports whether id is a night's whole id.
func (a *app) isNight(ctx context.Context, id string) bool {
	_, err := store.Read[activities.NightPlan](ctx, a.blobs, backlog.Records{ID: id}.Key("plan"))
	return err == nil
}

func (a *app) resumeNight(ctx context.Context, id string, change worker.Change) error {
	client := a.newClient(worker.Options{})
	defer client.Close()
	a.resumeHint = runResumeHint(id)
	digest, err := client.ResumeNight(ctx, id, change)
	if err != nil {
		return a.hintIfDiskFull(err)
	}
	return a.deliverDigest(digest)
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
