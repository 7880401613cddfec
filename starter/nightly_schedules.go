package starter

import (
	"context"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/worker"
)

var scheduleName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,39}$`)

// scheduleResult is what the commands print of a schedule.
type scheduleResult = worker.Schedule

func nightlyAddCommand(a *app) *cobra.Command {
	var f nightFlags
	var replace bool
	command := &cobra.Command{
		Use:   "add NAME",
		Short: "Schedule a night's work",
		Long:  "Schedule a night's work. `serve` does it, with its own key; the folders are read on this host.",
		Example: `  code-researcher nightly add parser --case case.yaml --inputs crashes --out digests
  code-researcher nightly add ext4 --syzbot https://syzkaller.appspot.com/upstream --subsystem ext4 --at 23:30`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.addSchedule(command.Context(), args[0], f, replace)
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.plan.At, "at", "02:00", "when: a time of day, or a cron expression")
	flags.StringVar(&f.plan.Zone, "time-zone", "", "the zone of --at, such as Europe/Paris (default this machine's)")
	flags.BoolVar(&replace, "replace", false, "replace the schedule of this name, keeping its backlog")
	a.addJSON(command)
	f.add(flags)
	return command
}

func (a *app) addSchedule(ctx context.Context, name string, f nightFlags, replace bool) error {
	if !scheduleName.MatchString(name) {
		return fault.Setup("%q cannot name a schedule; use up to 40 letters, digits, dots and dashes", name)
	}
	plan, err := a.makePlan(f, name)
	if err != nil {
		return err
	}
	client := a.newClient(worker.Options{})
	defer client.Close()
	schedule, err := client.AddSchedule(ctx, plan, worker.ScheduleOptions{Webhook: f.webhook, Replace: replace})
	if err != nil {
		return err
	}
	return printResult(a, schedule, func() { a.printSchedule(schedule) })
}

func nightlyListCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the schedules, with the time of each one's next night",
		Example: "  code-researcher nightly list",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.listSchedules(command.Context()) },
	}
	a.addJSON(command)
	return command
}

func (a *app) listSchedules(ctx context.Context) error {
	client, err := a.openClient()
	if err != nil {
		return err
	}
	defer client.Close()
	all, err := client.Schedules(ctx)
	if err != nil {
		return err
	}
	return printResult(a, map[string][]scheduleResult{"schedules": all}, func() {
		for _, schedule := range all {
			a.printSchedule(schedule)
		}
		if len(all) == 0 {
			a.say("There are no schedules. Make one with `code-researcher nightly add`.")
		}
	})
}

// scheduleChange is a method of the client that changes the schedule of a name.
type scheduleChange func(*worker.Client, context.Context, string) (scheduleResult, error)

func scheduleCommand(a *app, verb, short string, change scheduleChange) *cobra.Command {
	command := &cobra.Command{
		Use:     verb + " NAME",
		Short:   short,
		Example: "  code-researcher nightly " + verb + " parser",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			client, err := a.openClient()
			if err != nil {
				return err
			}
			defer client.Close()
			schedule, err := change(client, command.Context(), args[0])
			if err != nil {
				return err
			}
			return printResult(a, schedule, func() { a.printSchedule(schedule) })
		},
	}
	a.addJSON(command)
	return command
}

func (a *app) printSchedule(s scheduleResult) {
	a.print(bold, "%s: %s", s.Name, s.State)
	a.print(plain, "  at       %s, %s", s.At, s.Zone)
	if !s.Next.IsZero() {
		a.print(plain, "  next     %s (%s)", s.Next.Local().Format(nightTimeLayout), humanize.Time(s.Next))
	}
	a.print(plain, "  sources  %s", strings.Join(s.Sources, ", "))
	a.print(plain, "  digest   %s", filepath.Join(s.Out, "latest", "digest.html"))
	if s.Pause != nil {
		a.print(yellow, "  paused   %s", s.Pause.Reason)
		a.print(plain, "  go on    code-researcher resume %s", s.Night)
	}
	if s.Last != "" {
		a.print(plain, "  last     %s", s.Last)
	}
}
