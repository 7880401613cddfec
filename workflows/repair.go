// Package workflows holds the decisions of a run, and nothing that touches the world.
//
// Stored histories must replay in every later release: put any change to the order of activities
// behind workflow.GetVersion.
package workflows

import (
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// RepairInput starts a run.
type RepairInput struct {
	activities.Task
	Project  string          `json:"project"`
	Settings config.Settings `json:"settings"`
	// Builds and Reproduces say whether the case can be built, and whether it has a reproducer.
	Builds     bool `json:"builds"`
	Reproduces bool `json:"reproduces"`
	// BuildQueue takes the builds and reproductions. ModelQueue, if set, takes the model calls.
	// All else stays on the workflow's own queue.
	BuildQueue string `json:"build_queue"`
	ModelQueue string `json:"model_queue,omitempty"`
	// Fleet means that there may be several hosts.
	// Home is the one that the run came from, and Host the one that has its tree when a trajectory starts.
	Fleet bool   `json:"fleet,omitempty"`
	Home  string `json:"home,omitempty"`
	Host  string `json:"host,omitempty"`
	// Searchable says that the namespace has our search attributes.
	Searchable bool `json:"searchable"`
}

// Repair reproduces one crash, runs the trajectories on it, and records the result however they end.
// It has no time limit, since one would keep running while no worker does.
func Repair(ctx workflow.Context, in RepairInput) (activities.Conclusion, error) {
	in.label(ctx, projectKey.ValueSet(in.Project))
	builds := newBuilder(in)
	end := activities.ConcludeInput{Task: in.Task, Home: in.Home}
	if err := investigate(ctx, in, builds, &end); err != nil {
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		end.Outcome, end.Reason = explain(err)
	}

	// A cancelled run records its result too.
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	conclusion, err := builds.conclude(ctx, end)
	if err != nil {
		return conclusion, err
	}
	in.label(ctx, outcomeKey.ValueSet(string(conclusion.Outcome)))
	workflow.SetCurrentDetails(ctx, codeBlock(conclusion.Summary))
	switch conclusion.Outcome {
	case runs.OutcomeCancelled:
		return conclusion, temporal.NewCanceledError()
	case runs.OutcomeBadSetup, runs.OutcomeFailed:
		return conclusion, temporal.NewNonRetryableApplicationError(conclusion.Summary, string(conclusion.Outcome), nil)
	}
	return conclusion, nil
}

// investigate fills in end as far as it gets.
func investigate(ctx workflow.Context, in RepairInput, builds *builder, end *activities.ConcludeInput) error {
	baseline, err := builds.reproduce(ctx)
	if err != nil {
		return err
	}
	end.Baseline = baseline
	if in.Reproduces && !baseline.Reproduced() {
		end.Outcome = runs.OutcomeNotReproduced
		end.Reason = baseline.Summary
		return nil
	}
	in.label(ctx, crashKey.ValueSet(baseline.Title))

	briefCtx := onResearchQueue(ctx, "Index the commit and read the report")
	brief, err := call(briefCtx, acts.Brief, activities.BriefInput{Task: in.Task, Baseline: baseline})
	if err != nil {
		return err
	}
	end.Dossier = brief.Dossier

	in.Host = builds.host
	start := TrajectoryInput{RepairInput: in, Baseline: baseline, Memory: brief.Memory}
	end.Trajectories, err = runTrajectories(ctx, start)
	return err
}

// runTrajectories runs the trajectories side by side until all have ended. A convincing patch stops the rest,
// and so does a fault of the set-up. The error is that fault, or the one that broke the last of them all.
func runTrajectories(ctx workflow.Context, in TrajectoryInput) ([]runs.Trajectory, error) {
	childCtx, stopAll := workflow.WithCancel(ctx)
	ended := make([]runs.Trajectory, in.Settings.Trajectories)
	var broken int
	var fatal error
	selector := workflow.NewSelector(ctx)
	for i := range ended {
		in.Trajectory = i + 1
		selector.AddFuture(startTrajectory(childCtx, in), func(child workflow.Future) {
			result, err := awaitTrajectory(ctx, child)
			ended[i] = result.Trajectory
			ended[i].Number = i + 1
			if result.Ending == runs.Broken {
				broken++
				if outcome, _ := explain(err); outcome == runs.OutcomeBadSetup || broken == len(ended) {
					fatal = err
				}
			}
			if fatal != nil || result.Convincing && !in.Settings.All {
				stopAll()
			}
		})
	}
	for range ended {
		selector.Select(ctx)
	}
	if fatal != nil {
		return ended, fatal
	}
	return ended, ctx.Err()
}

func startTrajectory(ctx workflow.Context, in TrajectoryInput) workflow.Future {
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:          fmt.Sprintf("%s-trajectory-%d", in.Run, in.Trajectory),
		StaticSummary:       codeSpan(fmt.Sprintf("Trajectory %d: %s", in.Trajectory, in.Baseline.Title)),
		WaitForCancellation: true,
	})
	return workflow.ExecuteChildWorkflow(ctx, Trajectory, in)
}

// awaitTrajectory gives an ending also to a trajectory that failed or was stopped.
func awaitTrajectory(ctx workflow.Context, child workflow.Future) (result TrajectoryResult, err error) {
	err = child.Get(ctx, &result)
	switch outcome, reason := explain(err); outcome {
	case runs.OutcomeCancelled:
		result.Ending = runs.Stopped
	case runs.OutcomeBadSetup, runs.OutcomeFailed:
		result.Ending = runs.Broken
		result.Detail = reason
	}
	return result, err
}
