package workflows

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/runs"
)

var errNoCredit = noCredit(time.Time{})

// noCredit is the failure of an attempt that began at a time, by its worker's clock.
func noCredit(began time.Time) error {
	const reason = "there is no credit"
	return temporal.NewNonRetryableApplicationError(reason, activities.SetupError, nil, runs.Pause{At: began})
}

// pauseRig runs the real workflows of a night, on activities whose account may run out of credit.
type pauseRig struct {
	*rig
	// broke makes every patch fail to be written.
	broke bool
	// pauses lists what was recorded, as "night: REASON" or "RUN: REASON".
	pauses   []string
	outcomes map[string]runs.Outcome
	refused  int
	ending   backlog.Ending
}

func newPauseRig() *pauseRig {
	r := &pauseRig{rig: newTrajectoryRig(), broke: true, outcomes: map[string]runs.Outcome{}}
	r.RegisterWorkflow(Repair)
	r.RegisterWorkflow(Trajectory)
	answer(r.rig, "Build", activities.Spent{})
	answer(r.rig, "Reproduce", runs.Baseline{Runs: 3, Crashes: 3})
	answer(r.rig, "Brief", activities.BriefResult{})
	stub(r.rig, "Synthesise", func(activities.SynthesiseInput) (activities.SynthesiseResult, error) {
		if r.broke {
			r.refused++
			return activities.SynthesiseResult{}, errNoCredit
		}
		return activities.SynthesiseResult{Diff: "a diff", Spent: oneCall}, nil
	})
	stub(r.rig, "Conclude", func(in activities.ConcludeInput) (activities.Conclusion, error) {
		r.outcomes[in.Run] = in.Outcome
		return activities.Conclusion{Outcome: runs.OutcomeAccepted}, nil
	})
	stub(r.rig, "PauseRun", func(in activities.PauseInput[activities.ConcludeInput]) (struct{}, error) {
		r.pauses = append(r.pauses, in.Work.Run+": "+in.Pause.Reason)
		return struct{}{}, nil
	})

	answer(r.rig, "SurveyNight", false)
	answer(r.rig, "RankNight", 3)
	stub(r.rig, "StartCrash", func(in activities.CrashInput) (activities.CrashResult, error) {
		run := activities.Enrolled{Settings: repairInput().Settings, Builds: true, Reproduces: true}
		run.Run = fmt.Sprint("run-", in.Place)
		return activities.CrashResult{Run: &run}, nil
	})
	answer(r.rig, "SettleCrash", activities.CrashResult{})
	stub(r.rig, "PauseNight", func(in activities.PauseInput[activities.CloseInput]) (struct{}, error) {
		r.pauses = append(r.pauses, "night: "+in.Pause.Reason)
		return struct{}{}, nil
	})
	stub(r.rig, "CloseNight", func(in activities.CloseInput) (string, error) {
		r.ending = in.Ending
		return "", nil
	})
	return r
}

// resumeAfter resumes the workflow at a time, with credit or without.
func (r *pauseRig) resumeAfter(delay time.Duration, cured bool) {
	r.RegisterDelayedCallback(func() {
		r.broke = !cured
		r.SignalWorkflow(ResumeSignal, runs.Pause{At: r.Now()})
	}, delay)
}

func TestARunPausesUntilItsFaultIsCured(t *testing.T) {
	r := newPauseRig()
	r.resumeAfter(time.Hour, false)
	r.resumeAfter(2*time.Hour, true)
	r.ExecuteWorkflow(Repair, repairInput())

	require.NoError(t, r.GetWorkflowError())
	require.Equal(t, []string{"run: there is no credit", "run: ", "run: there is no credit", "run: "}, r.pauses)
	require.Equal(t, 2, r.refused, "a refused call is made again only by a resume")
	require.Equal(t, 2, r.count("Analyse"))
	require.Equal(t, map[string]runs.Outcome{"run": ""}, r.outcomes)
}

func TestOneResumeLiftsThePauseOfEveryTrajectory(t *testing.T) {
	r := newPauseRig()
	r.resumeAfter(time.Hour, true)
	in := repairInput()
	in.Settings.All = true
	r.ExecuteWorkflow(Repair, in)

	require.NoError(t, r.GetWorkflowError())
	require.Equal(t, []string{"run: there is no credit", "run: "}, r.pauses)
	require.Equal(t, 3, r.count("Judge"))
}

