package worker

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Schedule describes the nights that are run for a plan.
type Schedule struct {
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
	// Night and Pause are set if it is the schedule's night that has paused.
	Night string `json:"night,omitempty"`
	Pause *Pause `json:"paused,omitempty"`
}

// ScheduleOptions holds the choices of [Client.AddSchedule] that are no part of a plan.
type ScheduleOptions struct {
	// Webhook, if set, is a URL that each digest is posted to.
	Webhook string
	// Replace allows a schedule of the same name to be replaced. Its backlog is kept.
	Replace bool
}

// AddSchedule has the processes that call Serve run a plan at plan.At, which is a time of day or a cron
// expression. An empty plan.Zone is this machine's.
func (c *Client) AddSchedule(
	ctx context.Context, plan activities.NightPlan, options ScheduleOptions,
) (Schedule, error) {
	plan.Zone = cmp.Or(plan.Zone, localZone())
	if err := checkTimes(plan); err != nil {
		return Schedule{}, err
	}
	if err := report.PrepareNights(plan.Out); err != nil {
		return Schedule{}, err
	}
	connection, err := c.connect(ctx)
	if err != nil {
		return Schedule{}, err
	}
	if err := c.checkServed(ctx, connection); err != nil {
		return Schedule{}, err
	}
	if err := connection.SetSchedule(ctx, plan, cronExpression(plan.At), options.Replace); err != nil {
		return Schedule{}, explainRefusal(plan, err)
	}
	if err := store.Write(ctx, c.state.Blobs, backlog.PlanKey(plan.Name), plan); err != nil {
		return Schedule{}, err
	}
	if err := backlog.WebhookOf(c.state.Dir, plan.Name).Set(options.Webhook); err != nil {
		return Schedule{}, err
	}
	return c.describeSchedule(ctx, connection, plan)
}

// explainRefusal names the cure for an error of SetSchedule, where the user has one.
func explainRefusal(plan activities.NightPlan, err error) error {
	if errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return fault.Setup("there is a schedule %q already; choose another name, or add --replace", plan.Name)
	}
	if _, invalid := errors.AsType[*serviceerror.InvalidArgument](err); invalid {
		return fault.Setup("--at %q is refused (%v); "+
			"give a time such as 02:00, or a cron expression such as '0 2 * * 1-5'", plan.At, err)
	}
	return err
}

// Schedules describes all schedules. It starts no server if there are none.
func (c *Client) Schedules(ctx context.Context) ([]Schedule, error) {
	names, err := c.scheduleNames(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]Schedule, len(names))
	if len(names) == 0 {
		return all, nil
	}
	connection, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		plan, err := c.SchedulePlan(ctx, name)
		if err != nil {
			return nil, err
		}
		all[i], err = c.describeSchedule(ctx, connection, plan)
		if err != nil {
			return nil, err
		}
	}
	return all, c.checkServed(ctx, connection)
}

// SchedulePlan returns the plan of a schedule. It starts no server.
func (c *Client) SchedulePlan(ctx context.Context, name string) (activities.NightPlan, error) {
	names, err := c.scheduleNames(ctx)
	if err != nil {
		return activities.NightPlan{}, err
	}
	if !slices.Contains(names, name) {
		return activities.NightPlan{}, fault.Setup("there is no schedule %q; %s", name, text.Suggest(name, names))
	}
	plan, err := store.Read[activities.NightPlan](ctx, c.state.Blobs, backlog.PlanKey(name))
	if err != nil {
		return activities.NightPlan{}, err
	}
	return plan, backlog.CheckVersion(plan.Version)
}

// PauseSchedule has a schedule start no more nights.
func (c *Client) PauseSchedule(ctx context.Context, name string) (Schedule, error) {
	return c.changeSchedule(ctx, name, func(connection *Connection) error {
		return connection.Schedule(ctx, name).Pause(ctx, client.SchedulePauseOptions{})
	})
}

// UnpauseSchedule undoes [Client.PauseSchedule], and resumes the schedule's night if that has paused.
func (c *Client) UnpauseSchedule(ctx context.Context, name string) (Schedule, error) {
	return c.changeSchedule(ctx, name, func(connection *Connection) error {
		if err := connection.Schedule(ctx, name).Unpause(ctx, client.ScheduleUnpauseOptions{}); err != nil {
			return err
		}
		soFar, err := c.pausedNight(ctx, connection, name)
		if err != nil {
			return err
		}
		if soFar != nil {
			c.noticef("Resuming the night %s.", soFar.Night)
			if _, err := connection.resume(ctx, soFar.Night, *soFar.Pause); err != nil {
				return err
			}
			// The workflow would do this only once `serve` has it.
			if err := c.nightRecords(soFar.Night).ClearPaused(ctx); err != nil {
				return err
			}
		}
		return c.checkServed(ctx, connection)
	})
}

