package worker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	sdkworker "go.temporal.io/sdk/worker"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
)

// attemptRig runs single attempts at an activity, behind the interceptor.
type attemptRig struct {
	*testsuite.TestActivityEnvironment
	// told lists the runs that were told of a retry.
	told []string
	// shown lists the waits that were shown.
	shown   []runs.Wait
	retries *retryInterceptor
}

func newAttemptRig(t *testing.T, earlierFailures int) *attemptRig {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	r := &attemptRig{TestActivityEnvironment: suite.NewTestActivityEnvironment()}
	r.retries = &retryInterceptor{
		dir:     state.Dir(t.TempDir()),
		started: time.Now(),
		showWait: func(_ context.Context, _ activities.Task, wait runs.Wait, _ bool) {
			r.shown = append(r.shown, wait)
		},
		announce: func(_ context.Context, task activities.Task, _ string, _ time.Duration) {
			r.told = append(r.told, task.Run)
		},
	}
	r.SetWorkerOptions(sdkworker.Options{Interceptors: []interceptor.WorkerInterceptor{r.retries}})
	r.SetHeartbeatDetails(earlierFailures)
	return r
}

func (r *attemptRig) fail(t *testing.T, body func(context.Context, activities.Turn) error) *temporal.ApplicationError {
	t.Helper()
	r.RegisterActivityWithOptions(body, activity.RegisterOptions{Name: "Analyse"})
	_, err := r.ExecuteActivity("Analyse", activities.Turn{Task: activities.Task{Run: "run"}})
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	require.True(t, ok, err)
	return failure
}

func TestFailuresAreSortedByWhoMustAct(t *testing.T) {
	errDown := errors.New("down")
	errNoPath := fault.Pause(fault.Setup("%w", model.ErrUnknownPath))
	for name, test := range map[string]struct {
		earlier int
		err     error

		// A failure with no wait is final.
		wait          time.Duration
		kind, message string
		pauses        bool
	}{
		"the first failure":          {err: errDown, wait: time.Second, message: "down"},
		"the waits double":           {earlier: 3, err: errDown, wait: 8 * time.Second},
		"the waits have a cap":       {earlier: 6, err: errDown, wait: time.Minute},
		"the last failure":           {earlier: 7, err: errDown, message: "down (tried 8 times)"},
		"an outage is not counted":   {earlier: 7, err: fault.Outage(0, "busy"), wait: time.Second, message: "busy"},
		"a full disk is not counted": {earlier: 7, err: syscall.ENOSPC, wait: 5 * time.Second},
		"only the user can cure it":  {err: fault.Setup("no key"), kind: activities.SetupError, message: "no key"},
		"a cure lets the run go on": {
			err: fault.Pause(fault.Setup("no credit")), kind: activities.SetupError, message: "no credit", pauses: true,
		},
		"a model that keeps failing pauses the run": {earlier: 7, err: fault.Pause(errDown), pauses: true},
		"one unknown path is tried again":           {err: errNoPath, wait: time.Second},
		"an unknown path is soon the user's": {
			earlier: 3, err: errNoPath, kind: activities.SetupError, pauses: true,
		},
		"an address in doubt is not waited for": {
			earlier: 5, err: fault.Pause(fault.NoOutage(fault.Outage(0, "%w", model.ErrUnreachable))), pauses: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newAttemptRig(t, test.earlier)
			failure := r.fail(t, func(context.Context, activities.Turn) error { return test.err })

			require.Equal(t, test.wait == 0, failure.NonRetryable())
			require.Equal(t, test.wait, failure.NextRetryDelay().Round(time.Second))
			require.Equal(t, test.pauses, failure.HasDetails())
			require.Equal(t, cmp.Or(test.kind, machineError), failure.Type())
			require.Contains(t, failure.Message(), test.message)
			require.Equal(t, test.wait > 0, slices.Equal(r.told, []string{"run"}))
		})
	}
}

func TestAnOutageIsWaitedOutWithACappedBackOff(t *testing.T) {
	r := newAttemptRig(t, 0)
	a := &attempt{settings: r.retries}
	var waits []time.Duration
	var failure *temporal.ApplicationError
	meet := func(ctx context.Context, asked time.Duration) {
		failure, _ = errors.AsType[*temporal.ApplicationError](a.classify(ctx, fault.Outage(asked, "busy"), nil, false))
		waits = append(waits, a.outage.Next.Sub(a.outage.Last))
	}
	r.RegisterActivityWithOptions(func(ctx context.Context) error {
		for range 1000 {
			meet(ctx, 0)
		}
		meet(ctx, 5*time.Minute)
		meet(ctx, 24*time.Hour)
		return nil
	}, activity.RegisterOptions{Name: "Analyse"})
	_, err := r.ExecuteActivity("Analyse")
	require.NoError(t, err)

	require.Equal(t, []time.Duration{time.Second, 2 * time.Second, 4 * time.Second}, waits[:3])
	require.Equal(t, []time.Duration{time.Minute, 5 * time.Minute, time.Hour}, waits[999:])
	require.False(t, failure.NonRetryable())
	require.Equal(t, maxDelay, failure.NextRetryDelay())
	require.Equal(t, r.shown[0].Since, r.shown[1001].Since)
	require.True(t, a.isEarly())
	r.retries.started = time.Now().Add(time.Second)
	require.False(t, a.isEarly(), "a worker that has been started since tries at once")
}

func TestAPanicIsCountedLikeAnyFailure(t *testing.T) {
	failure := newAttemptRig(t, maxFailures-1).fail(t, func(context.Context, activities.Turn) error { panic("oops") })
	require.True(t, failure.NonRetryable())
	require.Contains(t, failure.Message(), "Analyse hit a bug in code-researcher: oops")
}

func TestAStoppedWorkerHandsItsWorkBackUncounted(t *testing.T) {
	r := newAttemptRig(t, maxFailures-1)
	stopped := make(chan struct{})
	r.SetWorkerStopChannel(stopped)
	failure := r.fail(t, func(ctx context.Context, _ activities.Turn) error {
		close(stopped)
		<-ctx.Done()
		return ctx.Err()
	})
	require.False(t, failure.NonRetryable())
	require.Equal(t, errWorkerStopped.Error(), failure.Message())
}
