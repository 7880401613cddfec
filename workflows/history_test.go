package workflows

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/bisect"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// historyRig runs a Repair whose bisection takes 90 minutes, and whose trajectories take an hour each.
type historyRig struct {
	*rig
	end activities.ConcludeInput
	// heard holds what each trajectory knew of the cause when it ended.
	heard []store.Ref
}

func newHistoryRig(found bisect.Result, failure error) *historyRig {
	r := &historyRig{rig: newRig()}
	answer(r.rig, "Build", activities.Spent{})
	answer(r.rig, "Reproduce", runs.Baseline{Runs: 3, Crashes: 3})
	answer(r.rig, "Brief", activities.BriefResult{})
	answer(r.rig, "RecordBisection", store.Ref("words"))
	stub(r.rig, "Conclude", func(in activities.ConcludeInput) (activities.Conclusion, error) {
		r.end = in
		return activities.Conclusion{Outcome: runs.OutcomeAccepted}, nil
	})
	stubChild(r.rig, "Bisect", func(ctx workflow.Context, _ BisectInput) (bisect.Result, error) {
		if err := workflow.Sleep(ctx, 90*time.Minute); err != nil {
			return bisect.Result{}, err
		}
		return found, failure
	})
	r.stubTrajectories(attempt{hours: 1})
	return r
}

func (r *historyRig) stubTrajectories(each attempt) {
	stand := func(ctx workflow.Context, in TrajectoryInput) (TrajectoryResult, error) {
		result, err := each.run(ctx)
		r.heard = append(r.heard, newTrajectory(in).newsOfCause(ctx))
		return result, err
	}
	options := workflow.RegisterOptions{Name: "Trajectory", DisableAlreadyRegisteredCheck: true}
	r.RegisterWorkflowWithOptions(stand, options)
}

func (r *historyRig) repair(history activities.History) {
	in := repairInput()
	in.History = history
	r.ExecuteWorkflow(Repair, in)
}

var culprit = bisect.Result{Outcome: bisect.Found, Commit: "c0ffee", Certainty: bisect.Proved}

func TestTheCauseReachesTheTrajectoryUnderWayAndThoseThatFollow(t *testing.T) {
	r := newHistoryRig(culprit, nil)
	r.repair(activities.History{SeeksCause: true})
	require.Equal(t, []store.Ref{"", "words", "words"}, r.heard)
}

func TestARunWaitsForItsBisectionUnlessItHasBroken(t *testing.T) {
	r := newHistoryRig(culprit, nil)
	r.stubTrajectories(attempt{convincing: true})
	r.repair(activities.History{SeeksCause: true})
	require.True(t, r.end.Bisection.Proved)

	r = newHistoryRig(culprit, nil)
	r.stubTrajectories(attempt{err: errBadKey})
	r.repair(activities.History{SeeksCause: true})
	require.Equal(t, runs.OutcomeBadSetup, r.end.Outcome)
	require.Nil(t, r.end.Bisection)
}

func TestABisectionThatFailsCostsNoPatch(t *testing.T) {
	r := newHistoryRig(bisect.Result{}, errMachine)
	r.repair(activities.History{SeeksCause: true})
	require.Empty(t, r.end.Outcome)
	require.Contains(t, r.end.Bisection.Summary, "the disk is broken")
}

func TestACrashIsAlreadyFixedOnlyIfABisectionSawItEnd(t *testing.T) {
	for found, outcome := range map[bisect.Outcome]runs.Outcome{
		bisect.Found:         runs.OutcomeAlreadyFixed,
		bisect.Range:         runs.OutcomeAlreadyFixed,
		bisect.NotReproduced: runs.OutcomeNotReproduced,
		bisect.NeverCrashed:  runs.OutcomeNotReproduced,
		bisect.NotFixed:      runs.OutcomeNotReproduced,
		bisect.Untestable:    runs.OutcomeNotReproduced,
	} {
		result := bisect.Result{Outcome: found}
		if found == bisect.Found {
			result = culprit
		}
		r := newHistoryRig(result, nil)
		answer(r.rig, "Reproduce", runs.Baseline{Runs: 3})
		fail(r.rig, "Backport", errMachine)
		r.repair(activities.History{Commit: "tip", From: "older"})
		require.Equal(t, outcome, r.end.Outcome, found)
		require.Equal(t, found == bisect.Found, r.end.Backport != nil, found)
		require.Empty(t, r.heard)
	}
}
