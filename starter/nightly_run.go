package starter

import (
	"context"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/worker"
)

func nightlyRunCommand(a *app) *cobra.Command {
	var f nightFlags
	var dryRun bool
	command := &cobra.Command{
		Use:   "run [NAME]",
		Short: "Do one night's work now",
		Long: "Do one night's work now, for the schedule NAME or for the sources that flags give.\n\n" +
			"If it is interrupted or pauses, the same command takes it up again.",
		Example: `  code-researcher nightly run --case case.yaml --inputs crashes
  code-researcher nightly run --syzbot https://syzkaller.appspot.com/upstream --subsystem ext4 --dry-run`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			plan, err := a.choosePlan(command, f, args)
			if err != nil {
				return err
			}
			if dryRun {
				return a.previewNight(command.Context(), plan)
			}
			if len(args) == 0 { // a schedule has its own webhook
				if err := backlog.WebhookOf(a.dir, plan.Name).Set(f.webhook); err != nil {
					return err
				}
			}
			return a.runNight(command.Context(), plan)
		},
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false,
		"only group and rank the backlog, and estimate its cost, with no model")
	a.addJSON(command)
	f.add(command.Flags())
	return command
}

// choosePlan returns the plan of the schedule that args name, or else the one that the flags give.
func (a *app) choosePlan(command *cobra.Command, f nightFlags, args []string) (activities.NightPlan, error) {
	if len(args) == 0 {
		return a.makePlan(f, "")
	}
	if name := flagBeyond(command.Flags(), "dry-run", "json"); name != "" {
		return activities.NightPlan{}, fault.Setup("--%s cannot be given with a schedule's name; "+
			"leave one out, or change the schedule with `nightly add --replace`", name)
	}
	client, err := a.openClient()
	if err != nil {
		return activities.NightPlan{}, err
	}
	defer client.Close()
	return client.SchedulePlan(command.Context(), args[0])
}

// flagBeyond returns the name of a flag that was given and is not allowed, if there is one.
func flagBeyond(flags *pflag.FlagSet, allowed ...string) string {
	var name string
	flags.Visit(func(flag *pflag.Flag) {
		if !slices.Contains(allowed, flag.Name) {
			name = flag.Name
		}
	})
	return name
}

func (a *app) runNight(ctx context.Context, plan activities.NightPlan) error {
	client := a.newClient(worker.Options{})
	defer client.Close()
	a.resumeHint = "; the same command takes the night up again"
	digest, err := client.RunNight(ctx, plan)
	if err != nil {
		return a.hintIfDiskFull(err)
	}
	return a.deliverDigest(digest)
}

// deliverDigest prints the digest of a night that has ended or paused, and returns its exit status.
func (a *app) deliverDigest(digest backlog.Digest) error {
	if err := printResult(a, digest, func() { a.printDigest(digest) }); err != nil {
		return err
	}
	status := a.nightStatus(digest.Failure())
	if digest.Pause == nil {
		return status
	}
	a.say("No crash is lost. Once the cause is cured, go on with `code-researcher resume %s`.", digest.Night)
	if digest.Pause.Run != "" {
		a.say("If the cause lies in that one crash, `code-researcher cancel %s` leaves it out.", digest.Pause.Run)
	}
	return status
}

// previewResult is the result of --dry-run.
type previewResult struct {
	activities.NightPreview
	// Repairs is always empty.
	Repairs []backlog.Repair `json:"repairs"`
}

func (a *app) previewNight(ctx context.Context, plan activities.NightPlan) error {
	if len(plan.Inputs) > 0 {
		if !plan.Settings.NoSandbox {
			if err := sandbox.Check(ctx); err != nil {
				return err
			}
		}
		a.say("Running the inputs not seen before, to group them.")
	}
	preview, err := activities.PreviewNightWithProgress(ctx, a.state(), plan, func(line string) { a.say("%s", line) })
	if err != nil {
		return err
	}
	var fatal *backlog.Problem
	if len(preview.Crashes) == 0 && len(preview.Problems) > 0 {
		fatal = &preview.Problems[0]
	}
	err = printResult(a, previewResult{NightPreview: preview, Repairs: []backlog.Repair{}}, func() {
		a.printProblems(preview.Warnings, preview.Problems, preview.Unused, fatal)
		a.printPreview(preview)
	})
	if err != nil {
		return err
	}
	return a.nightStatus(fatal)
}

// nightStatus prints the problem that kept a night from doing anything, if one did, and returns the exit status.
func (a *app) nightStatus(fatal *backlog.Problem) error {
	if fatal == nil {
		return nil
	}
	a.say("code-researcher: %s: %s", fatal.About, fatal.Detail)
	if fatal.Setup {
		return exitStatus(statusBadSetup)
	}
	return exitStatus(statusFailed)
}
