package workflows

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/eval/score"
)

// evaluationRecord is what the stand-ins of an evaluation saw.
type evaluationRecord struct {
	runs, running, mostRunning int
	failures                   []string
}

// stubEvaluation makes each trial a run that takes an hour, and ends it as scoreRun says.
func stubEvaluation(r *rig, scoreRun func(activities.TrialInput) (activities.TrialEnd, error)) *evaluationRecord {
	record := &evaluationRecord{}
	stub(r, "BeginTrial", func(in activities.TrialInput) (activities.TrialStart, error) {
		task := activities.Task{Run: fmt.Sprint(in.Bug, "-", in.Arm)}
		return activities.TrialStart{Again: in.Pass > 0, Run: &activities.Enrolled{Task: task}}, nil
	})
	stubRepair(r, func(ctx workflow.Context, _ RepairInput) {
		record.runs++
		record.running++
		record.mostRunning = max(record.mostRunning, record.running)
		_ = workflow.Sleep(ctx, time.Hour) // A cancellation only ends it sooner.
		record.running--
	})
	stub(r, "ScoreRun", scoreRun)
	stub(r, "FailTrial", func(in activities.FailTrialInput) (activities.TrialEnd, error) {
		record.failures = append(record.failures, fmt.Sprint(in.Bug, " ", in.Outcome, " ", in.Reason))
		return activities.TrialEnd{Status: score.BadSetup}, nil
	})
	return record
}

func TestEvaluateIsBoundedAndOutlivesABadCase(t *testing.T) {
	r := newRig()
	record := stubEvaluation(r, func(in activities.TrialInput) (activities.TrialEnd, error) {
		if in.Bug == 1 && in.Arm == 0 {
			return activities.TrialEnd{}, setupError("the repository is gone")
		}
		return activities.TrialEnd{Status: score.Resolved}, nil
	})
	r.ExecuteWorkflow(Evaluate, EvaluateInput{Bugs: 7, Arms: 2, Parallel: 3})
	require.NoError(t, r.GetWorkflowError())
	require.Equal(t, 14, record.runs)
	require.Equal(t, 3, record.mostRunning)
	require.Equal(t, []string{"1 bad-setup the repository is gone"}, record.failures)
}

func TestEvaluateStartsAfreshWhenItsHistoryIsLong(t *testing.T) {
	r := newRig()
	record := stubEvaluation(r, func(activities.TrialInput) (activities.TrialEnd, error) {
		return activities.TrialEnd{}, nil
	})
	r.SetContinueAsNewSuggested(true)
	r.ExecuteWorkflow(Evaluate, EvaluateInput{Bugs: 300, Arms: 1, Parallel: 2, Next: 10})
	next, continued := nextInput[EvaluateInput](t, r)
	require.True(t, continued, r.GetWorkflowError())
	require.Equal(t, 12, next.Next)
	require.Equal(t, 2, record.runs)
	require.Zero(t, record.running)
}

func TestEvaluateHaltsWhenTheModelIsGone(t *testing.T) {
	// Every bug stalls but the third, so the count of stalls starts again after it.
	scoreRun := func(in activities.TrialInput) (activities.TrialEnd, error) {
		if in.Bug == 2 {
			return activities.TrialEnd{Status: score.Unresolved}, nil
		}
		return activities.TrialEnd{Status: score.BadSetup, Stalled: "out of credit"}, nil
	}
	r := newRig()
	record := stubEvaluation(r, scoreRun)
	r.ExecuteWorkflow(Evaluate, EvaluateInput{Bugs: 9, Arms: 1, Parallel: 1})
	require.Equal(t, 3+maxStalls, record.runs)
	require.ErrorContains(t, r.GetWorkflowError(), "3 crashes in a row could not be worked on: out of credit")

	r = newRig()
	record = stubEvaluation(r, scoreRun)
	r.ExecuteWorkflow(Evaluate, EvaluateInput{Pass: 1, Bugs: 9, Arms: 1, Parallel: 1})
	require.Equal(t, 9, record.runs, "bugs that are tried again do not halt a later pass")
}
