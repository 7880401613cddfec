package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/robfig/cron/v3"
	"github.com/spf13/cobra"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/worker"
)

var scheduleName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,39}$`)

// scheduled is what the commands print of a schedule.
type scheduled struct {
	Name    string   `json:"name"`
	At      string   `json:"at"`
	Zone    string   `json:"time_zone"`
	Sources []string `json:"sources"`
	// State is active, paused, running or removed.
	State string    `json:"state"`
	Next  time.Time `json:"next,omitzero"`
	Out   string    `json:"out"`
	// Last sums up the last night that ended.
	Last string `json:"last,omitempty"`
}

func nightlyAddCommand(a *app) *cobra.Command {
	var flags nightFlags
	var replace bool
	command := &cobra.Command{
		Use:   "add NAME",
		Short: "Schedule a night's work",
		Long:  "Schedule a night's work. `serve` does it, with its own key; the folders are read on this host.",
		Example: `  code-researcher nightly add parser --case case.yaml --inputs crashes --out digests
  code-researcher nightly add ext4 --syzbot https://syzkaller.appspot.com/upstream --subsystem ext4 --at 23:30`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if !scheduleName.MatchString(args[0]) {
				return fault.Setup("%q cannot name a schedule; use up to 40 letters, digits, dots and dashes", args[0])
			}
			plan, err := a.makePlan(flags, args[0])
			if err != nil {
				return err
			}
			return a.addSchedule(command.Context(), plan, flags.webhook, replace)
		},
	}
	command.Flags().StringVar(&flags.plan.At, "at", "02:00", "when: a time of day, or a cron expression")
	command.Flags().StringVar(&flags.plan.Zone, "time-zone", "", "the zone of --at, such as Europe/Paris (default this machine's)")
	command.Flags().BoolVar(&replace, "replace", false, "replace the schedule of this name, keeping its backlog")
	a.addJSON(command)
	flags.add(command.Flags())
	return command
}

// localZone names this machine's zone, which Go only calls Local.
func localZone() string {
	link, _ := os.Readlink("/etc/localtime") // without one, the machine is on UTC
	zone := cmp.Or(strings.TrimPrefix(os.Getenv("TZ"), ":"), link)
	if _, name, found := strings.Cut(zone, "zoneinfo/"); found {
		return name
	}
	return cmp.Or(zone, "UTC")
}

func cronOf(at string) string {
	if clock, err := time.Parse("15:04", at); err == nil {
		return fmt.Sprintf("%d %d * * *", clock.Minute(), clock.Hour())
	}
	return at
}

// never recognises a date such as 30 February, which Temporal takes. Whether an expression is well formed is left to Temporal.
func never(at string) bool {
	parsed, err := cron.ParseStandard(at)
	return err == nil && parsed.Next(time.Now()).IsZero()
}

func (a *app) addSchedule(ctx context.Context, plan activities.NightPlan, webhook string, replace bool) error {
	plan.Zone = cmp.Or(plan.Zone, localZone())
	if _, err := time.LoadLocation(plan.Zone); err != nil {
		return fault.Setup("there is no time zone %q; give --time-zone a name such as Europe/Paris", plan.Zone)
	} else if never(plan.At) {
		return fault.Setup("--at %q names a day that never comes; correct the day or the month", plan.At)
	} else if err := prepareOut(plan); err != nil {
		return err
	}
	ctx, connection, err := a.dial(ctx)
	if err != nil {
		return err
	}
	if err := a.checkServed(ctx, connection); err != nil {
		return err
	}
	switch err := connection.SetSchedule(ctx, plan, cronOf(plan.At), replace); {
	case errors.Is(err, temporal.ErrScheduleAlreadyRunning):
		return fault.Setup("there is a schedule %q already; choose another name, or add --replace", plan.Name)
	case errors.As(err, new(*serviceerror.InvalidArgument)):
		return fault.Setup("--at %q is refused (%v); give a time such as 02:00, or a cron expression such as '0 2 * * 1-5'", plan.At, err)
	case err != nil:
		return err
	}
	if err := cmp.Or(store.Write(ctx, a.blobs, backlog.PlanKey(plan.Name), plan), backlog.WebhookOf(a.state, plan.Name).Set(webhook)); err != nil {
		return err
	}
	return a.showSchedule(ctx, connection, plan)
}

func (a *app) planNames(ctx context.Context) (names []string, err error) {
	if err := a.openState(); err != nil {
		return nil, err
	}
	keys, err := a.blobs.List(ctx, backlog.Plans)
	for _, key := range keys {
		if name, whole := strings.CutSuffix(path.Base(key), ".json"); whole {
			names = append(names, name)
		}
	}
	return names, err
}

func (a *app) findPlan(ctx context.Context, name string) (plan activities.NightPlan, err error) {
	names, err := a.planNames(ctx)
	if err != nil {
		return plan, err
	} else if !slices.Contains(names, name) {
		return plan, fault.Setup("there is no schedule %q; %s", name, text.Suggest(name, names))
	}
	plan, err = store.Read[activities.NightPlan](ctx, a.blobs, backlog.PlanKey(name))
	return plan, cmp.Or(err, backlog.CheckVersion(plan.Version))
}

func isGone(err error) bool { return errors.As(err, new(*serviceerror.NotFound)) }

