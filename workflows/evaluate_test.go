package workflows

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/eval/score"
)

// evaluationRig runs Evaluate with stand-ins for its runs and activities, on a clock that skips.
type evaluationRig struct {
	*testsuite.TestWorkflowEnvironment
	running, mostRunning, runs int

	mu     sync.Mutex
	failed []string
}

func newEvaluationRig(scoreRun func(activities.TrialInput) (activities.TrialEnd, error)) *evaluationRig {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	r := &evaluationRig{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment()}
	r.SetTestTimeout(time.Minute)
	r.RegisterWorkflowWithOptions(func(ctx workflow.Context, _ RepairInput) error {
		r.running, r.runs = r.running+1, r.runs+1
		r.mostRunning = max(r.mostRunning, r.running)
		defer func() { r.running-- }()
		return errors.Join(workflow.Sleep(ctx, time.Hour), errors.New("a run's failure is in its result"))
	}, workflow.RegisterOptions{Name: "Repair"})
	r.RegisterActivityWithOptions(func(_ context.Context, in activities.TrialInput) (activities.TrialStart, error) {
		return activities.TrialStart{Again: in.Pass > 0, Run: &activities.Enrolled{Task: activities.Task{Run: fmt.Sprint(in.Bug, "-", in.Arm)}}}, nil
	}, activity.RegisterOptions{Name: "BeginTrial"})
	r.RegisterActivityWithOptions(scoreRun, activity.RegisterOptions{Name: "ScoreRun"})
	r.RegisterActivityWithOptions(func(_ context.Context, in activities.FailTrialInput) (activities.TrialEnd, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.failed = append(r.failed, fmt.Sprint(in.Bug, " ", in.Outcome, " ", in.Reason))
		return activities.TrialEnd{Status: score.BadSetup}, nil
	}, activity.RegisterOptions{Name: "FailTrial"})
	return r
}

func TestEvaluateIsBoundedAndOutlivesABadCase(t *testing.T) {
	r := newEvaluationRig(func(in activities.TrialInput) (activities.TrialEnd, error) {
		if in.Bug == 1 && in.Arm == 0 {
			return activities.TrialEnd{}, temporal.NewNonRetryableApplicationError("the repository is gone", activities.SetupError, nil)
		}
		return activities.TrialEnd{Status: score.Resolved}, nil
	})
	r.ExecuteWorkflow(Evaluate, EvaluateInput{Bugs: 7, Arms: 2, Parallel: 3})
	require.NoError(t, r.GetWorkflowError())
	require.Equal(t, []int{14, 3}, []int{r.runs, r.mostRunning})
	require.Equal(t, []string{"1 bad-setup the repository is gone"}, r.failed)
}

func TestEvaluateStartsAfreshWhenItsHistoryIsLong(t *testing.T) {
	r := newEvaluationRig(func(activities.TrialInput) (activities.TrialEnd, error) { return activities.TrialEnd{}, nil })
	r.SetContinueAsNewSuggested(true)
	r.ExecuteWorkflow(Evaluate, EvaluateInput{Bugs: 300, Arms: 1, Parallel: 2, Next: 10})
	afresh, ok := errors.AsType[*workflow.ContinueAsNewError](r.GetWorkflowError())
	require.True(t, ok, r.GetWorkflowError())
	var next EvaluateInput
	require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(afresh.Input, &next))
	require.Equal(t, []int{12, 2, 0}, []int{next.Next, r.runs, r.running})
}

func TestEvaluateHaltsWhenTheModelIsGone(t *testing.T) {
	for pass, runs := range []int{2 + 1 + maxStalls, 9} {
		r := newEvaluationRig(func(in activities.TrialInput) (activities.TrialEnd, error) {
			if in.Bug == 2 {
				return activities.TrialEnd{Status: score.Unresolved}, nil
			}
			return activities.TrialEnd{Status: score.BadSetup, Stalled: "out of credit"}, nil
		})
		r.ExecuteWorkflow(Evaluate, EvaluateInput{Pass: pass, Bugs: 9, Arms: 1, Parallel: 1})
		if require.Equal(t, runs, r.runs); pass == 0 {
			require.ErrorContains(t, r.GetWorkflowError(), "3 crashes in a row could not be worked on: out of credit")
		}
	}
}
