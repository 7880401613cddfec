package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/text"
)

// SetupError is the type of the application errors that only the user can cure.
const SetupError = "setup"

const (
	machineError = "machine"
	// Each heartbeat is a write to the server's database, so they slow down from one to the other
	// as an activity goes on. The time between them is also how long a cancelled one goes on.
	beat, slowestBeat = time.Second, 4 * time.Second
	// With waits that double from one second, maxFailures rides out two minutes of trouble, and maxBusy five.
	maxFailures = 8
	maxBusy     = 10
	maxBackoff  = time.Minute
	// A provider that asks for a longer wait than maxWait is as good as down.
	maxWait  = 10 * time.Minute
	maxError = 6000
)

var errWorkerStopped = errors.New("the worker was stopped")

// attempt runs an activity's body with heartbeats, and sorts its failure by who must act.
//
// Failures are counted here, in the heartbeat, and not by the retry policy: an attempt that was
// lost because its process stopped, or the disk was full, is no failure. The task is empty for work that is no one run's.
func attempt[T any](ctx context.Context, a *Activities, task Task, body func(context.Context, *work) (T, error)) (result T, err error) {
	failures := 0
	if activity.HasHeartbeatDetails(ctx) {
		if err := activity.GetHeartbeatDetails(ctx, &failures); err != nil {
			return result, err
		}
	}
	live, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go heartbeat(live, failures, stop)

	w, err := a.begin(live, task)
	if err == nil {
		result, err = body(live, w)
	}
	full := err != nil && state.DiskCaused(err, string(a.state))
	for full && live.Err() == nil && state.CheckDisk(string(a.state)) != nil {
		time.Sleep(beat)
	}
	switch cause := context.Cause(live); {
	case err == nil:
		return result, nil
	case temporal.IsCanceledError(cause):
		return result, cause
	case errors.Is(cause, errWorkerStopped):
		return result, temporal.NewApplicationErrorWithOptions(errWorkerStopped.Error(), machineError, temporal.ApplicationErrorOptions{NextRetryDelay: beat / 2})
	case full:
		return result, w.again(ctx, text.Clip(err.Error(), maxError), min(time.Duration(activity.GetInfo(ctx).Attempt)*5*time.Second, maxBackoff))
	case fault.IsSetup(err):
		return result, temporal.NewNonRetryableApplicationError(text.Clip(err.Error(), maxError), SetupError, nil)
	}
	stop(nil)
	return result, w.retry(ctx, err, failures+1)
}

// heartbeat calls the server itself. The SDK's own heartbeats would cancel the work whenever the
// server is away for a moment, as it is while another process takes over the embedded one.
func heartbeat(ctx context.Context, failures int, stop context.CancelCauseFunc) {
	for wait := beat; ; wait = min(wait*5/4, slowestBeat) {
		select {
		case <-ctx.Done():
			return
		case <-activity.GetWorkerStopChannel(ctx):
			stop(errWorkerStopped)
		case <-time.After(wait):
			err := activity.GetClient(ctx).RecordActivityHeartbeat(ctx, activity.GetInfo(ctx).TaskToken, failures)
			if _, gone := errors.AsType[*serviceerror.NotFound](err); gone {
				stop(errWorkerStopped)
			} else if temporal.IsCanceledError(err) {
				stop(err)
			}
		}
	}
}

func (w *work) retry(ctx context.Context, err error, failures int) error {
	message, limit := text.Clip(err.Error(), maxError), maxFailures
	wait := min(time.Second<<(failures-1), maxBackoff)
	if busy, ok := errors.AsType[*model.BusyError](err); ok {
		limit, wait = maxBusy, max(wait, busy.Wait)
	}
	if wait > maxWait {
		return temporal.NewNonRetryableApplicationError(fmt.Sprintf("%s; it asks for a wait of %s", message, wait), machineError, nil)
	} else if failures >= limit {
		return temporal.NewNonRetryableApplicationError(fmt.Sprintf("%s (tried %d times)", message, failures), machineError, nil)
	}
	activity.RecordHeartbeat(ctx, failures)
	return w.again(ctx, message, wait)
}

// again has the activity tried again after a wait.
func (w *work) again(ctx context.Context, message string, wait time.Duration) error {
	if w.task.Run != "" {
		// The step is only a notice, and the store may be what has failed.
		_ = w.ledger.AddStep(ctx, fmt.Sprintf("%s-retry-%d", activity.GetInfo(ctx).ActivityID, activity.GetInfo(ctx).Attempt), runs.Step{
			Trajectory: w.task.Trajectory, Kind: runs.Retry, Ended: time.Now(),
			Summary: fmt.Sprintf("trying again in %s: %s", wait, text.Line(message, maxSummary)),
		})
	}
	return temporal.NewApplicationErrorWithOptions(message, machineError, temporal.ApplicationErrorOptions{NextRetryDelay: wait})
}
