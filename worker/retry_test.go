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
	"github.com/code-researcher/code-researcher/internal/state"
)

// attemptRig runs single attempts at an activity, behind the interceptor.
type attemptRig struct {
	*testsuite.TestActivityEnvironment
	// told lists the runs that were told of a retry.
	told []string
}

func newAttemptRig(t *testing.T, earlierFailures int) *attemptRig {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	r := &attemptRig{TestActivityEnvironment: suite.NewTestActivityEnvironment()}
	retries := &retryInterceptor{
		dir: state.Dir(t.TempDir()),
		announce: func(_ context.Context, task activities.Task, _ string, _ time.Duration) {
			r.told = append(r.told, task.Run)
		},
	}
	r.SetWorkerOptions(sdkworker.Options{Interceptors: []interceptor.WorkerInterceptor{retries}})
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
	for name, test := range map[string]struct {
		earlier int
		err     error

		// A failure with no wait is final.
		wait          time.Duration
		kind, message string
	}{
		"the first failure":          {err: errDown, wait: time.Second, message: "down"},
		"the waits double":           {earlier: 3, err: errDown, wait: 8 * time.Second},
		"the waits have a cap":       {earlier: 6, err: errDown, wait: time.Minute},
		"the last failure":           {earlier: 7, err: errDown, message: "down (tried 8 times)"},
		"a rate limit has more":      {earlier: 8, err: fault.Outage(0, "busy"), wait: time.Minute},
		"a provider names its wait":  {err: fault.Outage(5*time.Minute, "busy"), wait: 5 * time.Minute},
		"a wait of a day is refused": {err: fault.Outage(24*time.Hour, "busy"), message: "a wait of 24h"},
		"a full disk is not counted": {earlier: 7, err: syscall.ENOSPC, wait: 5 * time.Second},
		"only the user can cure it":  {err: fault.Setup("no key"), kind: activities.SetupError, message: "no key"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newAttemptRig(t, test.earlier)
			failure := r.fail(t, func(context.Context, activities.Turn) error { return test.err })

			require.Equal(t, test.wait == 0, failure.NonRetryable())
			require.Equal(t, test.wait, failure.NextRetryDelay())
			require.Equal(t, cmp.Or(test.kind, machineError), failure.Type())
			require.Contains(t, failure.Message(), test.message)
			require.Equal(t, test.wait > 0, slices.Equal(r.told, []string{"run"}))
		})
	}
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
