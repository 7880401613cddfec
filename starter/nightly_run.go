package starter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.temporal.io/sdk/client"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/tools"
	"github.com/code-researcher/code-researcher/worker"
)

func nightlyRunCommand(a *app) *cobra.Command {
	var flags nightFlags
	var dry bool
	command := &cobra.Command{
		Use:   "run [NAME]",
		Short: "Do one night's work now",
		Long: "Do one night's work now, for the schedule NAME or for the sources that flags give.\n\n" +
			"If it is interrupted, the same command takes it up again.",
		Example: `  code-researcher nightly run --case case.yaml --inputs crashes
  code-researcher nightly run --syzbot https://syzkaller.appspot.com/upstream --subsystem ext4 --dry-run`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			plan, err := a.choosePlan(command, flags, args)
			if err != nil {
				return err
			} else if dry {
				return a.previewNight(command.Context(), plan)
			}
			if len(args) == 0 {
				if err := backlog.WebhookOf(a.state, plan.Name).Set(flags.webhook); err != nil {
					return err
				}
			}
			return a.runNight(command.Context(), plan)
		},
	}
	command.Flags().BoolVar(&dry, "dry-run", false, "only group and rank the backlog, and estimate its cost, with no model")
	a.addJSON(command)
	flags.add(command.Flags())
	return command
}

func (a *app) choosePlan(command *cobra.Command, flags nightFlags, args []string) (plan activities.NightPlan, err error) {
	if len(args) == 0 {
		return a.makePlan(flags, "")
	}
	command.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != "dry-run" && flag.Name != "json" {
			err = fault.Setup("--%s cannot be given with a schedule's name; leave one out, or change the schedule with `nightly add --replace`", flag.Name)
		}
	})
	if err != nil {
		return plan, err
	}
	return a.findPlan(command.Context(), args[0])
}

func (a *app) runNight(ctx context.Context, plan activities.NightPlan) error {
	asked, err := modelOf(plan.Settings)
	if err := cmp.Or(err, tools.Check(ctx), needSandbox(ctx, plan.Settings.Checking), prepareOut(plan)); err != nil {
		return err
	}
	ctx, connection, err := a.dial(ctx)
	if err != nil {
		return err
	}
	a.afterInterrupt = "; the same command takes the night up again"
	n, err := a.interruptedNight(ctx, connection, plan)
	if err == nil && n.ID == "" {
		n, err = a.beginNight(ctx, plan)
	}
	if err != nil {
		return err
	}
	digest, err := a.conductNight(ctx, connection, n, asked, func(ctx context.Context) (client.WorkflowRun, error) { return connection.StartNight(ctx, n, plan) })
	if err != nil {
		return err
	}
	return cmp.Or(printResult(a, digest, func() { a.printDigest(*digest) }), a.statusOfNight(digest.Failure()))
}

// beginNight records the plan before the night, since a night without its plan could be neither taken up nor wound up.
func (a *app) beginNight(ctx context.Context, plan activities.NightPlan) (activities.Night, error) {
	n := activities.Night{
		ID: runs.NewID("night-" + plan.Name), Name: plan.Name, Cluster: worker.Cluster(),
		Started: time.Now(), Deadline: time.Now().Add(plan.Limits.Time),
	}
	if err := store.Write(ctx, a.blobs, backlog.Records{ID: n.ID}.Key("plan"), plan); err != nil {
		return n, err
	}
	a.say("Night %s, until %s at the latest.", n.ID, n.Deadline.Format(timeOfNight))
	return n, store.Write(ctx, a.blobs, backlog.ForegroundKey(plan.Name), n)
}

// interruptedNight returns the night to take up again, if there is one. One whose plan has changed, or whose time is up, is wound up instead.
func (a *app) interruptedNight(ctx context.Context, connection *worker.Connection, plan activities.NightPlan) (none activities.Night, err error) {
	n, err := store.Read[activities.Night](ctx, a.blobs, backlog.ForegroundKey(plan.Name))
	if errors.Is(err, fs.ErrNotExist) || err == nil && n.Cluster != worker.Cluster() {
		return none, nil
	} else if err != nil {
		return none, err
	}
	book := backlog.Records{Blobs: a.blobs, ID: n.ID}
	if digest, err := book.Digest(ctx); digest != nil || err != nil {
		return none, err
	}
	earlier, err := store.Read[activities.NightPlan](ctx, a.blobs, book.Key("plan"))
	was, errWas := store.Key(earlier)
	is, errIs := store.Key(plan)
	if err := cmp.Or(err, errWas, errIs); err != nil {
		return none, err
	} else if was == is && time.Now().Before(n.Deadline) {
		a.say("Taking up the night %s again.", n.ID)
		return n, nil
	} else if a.attended(worker.Queues(n.ID)) {
		return none, fault.Setup("another command is working on these sources, in the night %s; wait for it, or stop it", n.ID)
	}
	a.say("Winding up the night %s first: it was interrupted, and its time is up or its flags were others.", n.ID)
	workflow, err := connection.StartNight(ctx, n, earlier)
	if err != nil {
		return none, err
	}
	// It is cancelled before any worker polls, and has no model, so it cannot spend anything.
	_ = connection.Client.CancelWorkflow(ctx, n.ID, "") // it may have ended
	if digest, err := a.conductNight(ctx, connection, n, nil, func(context.Context) (client.WorkflowRun, error) { return workflow, nil }); err != nil {
		a.warn(err.Error())
	} else {
		a.say("%s Its digest is %s", digest.Summary, digest.Page)
	}
	return none, ctx.Err()
}

func (a *app) conductNight(ctx context.Context, connection *worker.Connection, n activities.Night, asked *model.Client,
	start func(context.Context) (client.WorkflowRun, error),
) (*backlog.Digest, error) {
	book := backlog.Records{Blobs: a.blobs, ID: n.ID}
	events := feed[backlog.Event]{read: book.Events, warn: a.warnOf}
	printEvents := func(ctx context.Context) {
		for _, event := range events.next(ctx) {
			a.say("%s", event.Line)
		}
	}
	ending, err := a.conduct(ctx, connection, errand{queues: worker.Queues(n.ID), asked: asked, start: start, progress: progress{batchInterval, printEvents}})
	if err != nil {
		return nil, err
	}
	digest, err := book.Digest(ctx)
	if digest == nil && err == nil {
		n.Deadline = time.Time{} // there is nothing to take up
		err = errors.Join(fmt.Errorf("the night %s ended without a digest: %w; see %s", n.ID, ending, a.state.Log()),
			store.Write(ctx, a.blobs, backlog.ForegroundKey(n.Name), n))
	}
	return digest, err
}

func (a *app) statusOfNight(failure *backlog.Problem) error {
	if failure == nil {
		return nil
	}
	a.say("code-researcher: %s: %s", failure.About, failure.Detail)
	if failure.Setup {
		return exitStatus(statusBadSetup)
	}
	return exitStatus(statusFailed)
}
