package workflows

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/runs"
)

func repairInput() RepairInput {
	in := RepairInput{Task: activities.Task{Run: "run"}, Settings: config.Defaults(), Builds: true, Reproduces: true}
	in.Settings.Trajectories = 3
	return in
}

// attempt says how long a stand-in trajectory works, and how it ends.
type attempt struct {
	hours      time.Duration
	convincing bool
	replayed   bool
	err        error
}

func (a attempt) run(ctx workflow.Context) (TrajectoryResult, error) {
	if err := workflow.Sleep(ctx, a.hours*time.Hour); err != nil {
		return TrajectoryResult{}, err
	}
	result := TrajectoryResult{Convincing: a.convincing, Replayed: a.replayed}
	result.Ending = runs.PatchRejected
	if a.convincing {
		result.Ending = runs.PatchAccepted
	}
	return result, a.err
}

func TestRepair(t *testing.T) {
	const whole = "Build Reproduce Brief Conclude"
	slow := attempt{hours: 5}
	for name, test := range map[string]struct {
		change   func(*rig, *RepairInput)
		attempts [3]attempt

		calls, endings string
		outcome        runs.Outcome
		fails          bool
	}{
		"a convincing first patch starts no other trajectory": {
			attempts: [3]attempt{{hours: 1, convincing: true}},
			calls:    whole, endings: "1:accepted",
		},
		"a failure starts one more trajectory": {
			attempts: [3]attempt{slow, {hours: 2, convincing: true}, {hours: 1, convincing: true}},
			calls:    whole, endings: "1:rejected 2:accepted",
		},
		"the paper profile starts all at once, and a convincing patch stops the rest": {
			change:   func(_ *rig, in *RepairInput) { in.Settings.Profile = "paper" },
			attempts: [3]attempt{{hours: 1}, {hours: 2, convincing: true}, slow},
			calls:    whole, endings: "1:rejected 2:accepted 3:stopped",
		},
		"a given patch has one trajectory, whatever comes of it": {
			change: func(_ *rig, in *RepairInput) { in.GivenPatch = true },
			calls:  whole, endings: "1:rejected",
		},
		"counterexamples are tried on every patch before the ranking": {
			attempts: [3]attempt{{replayed: true}, {convincing: true}},
			calls:    "Build Reproduce Brief CrossExamine Conclude", endings: "1:rejected 2:accepted",
		},
		"with --all every trajectory finishes": {
			change:   func(_ *rig, in *RepairInput) { in.Settings.All = true },
			attempts: [3]attempt{{hours: 1, convincing: true}, slow, slow},
			calls:    whole, endings: "1:accepted 2:rejected 3:rejected",
		},
		"one broken trajectory leaves the others working": {
			attempts: [3]attempt{{hours: 1, err: errMachine}, slow, slow},
			calls:    whole, endings: "1:error 2:rejected 3:rejected",
		},
		"the run fails when every trajectory is broken": {
			attempts: [3]attempt{{err: errMachine}, {err: errMachine}, {err: errMachine}},
			calls:    whole, endings: "1:error 2:error 3:error", outcome: runs.OutcomeFailed, fails: true,
		},
		"a fault of the set-up starts no other trajectory": {
			attempts: [3]attempt{{hours: 1, err: errBadKey}},
			calls:    whole, endings: "1:error", outcome: runs.OutcomeBadSetup, fails: true,
		},
		"a fault of the set-up stops every trajectory": {
			change:   func(_ *rig, in *RepairInput) { in.Settings.All = true },
			attempts: [3]attempt{slow, {hours: 1, err: errBadKey}, slow},
			calls:    whole, endings: "1:stopped 2:error 3:stopped", outcome: runs.OutcomeBadSetup, fails: true,
		},
		"a cancelled run still records its result": {
			change:   func(r *rig, _ *RepairInput) { r.RegisterDelayedCallback(r.CancelWorkflow, 2*time.Hour) },
			attempts: [3]attempt{{hours: 1}, slow, slow},
			calls:    whole, endings: "1:rejected 2:stopped", outcome: runs.OutcomeCancelled, fails: true,
		},
		"no model is asked about a crash that does not reproduce": {
			change: func(r *rig, _ *RepairInput) { answer(r, "Reproduce", runs.Baseline{Runs: 3}) },
			calls:  "Build Reproduce Conclude", outcome: runs.OutcomeNotReproduced, fails: true,
		},
		"at a plain site, a run with no patch completes": {
			change: func(r *rig, in *RepairInput) {
				in.Plain = true
				answer(r, "Reproduce", runs.Baseline{Runs: 3})
			},
			calls: "Build Reproduce Conclude", outcome: runs.OutcomeNotReproduced,
		},
		"at a plain site, nothing pauses": {
			change: func(r *rig, in *RepairInput) {
				in.Plain = true
				fail(r, "CheckModels", errNoCredit)
			},
			calls: "CheckModels Conclude", outcome: runs.OutcomeBadSetup, fails: true,
		},
		"a reopened run takes up only the trajectories that stopped at the budget": {
			change: func(_ *rig, in *RepairInput) {
				in.Earlier = []runs.Attempt{
					{Trajectory: runs.Trajectory{Number: 1, Ending: runs.NoPatch}},
					{Trajectory: runs.Trajectory{Number: 2, Ending: runs.OutOfTokens}, Halt: &runs.Halt{}},
					{Trajectory: runs.Trajectory{Number: 3, Ending: runs.OutOfTime}, Halt: &runs.Halt{}},
				}
			},
			attempts: [3]attempt{{convincing: true}, {convincing: true}, {convincing: true}},
			calls:    whole, endings: "1:no-patch 2:accepted 3:out-of-time",
		},
		"a failed build is recorded": {
			change: func(r *rig, _ *RepairInput) { fail(r, "Build", errBadKey) },
			calls:  "Build Conclude", outcome: runs.OutcomeBadSetup, fails: true,
		},
		"a report alone is researched without a build": {
			change: func(r *rig, in *RepairInput) {
				in.Builds = false
				in.Reproduces = false
				answer(r, "Reproduce", runs.Baseline{})
			},
			calls: "Reproduce Brief Conclude", endings: "1:rejected 2:rejected 3:rejected",
		},
		"a fleet looks for a host that has the tree": {
			change:  func(_ *rig, in *RepairInput) { in.Fleet = true },
			calls:   "FindHost BuildOnHost Reproduce Brief FindHost Conclude",
			endings: "1:rejected 2:rejected 3:rejected",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig()
			stubChild(r, "Trajectory", func(ctx workflow.Context, in TrajectoryInput) (TrajectoryResult, error) {
				return test.attempts[in.Trajectory-1].run(ctx)
			})
			answer(r, "Build", activities.Spent{})
			answer(r, "FindHost", "")
			answer(r, "BuildOnHost", "builder")
			answer(r, "Reproduce", runs.Baseline{Runs: 3, Crashes: 3})
			answer(r, "Brief", activities.BriefResult{})
			answer(r, "CrossExamine", activities.Spent{})
			var end activities.ConcludeInput
			stub(r, "Conclude", func(in activities.ConcludeInput) (activities.Conclusion, error) {
				end = in
				return activities.Conclusion{Outcome: cmp.Or(in.Outcome, runs.OutcomeAccepted)}, nil
			})
			in := repairInput()
			if test.change != nil {
				test.change(r, &in)
			}

			r.ExecuteWorkflow(Repair, in)

			var endings []string
			for _, trajectory := range end.Trajectories {
				endings = append(endings, fmt.Sprintf("%d:%s", trajectory.Number, trajectory.Ending))
			}
			require.Equal(t, test.calls, r.calls())
			require.Equal(t, test.endings, strings.Join(endings, " "))
			require.Equal(t, test.outcome, end.Outcome)
			require.Equal(t, test.fails, r.GetWorkflowError() != nil, r.GetWorkflowError())
		})
	}
}