// RemoveSchedule removes a schedule and cancels its night. The backlog and the digests are kept.
func (c *Client) RemoveSchedule(ctx context.Context, name string) (Schedule, error) {
	return c.changeSchedule(ctx, name, func(connection *Connection) error {
		if err := connection.deleteSchedule(ctx, name); err != nil && !isNotFound(err) {
			return err
		}
		// The webhook may be a secret, so it goes even if the plan cannot.
		return errors.Join(
			c.state.Blobs.Delete(ctx, backlog.PlanKey(name)),
			backlog.WebhookOf(c.state.Dir, name).Set(""),
		)
	})
}

func (c *Connection) deleteSchedule(ctx context.Context, name string) error {
	schedule := c.Schedule(ctx, name)
	description, err := schedule.Describe(ctx)
	if err != nil {
		return err
	}
	// The nights are cancelled even if the schedule cannot be deleted.
	err = schedule.Delete(ctx)
	for _, night := range description.Info.RunningWorkflows {
		_ = c.cancelWithChildren(ctx, night.WorkflowID) // it may have just ended
	}
	return err
}

// changeSchedule returns a schedule as it is after a change.
func (c *Client) changeSchedule(ctx context.Context, name string, change func(*Connection) error) (Schedule, error) {
	plan, err := c.SchedulePlan(ctx, name)
	if err != nil {
		return Schedule{}, err
	}
	connection, err := c.connect(ctx)
	if err != nil {
		return Schedule{}, err
	}
	err = change(connection)
	if isNotFound(err) {
		return Schedule{}, fault.Setup("this Temporal server has no schedule %q; "+
			"set TEMPORAL_ADDRESS as it was, or add the schedule again", name)
	}
	if err != nil {
		return Schedule{}, err
	}
	return c.describeSchedule(ctx, connection, plan)
}

func (c *Client) scheduleNames(ctx context.Context) ([]string, error) {
	keys, err := c.state.Blobs.List(ctx, backlog.Plans)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, key := range keys {
		// Any other name is a write under way.
		if name, found := strings.CutSuffix(path.Base(key), ".json"); found {
			names = append(names, name)
		}
	}
	return names, nil
}

func (c *Client) describeSchedule(
	ctx context.Context, connection *Connection, plan activities.NightPlan,
) (Schedule, error) {
	schedule := Schedule{
		Name:    plan.Name,
		At:      plan.At,
		Zone:    plan.Zone,
		Sources: slices.Concat(plan.Inputs, plan.Syzkaller),
		State:   "active",
		Out:     plan.Out,
	}
	if plan.Syzbot.Address != "" {
		schedule.Sources = append(schedule.Sources, plan.Syzbot.Address)
	}
	description, err := connection.Schedule(ctx, plan.Name).Describe(ctx)
	switch {
	case isNotFound(err):
		schedule.State = "removed"
	case err != nil:
		return Schedule{}, err
	case description.Schedule.State.Paused:
		schedule.State = "paused"
	default:
		if len(description.Info.RunningWorkflows) > 0 {
			schedule.State = "running"
		}
		if times := description.Info.NextActionTimes; len(times) > 0 {
			schedule.Next = times[0]
		}
	}
	if schedule.State == "running" {
		soFar, err := c.nightRecords(description.Info.RunningWorkflows[0].WorkflowID).Paused(ctx)
		if err != nil {
			return Schedule{}, err
		}
		if soFar != nil {
			schedule.State = "paused"
			schedule.Night = soFar.Night
			schedule.Pause = soFar.Pause
		}
	}
	schedule.Last, err = c.lastNight(ctx, plan.Name)
	return schedule, err
}

// lastNight sums up the last night of a plan that ended, if one has.
func (c *Client) lastNight(ctx context.Context, name string) (string, error) {
	id, err := store.Read[string](ctx, c.state.Blobs, backlog.LastKey(name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	digest, err := c.nightRecords(id).Digest(ctx)
	if err != nil || digest == nil {
		return "", err
	}
	return digest.Ended.Local().Format(nightTimeLayout) + ". " + digest.Summary, nil
}
