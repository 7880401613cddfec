package starter

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/demo"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/worker"
)

func demoCommand(a *app) *cobra.Command {
	var job activities.Job
	var start worker.StartOptions
	command := &cobra.Command{
		Use:   "demo",
		Short: "Repair a bundled crash, with or without a model's key",
		Long: `Repair a crash in a small C program that only an old commit explains.

With OPENAI_API_KEY, ANTHROPIC_API_KEY or OPENAI_BASE_URL set, it asks that model.
Otherwise it replays a model's recorded replies. Searches, builds and runs are always real.`,
		Example: "  code-researcher demo --out demo-results",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.runDemo(command.Context(), job, start) },
	}
	addStartFlags(command.Flags(), &start)
	a.addJSON(command)
	job.Settings.AddFlags(command.Flags())
	job.Settings.Trajectories = 1
	command.Flag("trajectories").DefValue = "1"
	command.Flags().BoolVar(&job.Replay, "replay", false, "replay the recording even if there is a key")
	return command
}

func (a *app) runDemo(ctx context.Context, job activities.Job, start worker.StartOptions) error {
	if err := job.Settings.Check(); err != nil {
		return err
	}
	if err := a.openState(); err != nil {
		return err
	}
	caseFile, err := demo.LayOut(ctx, a.dir.Join(state.Demo))
	if err != nil {
		return err
	}
	job.Case, err = a.pinCase(ctx, caseFile, config.Case{})
	if err != nil {
		return err
	}
	job.Replay = job.Replay || !model.Configured()
	if job.Replay {
		a.say("No model is asked: its replies are replayed from a recording. " +
			"Set OPENAI_API_KEY or ANTHROPIC_API_KEY to ask one.")
	}
	if !job.Settings.NoSandbox && sandbox.Check(ctx) != nil {
		job.Settings.NoSandbox = true
		a.warn("bubblewrap cannot run here, so the demo goes on without a sandbox")
	}
	a.say("The case is %s", caseFile)
	return a.startRun(ctx, job, start)
}
