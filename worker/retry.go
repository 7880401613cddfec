package worker

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/temporal"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// machineError is the type of the application errors that are not the user's to cure.
	machineError = "machine"
	// The waits double from one second, so maxFailures rides out two minutes of trouble.
	maxFailures = 8
	maxBackoff  = time.Minute
	// An address that has never answered is more likely wrong than down. It gets half a minute if nothing listens
	// there, and some seconds if the server knows no such path.
	maxUnreachable = 6
	maxUnknownPath = 4
	// maxLost ends a loop of processes that die at the same activity.
	maxLost = 100
	// maxError bounds a message, since it goes into the workflow's history.
	maxError = 6000
)

// retryInterceptor gives every activity its heartbeats, recovers its panics, and sorts its failures by who must act.
//
// It counts failures in the heartbeat's details, and not with Temporal's retry policy. An attempt that was
// lost because its process stopped, or because the disk was full, must not count as a failure.
type retryInterceptor struct {
	interceptor.WorkerInterceptorBase
	dir     state.Dir
	started time.Time
	// announce tells the user of a run that one of its activities will be tried again.
	announce func(ctx context.Context, task activities.Task, message string, wait time.Duration)
	// showWait tells them of the outage that it waits for, or of its end. changed is false for a further try.
	showWait func(ctx context.Context, task activities.Task, wait runs.Wait, changed bool)
}

func (r *retryInterceptor) InterceptActivity(
	_ context.Context, next interceptor.ActivityInboundInterceptor,
) interceptor.ActivityInboundInterceptor {
	a := &attempt{settings: r, began: time.Now()}
	a.Next = next
	return a
}

// attempt is one try at one activity.
type attempt struct {
	interceptor.ActivityInboundInterceptorBase
	settings *retryInterceptor
	// task is empty for work that is no single run's.
	task  activities.Task
	began time.Time
	counts
}

// ExecuteActivity has the signature that the SDK gives it.
func (a *attempt) ExecuteActivity(ctx context.Context, in *interceptor.ExecuteActivityInput) (any, error) {
	for _, argument := range in.Args {
		if owned, ok := argument.(interface{ Owner() activities.Task }); ok {
			a.task = owned.Owner()
		}
	}
	var err error
	if a.counts, err = readCounts(ctx); err != nil {
		return nil, err
	}
	if a.isEarly() {
		return nil, a.keepWaiting(ctx)
	}
	info := activity.GetInfo(ctx)
	if lost := int(info.Attempt) - 1 - a.failures - a.outage.Attempts; lost >= maxLost {
		return nil, a.giveUp(fmt.Errorf("%s was cut off %d times", info.ActivityType.Name, lost), "")
	}
	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go heartbeat(working, a.counts, stop)

	result, err := a.callSafely(working, in)
	if err == nil {
		a.endOutage(ctx)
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
	asked, isOutage := fault.AsOutage(err)
	switch {
	case temporal.IsCanceledError(cause):
		return cause
	case errors.Is(cause, errWorkerStopped):
		return retryAfter(time.Second/2, errWorkerStopped.Error())
	case diskFull:
		wait := min(time.Duration(activity.GetInfo(ctx).Attempt)*5*time.Second, maxBackoff)
		a.settings.announce(ctx, a.task, message, wait)
		return retryAfter(wait, message)
	case isOutage:
		return a.waitOut(ctx, message, asked)
	}
	a.endOutage(ctx)
	return a.countFailure(ctx, err, message)
}

// countFailure has the activity tried again after a back-off, unless it has failed too often.
func (a *attempt) countFailure(ctx context.Context, err error, message string) error {
	a.failures++
	limit := allowedFailures(err)
	if limit == 1 {
		return a.giveUp(err, "")
	}
	if a.failures >= limit {
		return a.giveUp(err, fmt.Sprintf(" (tried %d times)", a.failures))
	}
	wait := waitAfter(a.failures)
	a.save(ctx)
	a.settings.announce(ctx, a.task, message, wait)
	return retryAfter(wait, message)
}

func allowedFailures(err error) int {
	switch {
	case errors.Is(err, model.ErrUnreachable):
		return maxUnreachable
	case errors.Is(err, model.ErrUnknownPath):
		return maxUnknownPath
	case fault.IsSetup(err):
		return 1
	}
	return maxFailures
}

// waitAfter returns the back-off after so many tries.
func waitAfter(tries int) time.Duration {
	const maxDoublings = 10
	return min(time.Second<<min(tries-1, maxDoublings), maxBackoff)
}

func retryAfter(wait time.Duration, message string) error {
	options := temporal.ApplicationErrorOptions{NextRetryDelay: wait}
	return temporal.NewApplicationErrorWithOptions(message, machineError, options)
}

// giveUp leaves a failure to the workflow, and says who must act and whether the run can go on afterwards.
func (a *attempt) giveUp(err error, remark string) error {
	kind := machineError
	if fault.IsSetup(err) {
		kind = activities.SetupError
	}
	message := text.Clip(err.Error(), maxError) + remark
	if fault.IsPause(err) {
		return temporal.NewNonRetryableApplicationError(message, kind, nil, runs.Pause{At: a.began})
	}
	return temporal.NewNonRetryableApplicationError(message, kind, nil)
}
