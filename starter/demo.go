package starter

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/demo"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
)

func demoCommand(a *app) *cobra.Command {
	var job activities.Job
	var to delivery
	command := &cobra.Command{
		Use:   "demo",
		Short: "Repair a bundled crash, with or without a model's key",
		Long: "Repair a crash in a small C program that only an old commit explains.\n\n" +
			"With OPENAI_API_KEY or OPENAI_BASE_URL set, it asks that model. Otherwise it replays a model's recorded replies.\n" +
			"Searches, builds and runs are always real.",
		Example: "  code-researcher demo --out demo-results",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			if err := job.Settings.Check(); err != nil {
				return err
			}
			if err := cmp.Or(needGit(), a.openState()); err != nil {
				return err
			}
			caseFile, err := demo.LayOut(ctx, a.state.Join(state.Demo))
			if err != nil {
				return err
			}
			if job.Case, err = a.pinCase(ctx, []string{caseFile}, config.Case{}); err != nil {
				return err
			}
			if job.Replay = job.Replay || !model.Configured(); job.Replay {
				a.say("No model is asked: its replies are replayed from a recording. Set OPENAI_API_KEY to ask one.")
			}
			if !job.Settings.NoSandbox && sandbox.Check(ctx) != nil {
				job.Settings.NoSandbox = true
				a.warn("bubblewrap cannot run here, so the demo goes on without a sandbox")
			}
			a.say("The case is %s", caseFile)
			return a.launch(ctx, job, to)
		},
	}
	to.addFlags(command)
	a.addJSON(command)
	job.Settings.AddFlags(command.Flags())
	job.Settings.Trajectories, command.Flag("trajectories").DefValue = 1, "1"
	command.Flags().BoolVar(&job.Replay, "replay", false, "replay the recording even if there is a key")
	return command
}
