package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// machineError is the type of the application errors that are not the user's to cure.
	machineError = "machine"
	// Each heartbeat is a write to the server's database, so they slow down as an activity goes on.
	// The time between two is also how long a cancelled activity may keep working.
	firstHeartbeat   = time.Second
	slowestHeartbeat = 4 * time.Second
	// The waits double from one second, so maxFailures rides out two minutes of trouble and maxBusy five.
	maxFailures = 8
	maxBusy     = 10
	maxBackoff  = time.Minute
	// A provider that asks for a longer wait than maxWait is as good as down.
	maxWait = 10 * time.Minute
	// maxError bounds a message, since it goes into the workflow's history.
	maxError = 6000
)

var errWorkerStopped = errors.New("the worker was stopped")

// retryInterceptor gives every activity its heartbeats, recovers its panics, and sorts its failures by who must act.
//
// It counts failures in the heartbeat's details, and not with Temporal's retry policy. An attempt that was
// lost because its process stopped, or because the disk was full, must not count as a failure.
type retryInterceptor struct {
	interceptor.WorkerInterceptorBase
	dir state.Dir
	// announce tells the user of a run that one of its activities will be tried again.
	announce func(ctx context.Context, task activities.Task, message string, wait time.Duration)
}

func (r *retryInterceptor) InterceptActivity(
	_ context.Context, next interceptor.ActivityInboundInterceptor,
) interceptor.ActivityInboundInterceptor {
	a := &attempt{settings: r}
	a.Next = next
	return a
}

// attempt is one try at one activity.
type attempt struct {
	interceptor.ActivityInboundInterceptorBase
	settings *retryInterceptor
	// task is empty for work that is no single run's.
	task activities.Task
	// failures counts the earlier attempts that failed.
	failures int
}

// ExecuteActivity has the signature that the SDK gives it.
func (a *attempt) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	for _, argument := range in.Args {
		if owned, ok := argument.(interface{ Owner() activities.Task }); ok {
			a.task = owned.Owner()
		}
	}
	if activity.HasHeartbeatDetails(ctx) {
		if err := activity.GetHeartbeatDetails(ctx, &a.failures); err != nil {
			return nil, err
		}
	}
	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go heartbeat(working, a.failures, stop)

	result, err := a.callSafely(working, in)
	if err == nil {
		return result, nil
	}
	diskFull := state.IsDiskFull(err, string(a.settings.dir))
	if diskFull {
		a.waitForDiskSpace(working)
	}
	cause := context.Cause(working)
	stop(nil)
	return nil, a.classify(ctx, err, cause, diskFull)
}

// callSafely turns a panic into an ordinary failure, so that it is counted like one.
func (a *attempt) callSafely(ctx context.Context, in *interceptor.ExecuteActivityInput) (_ any, err error) {
	defer func() {
		if value := recover(); value != nil {
			activity.GetLogger(ctx).Error("an activity panicked", "panic", value, "stack", string(debug.Stack()))
			err = fmt.Errorf("%s hit a bug in code-researcher: %v; please report it, with the stack from %s",
				activity.GetInfo(ctx).ActivityType.Name, value, a.settings.dir.Log())
		}
	}()
	return a.Next.ExecuteActivity(ctx, in)
}

func (a *attempt) waitForDiskSpace(ctx context.Context) {
	for ctx.Err() == nil && state.CheckDisk(string(a.settings.dir)) != nil {
		time.Sleep(time.Second)
	}
}

// classify returns the error that tells Temporal what to do about a failure.
// cause is why the activity's context ended, if it did.
func (a *attempt) classify(ctx context.Context, err, cause error, diskFull bool) error {
	message := text.Clip(err.Error(), maxError)
	switch {
	case temporal.IsCanceledError(cause):
		return cause
	case errors.Is(cause, errWorkerStopped):
		return retryAfter(time.Second/2, errWorkerStopped.Error())
	case diskFull:
		wait := min(time.Duration(activity.GetInfo(ctx).Attempt)*5*time.Second, maxBackoff)
		a.settings.announce(ctx, a.task, message, wait)
		return retryAfter(wait, message)
	case fault.IsSetup(err):
		return temporal.NewNonRetryableApplicationError(message, activities.SetupError, nil)
	}
	return a.countFailure(ctx, err, message)
}

// countFailure has the activity tried again after a back-off, unless it has failed too often.
func (a *attempt) countFailure(ctx context.Context, err error, message string) error {
	failures := a.failures + 1
	limit := maxFailures
	wait := min(time.Second<<(failures-1), maxBackoff)
	if asked, ok := fault.AsOutage(err); ok {
		limit = maxBusy
		wait = max(wait, asked)
	}
	if wait > maxWait {
		return giveUp(fmt.Sprintf("%s; it asks for a wait of %s", message, wait))
	}
	if failures >= limit {
		return giveUp(fmt.Sprintf("%s (tried %d times)", message, failures))
	}
	activity.RecordHeartbeat(ctx, failures)
	a.settings.announce(ctx, a.task, message, wait)
	return retryAfter(wait, message)
}

func retryAfter(wait time.Duration, message string) error {
	options := temporal.ApplicationErrorOptions{NextRetryDelay: wait}
	return temporal.NewApplicationErrorWithOptions(message, machineError, options)
}

func giveUp(message string) error {
	return temporal.NewNonRetryableApplicationError(message, machineError, nil)
}

// heartbeat calls the server itself. The SDK's own heartbeats would cancel the work whenever the
// server is away for a moment, as it is while another process takes over the embedded one.
func heartbeat(ctx context.Context, failures int, stop context.CancelCauseFunc) {
	for wait := firstHeartbeat; ; wait = min(wait*5/4, slowestHeartbeat) {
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
