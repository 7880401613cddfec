package worker

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/workflows"
)

const (
	// maxAskedWait caps the wait that a service asks for, since it may well be back sooner.
	maxAskedWait = time.Hour
	// Temporal's own delay cannot be cut short. So a long wait is made of short ones, and a run that is resumed
	// with another endpoint tries that within maxDelay.
	maxDelay = 10 * time.Second
	// maxReason bounds the reason for a wait, which goes into every heartbeat.
	maxReason = 600
)

// waitOut has an activity that has met an outage tried again after a back-off, however often that takes.
func (a *attempt) waitOut(ctx context.Context, message string, asked time.Duration) error {
	now := time.Now()
	o := &a.outage
	begins := o.Reason == ""
	o.Tries++
	wait := max(waitAfter(o.Tries), min(asked, maxAskedWait))
	o.Reason = text.Line(message, maxReason)
	o.Since = cmp.Or(o.Since, now)
	o.Last = now
	o.Next = now.Add(wait)
	a.settings.announce(ctx, a.task, message, wait)
	a.settings.showWait(ctx, a.task, o.Wait, begins)
	return a.keepWaiting(ctx)
}

// isEarly reports whether the back-off from an outage is still running. A worker that has been started since tries
// at once, because it may have another endpoint.
func (a *attempt) isEarly() bool {
	return a.outage.Last.After(a.settings.started) && time.Until(a.outage.Next) > time.Second/10
}

// keepWaiting returns the error that Temporal's UI shows for as long as the outage lasts.
func (a *attempt) keepWaiting(ctx context.Context) error {
	a.outage.Attempts++
	a.save(ctx)
	delay := min(max(time.Until(a.outage.Next), time.Millisecond), maxDelay)
	return retryAfter(delay, fmt.Sprintf("waiting since %s, and trying again at %s: %s",
		a.outage.Since.Format(time.DateTime), a.outage.Next.Format(time.TimeOnly), a.outage.Reason))
}

// endOutage says that the wait is over, if there was one.
func (a *attempt) endOutage(ctx context.Context) {
	if a.outage.Reason != "" {
		a.outage = outage{Attempts: a.outage.Attempts}
		a.settings.showWait(ctx, a.task, runs.Wait{}, true)
	}
}

// waitShower returns the function that shows a wait in `runs`, in Temporal's UI and, unless notice is nil, to the
// user of a process that works on many runs.
func waitShower(
	acts *activities.Activities, notice func(format string, args ...any),
) func(context.Context, activities.Task, runs.Wait, bool) {
	record := activities.WaitRecorder(acts)
	return func(ctx context.Context, task activities.Task, wait runs.Wait, changed bool) {
		record(ctx, task, wait)
		if !changed {
			return
		}
		id := activity.GetInfo(ctx).WorkflowExecution.ID
		// The UI also shows the activity's last failure, so a lost signal does little harm.
		_ = activity.GetClient(ctx).SignalWorkflow(ctx, id, "", workflows.WaitSignal, wait)
		switch {
		case notice == nil:
		case wait.Reason == "":
			notice("%s has stopped waiting.", cmp.Or(task.Run, id))
		default:
			notice("%s is waiting, for as long as it takes: %s", cmp.Or(task.Run, id), wait.Reason)
		}
	}
}