func (a *app) describeSchedule(ctx context.Context, connection *worker.Connection, plan activities.NightPlan) (scheduled, error) {
	s := scheduled{Name: plan.Name, At: plan.At, Zone: plan.Zone, Sources: slices.Concat(plan.Inputs, plan.Syzkaller), State: "active", Out: plan.Out}
	if plan.Syzbot.Address != "" {
		s.Sources = append(s.Sources, plan.Syzbot.Address)
	}
	switch described, err := connection.Schedule(ctx, plan.Name).Describe(ctx); {
	case isGone(err):
		s.State = "removed"
	case err != nil:
		return s, err
	case described.Schedule.State.Paused:
		s.State = "paused"
	default:
		if len(described.Info.RunningWorkflows) > 0 {
			s.State = "running"
		}
		if times := described.Info.NextActionTimes; len(times) > 0 {
			s.Next = times[0]
		}
	}
	last, err := store.Read[string](ctx, a.blobs, backlog.LastKey(plan.Name))
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	digest, unreadable := backlog.Records{Blobs: a.blobs, ID: last}.Digest(ctx)
	if digest != nil {
		s.Last = digest.Ended.Local().Format(timeOfNight) + ". " + digest.Summary
	}
	return s, cmp.Or(err, unreadable)
}

func (a *app) showSchedule(ctx context.Context, connection *worker.Connection, plan activities.NightPlan) error {
	s, err := a.describeSchedule(ctx, connection, plan)
	if err != nil {
		return err
	}
	return printResult(a, s, func() { a.printSchedule(s) })
}

func (a *app) printSchedule(s scheduled) {
	a.print(bold, "%s: %s", s.Name, s.State)
	a.print(plain, "  at       %s, %s", s.At, s.Zone)
	if !s.Next.IsZero() {
		a.print(plain, "  next     %s (%s)", s.Next.Local().Format(timeOfNight), humanize.Time(s.Next))
	}
	a.print(plain, "  sources  %s", strings.Join(s.Sources, ", "))
	a.print(plain, "  digest   %s", filepath.Join(s.Out, "latest", "digest.html"))
	if s.Last != "" {
		a.print(plain, "  last     %s", s.Last)
	}
}

func nightlyListCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "List the schedules, with the time of each one's next night", Example: "  code-researcher nightly list", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			all, err := a.listSchedules(command.Context())
			if err != nil {
				return err
			}
			return printResult(a, map[string][]scheduled{"schedules": all}, func() {
				for _, s := range all {
					a.printSchedule(s)
				}
				if len(all) == 0 {
					a.say("There are no schedules. Make one with `code-researcher nightly add`.")
				}
			})
		},
	}
	a.addJSON(command)
	return command
}

func (a *app) listSchedules(ctx context.Context) ([]scheduled, error) {
	names, err := a.planNames(ctx)
	all := make([]scheduled, len(names))
	if err != nil || len(names) == 0 {
		return all, err
	}
	ctx, connection, err := a.dial(ctx)
	for i := 0; i < len(names) && err == nil; i++ {
		var plan activities.NightPlan
		if plan, err = a.findPlan(ctx, names[i]); err == nil {
			all[i], err = a.describeSchedule(ctx, connection, plan)
		}
	}
	if err != nil {
		return nil, err
	}
	return all, a.checkServed(ctx, connection)
}

type scheduleChange func(ctx context.Context, connection *worker.Connection, name string) error

func scheduleCommands(a *app) []*cobra.Command {
	return []*cobra.Command{
		scheduleCommand(a, "pause", "Start no more nights until unpaused", func(ctx context.Context, c *worker.Connection, name string) error {
			return c.Schedule(ctx, name).Pause(ctx, client.SchedulePauseOptions{})
		}),
		scheduleCommand(a, "unpause", "Go on with a paused schedule", func(ctx context.Context, c *worker.Connection, name string) error {
			return cmp.Or(c.Schedule(ctx, name).Unpause(ctx, client.ScheduleUnpauseOptions{}), a.checkServed(ctx, c))
		}),
		scheduleCommand(a, "remove", "Remove a schedule and cancel its night, keeping the backlog and the digests", a.removeSchedule),
	}
}

func scheduleCommand(a *app, verb, short string, change scheduleChange) *cobra.Command {
	command := &cobra.Command{
		Use: verb + " NAME", Short: short, Example: "  code-researcher nightly " + verb + " parser", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			plan, err := a.findPlan(command.Context(), args[0])
			if err != nil {
				return err
			}
			ctx, connection, err := a.dial(command.Context())
			if err != nil {
				return err
			}
			if err := change(ctx, connection, plan.Name); isGone(err) {
				return fault.Setup("this Temporal server has no schedule %q; set TEMPORAL_ADDRESS as it was, or add the schedule again", plan.Name)
			} else if err != nil {
				return err
			}
			return a.showSchedule(ctx, connection, plan)
		},
	}
	a.addJSON(command)
	return command
}

func (a *app) removeSchedule(ctx context.Context, connection *worker.Connection, name string) error {
	schedule := connection.Schedule(ctx, name)
	described, err := schedule.Describe(ctx)
	if err == nil {
		err = schedule.Delete(ctx)
		for _, running := range described.Info.RunningWorkflows {
			_ = connection.Client.CancelWorkflow(ctx, running.WorkflowID, "") // it may have just ended
		}
	}
	if err != nil && !isGone(err) {
		return err
	}
	return cmp.Or(a.blobs.Delete(ctx, backlog.PlanKey(name)), backlog.WebhookOf(a.state, name).Set(""))
}
