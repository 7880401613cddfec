package workflows

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/runs"
)

var (
	errBadKey  = setupError("the key is wrong")
	errMachine = temporal.NewNonRetryableApplicationError("the disk is broken", "machine", nil)
)

func setupError(message string) error {
	return temporal.NewNonRetryableApplicationError(message, activities.SetupError, nil)
}

var silentLogger = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

// rig runs a workflow with stand-ins for its activities and its children, on a clock that skips.
type rig struct {
	*testsuite.TestWorkflowEnvironment

	// mu lets only one activity run at a time, so that the stand-ins may share variables.
	mu            sync.Mutex
	activityNames []string
}

func newRig() *rig {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(silentLogger)
	r := &rig{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment()}
	r.SetTestTimeout(time.Minute)
	// On a busy machine the default of one second mistakes a slow workflow for a deadlocked one.
	r.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute})
	r.RegisterActivityWithOptions(func(activities.CheckInput) (bool, error) { return true, nil },
		activity.RegisterOptions{Name: "CheckModels"})
	r.RegisterActivityWithOptions(func(activities.Night) (int, error) { return 0, nil },
		activity.RegisterOptions{Name: "FollowPatches"})
	return r
}

// stub stands in for the activity of a name, and notes each call. A later stub replaces an earlier one.
func stub[In, Out any](r *rig, name string, body func(In) (Out, error)) {
	r.RegisterActivityWithOptions(func(in In) (Out, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.activityNames = append(r.activityNames, name)
		return body(in)
	}, activity.RegisterOptions{Name: name, DisableAlreadyRegisteredCheck: true})
}

// answer makes an activity always give one result.
func answer[Out any](r *rig, name string, result Out) {
	stub(r, name, func(struct{}) (Out, error) { return result, nil })
}

// fail makes an activity always fail.
func fail(r *rig, name string, err error) {
	stub(r, name, func(struct{}) (struct{}, error) { return struct{}{}, err })
}

// stubChild stands in for the child workflow of a name.
func stubChild[In, Out any](r *rig, name string, body func(workflow.Context, In) (Out, error)) {
	r.RegisterWorkflowWithOptions(body, workflow.RegisterOptions{Name: name})
}

// stubRepair stands in for each run. The run always fails, since neither an evaluation nor a night may mind that.
func stubRepair(r *rig, body func(workflow.Context, RepairInput)) {
	stubChild(r, "Repair", func(ctx workflow.Context, in RepairInput) (activities.Conclusion, error) {
		body(ctx, in)
		return activities.Conclusion{}, errors.New("the run failed")
	})
}

// nextInput returns the input with which the workflow continued as new, if it did.
func nextInput[In any](t *testing.T, r *rig) (in In, continued bool) {
	t.Helper()
	continuation, continued := errors.AsType[*workflow.ContinueAsNewError](r.GetWorkflowError())
	if continued {
		require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(continuation.Input, &in))
	}
	return in, continued
}

// calls names the activities that were called, in order.
func (r *rig) calls() string { return strings.Join(r.activityNames, " ") }

// count returns how often the activity of a name was called.
func (r *rig) count(name string) int {
	return len(slices.DeleteFunc(slices.Clone(r.activityNames), func(other string) bool { return other != name }))
}

// trajectoryResult returns the result of a trajectory that did not break. One with no patch must have failed.
func (r *rig) trajectoryResult(t *testing.T) (result TrajectoryResult) {
	t.Helper()
	if failure, ok := errors.AsType[*temporal.ApplicationError](r.GetWorkflowError()); ok {
		require.Equal(t, noPatchError, failure.Type(), failure)
		require.NoError(t, failure.Details(&result))
		require.NotContains(t, []runs.Ending{runs.PatchAccepted, runs.PatchUnproved}, result.Ending)
		return result
	}
	require.NoError(t, r.GetWorkflowResult(&result))
	require.Contains(t, []runs.Ending{runs.PatchAccepted, runs.PatchUnproved}, result.Ending)
	return result
}
