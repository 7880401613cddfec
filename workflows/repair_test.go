package workflows

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// rig runs a workflow with stand-ins for its activities, on a clock that skips.
type rig struct {
	*testsuite.TestWorkflowEnvironment

	mu     sync.Mutex
	called []string
}

func newRig() *rig {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	r := &rig{TestWorkflowEnvironment: suite.NewTestWorkflowEnvironment()}
	r.SetTestTimeout(time.Minute)
	return r
}

// stub stands in for the activity of a name, and notes each call. A later stub replaces an earlier one.
func stub[In, Out any](r *rig, name string, body func(In) (Out, error)) {
	r.RegisterActivityWithOptions(func(in In) (Out, error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.called = append(r.called, name)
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

func (r *rig) calls() string { return strings.Join(r.called, " ") }

var (
	errBadKey  = temporal.NewNonRetryableApplicationError("the key is wrong", activities.SetupError, nil)
	errMachine = temporal.NewNonRetryableApplicationError("the disk is broken", "machine", nil)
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
	err        error
}

func (a attempt) run(ctx workflow.Context) (TrajectoryResult, error) {
	if err := workflow.Sleep(ctx, a.hours*time.Hour); err != nil {
		return TrajectoryResult{}, err
	}
	result := TrajectoryResult{Convincing: a.convincing}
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
		"a convincing patch stops the other trajectories": {
			attempts: [3]attempt{{hours: 1}, {hours: 2, convincing: true}, slow},
			calls:    whole, endings: "1:rejected 2:accepted 3:stopped",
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
		"a fault of the set-up stops every trajectory": {
			attempts: [3]attempt{slow, {hours: 1, err: errBadKey}, slow},
			calls:    whole, endings: "1:stopped 2:error 3:stopped", outcome: runs.OutcomeBadSetup, fails: true,
		},
		"a cancelled run still records its result": {
			change:   func(r *rig, _ *RepairInput) { r.RegisterDelayedCallback(r.CancelWorkflow, 2*time.Hour) },
			attempts: [3]attempt{{hours: 1}, slow, slow},
			calls:    whole, endings: "1:rejected 2:stopped 3:stopped", outcome: runs.OutcomeCancelled, fails: true,
		},
		"no model is asked about a crash that does not reproduce": {
			change: func(r *rig, _ *RepairInput) { answer(r, "Reproduce", runs.Baseline{Runs: 3}) },
			calls:  "Build Reproduce Conclude", outcome: runs.OutcomeNotReproduced,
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
			r.RegisterWorkflowWithOptions(func(ctx workflow.Context, in TrajectoryInput) (TrajectoryResult, error) {
				return test.attempts[in.Trajectory-1].run(ctx)
			}, workflow.RegisterOptions{Name: "Trajectory"})
			answer(r, "Build", activities.Spent{})
			answer(r, "FindHost", "")
			answer(r, "BuildOnHost", "builder")
			answer(r, "Reproduce", runs.Baseline{Runs: 3, Crashes: 3})
			answer(r, "Brief", activities.BriefResult{})
			var end activities.ConcludeInput
			stub(r, "Conclude", func(in activities.ConcludeInput) (activities.Conclusion, error) {
				end = in
				return activities.Conclusion{Outcome: in.Outcome}, nil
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
