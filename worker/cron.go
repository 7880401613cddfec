package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/workflows"
)

// catchUp is how long ago a night may have been missed, and still be made up for.
const catchUp = 365 * 24 * time.Hour

func scheduleID(name string) string { return "nightly-" + name }

// Schedule returns the schedule of a name, which may not exist.
func (c *Connection) Schedule(ctx context.Context, name string) client.ScheduleHandle {
	return c.Client.ScheduleClient().GetHandle(ctx, scheduleID(name))
}

// SetSchedule has `serve` run a plan at the times of a cron expression. One of the same name is
// replaced if replace is set, and otherwise the error is temporal.ErrScheduleAlreadyRunning.
//
// A night that is still going when the next is due is cancelled, and writes its digest. The same
// rule makes one night of all that were missed. One that cannot even be cancelled times out.
func (c *Connection) SetSchedule(ctx context.Context, plan activities.NightPlan, times string, replace bool) error {
	spec := client.ScheduleSpec{CronExpressions: []string{times}, TimeZoneName: plan.Zone}
	action := &client.ScheduleWorkflowAction{
		ID:                       scheduleID(plan.Name),
		Workflow:                 workflows.Nightly,
		TaskQueue:                Served.research(),
		Args:                     []any{nightInput(c.clientSite(Served), activities.Night{Served: true}, plan)},
		WorkflowExecutionTimeout: max(plan.Limits.Time, 24*time.Hour) + time.Hour,
	}
	_, err := c.Client.ScheduleClient().Create(ctx, client.ScheduleOptions{
		ID:            scheduleID(plan.Name),
		Spec:          spec,
		Action:        action,
		Overlap:       enumspb.SCHEDULE_OVERLAP_POLICY_CANCEL_OTHER,
		CatchupWindow: catchUp,
	})
	if !replace || !errors.Is(err, temporal.ErrScheduleAlreadyRunning) {
		return err
	}
	update := func(in client.ScheduleUpdateInput) (*client.ScheduleUpdate, error) {
		schedule := in.Description.Schedule
		schedule.Spec = &spec
		schedule.Action = action
		return &client.ScheduleUpdate{Schedule: &schedule}, nil
	}
	return c.Schedule(ctx, plan.Name).Update(ctx, client.ScheduleUpdateOptions{DoUpdate: update})
}

// checkTimes leaves it to Temporal whether a cron expression is well formed. It refuses what Temporal would
// take, such as 30 February.
func checkTimes(plan activities.NightPlan) error {
	if _, err := time.LoadLocation(plan.Zone); err != nil {
		return fault.Setup("there is no time zone %q; give --time-zone a name such as Europe/Paris", plan.Zone)
	}
	if times, err := cron.ParseStandard(plan.At); err == nil && times.Next(time.Now()).IsZero() {
		return fault.Setup("--at %q names a day that never comes; correct the day or the month", plan.At)
	}
	return nil
}

// cronExpression turns a time of day into a cron expression, and takes anything else to be one.
func cronExpression(at string) string {
	if clock, err := time.Parse("15:04", at); err == nil {
		return fmt.Sprintf("%d %d * * *", clock.Minute(), clock.Hour())
	}
	return at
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