func TestAPauseThatTheStoreRefusedIsRecordedLater(t *testing.T) {
	r := newPauseRig()
	storeWorks := false
	stub(r.rig, "PauseRun", func(in activities.PauseInput[activities.ConcludeInput]) (struct{}, error) {
		if !storeWorks {
			return struct{}{}, errBadKey
		}
		r.pauses = append(r.pauses, in.Pause.Reason)
		return struct{}{}, nil
	})
	r.RegisterDelayedCallback(func() { storeWorks = true }, time.Hour)
	r.resumeAfter(5*time.Hour, true)
	r.ExecuteWorkflow(Repair, repairInput())
	require.Equal(t, []string{"there is no credit", ""}, r.pauses)
}

func TestAPausedRunCanBeCancelled(t *testing.T) {
	r := newPauseRig()
	r.RegisterDelayedCallback(r.CancelWorkflow, time.Hour)
	r.ExecuteWorkflow(Repair, repairInput())
	require.Equal(t, map[string]runs.Outcome{"run": runs.OutcomeCancelled}, r.outcomes)
	require.Equal(t, 1, r.refused)
}

// A worker may stop between a failure and the pause that it calls for, and the cure may come in that gap.
func TestAFailureFromBeforeAResumePausesNothing(t *testing.T) {
	r := newPauseRig()
	r.broke = false
	r.OnActivity("Brief", mock.Anything).Return(activities.BriefResult{}, errNoCredit).After(2 * time.Hour).Once()
	r.OnActivity("Brief", mock.Anything).Return(activities.BriefResult{}, nil)
	r.resumeAfter(time.Hour, true)
	r.ExecuteWorkflow(Repair, repairInput())

	require.NoError(t, r.GetWorkflowError())
	require.Empty(t, r.pauses)
	require.Equal(t, map[string]runs.Outcome{"run": ""}, r.outcomes)
}

// An activity that was interrupted is older than the resume, but its next attempt is not.
func TestAFailureAfterAResumeIsNotRepeated(t *testing.T) {
	r := newPauseRig()
	refusal := noCredit(r.Now().Add(90 * time.Minute))
	r.OnActivity("Brief", mock.Anything).Return(activities.BriefResult{}, refusal).After(2 * time.Hour).Once()
	r.resumeAfter(time.Hour, true)
	r.RegisterDelayedCallback(r.CancelWorkflow, 3*time.Hour)
	r.ExecuteWorkflow(Repair, repairInput())

	require.Equal(t, []string{"run: there is no credit"}, r.pauses)
	require.Equal(t, map[string]runs.Outcome{"run": runs.OutcomeCancelled}, r.outcomes)
}

func TestANightPausesAsAWholeAndThePauseTakesNoneOfItsTime(t *testing.T) {
	r := newPauseRig()
	var startedWhilePaused int
	r.RegisterDelayedCallback(func() { startedWhilePaused = r.count("StartCrash") }, 19*time.Hour)
	r.resumeAfter(20*time.Hour, true)
	r.ExecuteWorkflow(Nightly, NightInput{Limits: backlog.Limits{Time: time.Hour, Parallel: 2}})

	require.NoError(t, r.GetWorkflowError())
	require.Equal(t, backlog.Done, r.ending)
	require.Equal(t, 2, startedWhilePaused)
	require.Equal(t, map[string]runs.Outcome{"run-0": "", "run-1": "", "run-2": ""}, r.outcomes)
	require.ElementsMatch(t, []string{
		"night: there is no credit", "run-0: there is no credit", "run-1: there is no credit",
		"night: ", "run-0: ", "run-1: ",
	}, r.pauses)
}

func TestAModelThatIsNotListedIsTriedOnlyBesideALongBuild(t *testing.T) {
	for took, want := range map[time.Duration][]bool{time.Second: {false}, time.Hour: {false, true}} {
		r := newPauseRig()
		r.broke = false
		var thorough []bool
		stub(r.rig, "CheckModels", func(in activities.CheckInput) (bool, error) {
			thorough = append(thorough, in.Thorough)
			return false, nil
		})
		r.OnActivity("Build", mock.Anything).Return(activities.Spent{}, nil).After(took)
		r.ExecuteWorkflow(Repair, repairInput())
		require.NoError(t, r.GetWorkflowError())
		require.Equal(t, want, thorough)
	}
}
