package workflows

import (
	"errors"
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/internal/runs"
)

// runTrajectories runs trajectories until one is convincing, or all that are allowed have ended. A fault of the
// set-up stops them too. The error is that fault, or the one that broke the last of them if all are broken.
// In a run that has been reopened, those that stopped at the budget go on, and those that ended otherwise stay so.
func (r *repair) runTrajectories(ctx workflow.Context, in TrajectoryInput) error {
	childCtx, stopAll := workflow.WithCancel(ctx)
	most, atOnce := countTrajectories(ctx, in.RepairInput)
	var next, running, broken int
	var fatal error
	selector := workflow.NewSelector(ctx)
	for {
		for ; running < atOnce && next < most && childCtx.Err() == nil; next++ {
			i := next
			if i == len(r.trajectories) {
				r.trajectories = append(r.trajectories, TrajectoryResult{})
			} else if r.trajectories[i].Halt == nil {
				continue
			}
			r.trajectories[i].Number = i + 1
			running++
			in.Trajectory = i + 1
			in.From = r.trajectories[i].attempt()
			in.Cause = r.cause
			started := startTrajectory(childCtx, in)
			r.children = append(r.children, started)
			selector.AddFuture(started, func(child workflow.Future) {
				result, err := awaitTrajectory(ctx, child)
				result.Number = i + 1
				r.trajectories[i] = result
				running--
				if result.Ending == runs.Broken {
					broken++
					if outcome, _ := explain(err); outcome == runs.OutcomeBadSetup || broken == most {
						fatal = err
					}
				}
				// Without a reproducer, nothing could show that a second patch is better than the first.
				unprovable := result.Ending == runs.PatchUnproved && atOnce < most
				if fatal != nil || unprovable || result.Convincing && !in.Settings.All {
					stopAll()
				}
			})
		}
		if running == 0 {
			break
		}
		selector.Select(ctx)
	}
	if fatal != nil {
		return fatal
	}
	return ctx.Err()
}

// countTrajectories returns how many trajectories a run may have, and how many of them work at a time.
func countTrajectories(ctx workflow.Context, in RepairInput) (most, atOnce int) {
	most = in.Settings.Trajectories
	if in.GivenPatch {
		return 1, 1
	}
	if in.Settings.Switches().OneAtATime && workflow.GetVersion(ctx, "one-at-a-time", workflow.DefaultVersion, 1) == 1 {
		return most, 1
	}
	return most, most
}

func startTrajectory(ctx workflow.Context, in TrajectoryInput) workflow.ChildWorkflowFuture {
	id := fmt.Sprintf("%s-trajectory-%d", runs.WorkflowID(in.Run, in.Reopened), in.Trajectory)
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:          id,
		StaticSummary:       codeSpan(fmt.Sprintf("Trajectory %d: %s", in.Trajectory, in.Baseline.Title)),
		WaitForCancellation: true,
	})
	in.Pause = brakeOf(ctx).latest
	child := workflow.ExecuteChildWorkflow(ctx, Trajectory, in)
	brakeOf(ctx).adopt(ctx, id, child)
	return child
}

// awaitTrajectory gives an ending also to a trajectory that failed or was stopped.
func awaitTrajectory(ctx workflow.Context, child workflow.Future) (result TrajectoryResult, err error) {
	err = child.Get(ctx, &result)
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok && failure.Type() == noPatchError {
		err = failure.Details(&result)
	}
	switch outcome, reason := explain(err); outcome {
	case runs.OutcomeCancelled:
		result.Ending = runs.Stopped
	case runs.OutcomeBadSetup, runs.OutcomeFailed:
		result.Ending = runs.Broken
		result.Detail = reason
	}
	return result, err
}
