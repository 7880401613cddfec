// Package workflows holds the decisions of a run, and nothing that touches the world.
//
// Stored histories must replay in every later release: put any change to the order of activities
// behind workflow.GetVersion.
package workflows

import (
	"cmp"
	"fmt"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/queue"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// RepairInput starts a run.
type RepairInput struct {
	activities.Task
	Project  string          `json:"project"`
	Settings config.Settings `json:"settings"`
	// Builds and Reproduces say how much of that the case makes possible.
	Builds     bool `json:"builds"`
	Reproduces bool `json:"reproduces"`
	// BuildQueue takes the builds and reproductions. ModelQueue, if set, takes the model calls. All else stays on the workflow's own queue.
	BuildQueue string `json:"build_queue"`
	ModelQueue string `json:"model_queue,omitempty"`
	// Fleet means that there may be several hosts. Home is the one that the run came from, and Host the one that has its tree.
	Fleet bool   `json:"fleet,omitempty"`
	Home  string `json:"home,omitempty"`
	Host  string `json:"host,omitempty"`
	// Searchable says that the namespace has our search attributes.
	Searchable bool `json:"searchable"`
}

// Repair reproduces one crash, sets the trajectories on it, and records the result however they end.
func Repair(ctx workflow.Context, in RepairInput) (activities.Conclusion, error) {
	in.label(ctx, projectKey.ValueSet(in.Project))
	end := activities.ConcludeInput{Task: in.Task, Home: in.Home}
	if err := in.investigate(ctx, &end); err != nil {
		end.Outcome, end.Reason = explain(cmp.Or(ctx.Err(), err))
	}

	ctx, _ = workflow.NewDisconnectedContext(ctx)
	conclusion, err := in.conclude(ctx, end)
	if err != nil {
		return conclusion, err
	}
	in.label(ctx, outcomeKey.ValueSet(string(conclusion.Outcome)))
	workflow.SetCurrentDetails(ctx, quote(conclusion.Summary))
	switch conclusion.Outcome {
	case runs.OutcomeCancelled:
		return conclusion, temporal.NewCanceledError()
	case runs.OutcomeBadSetup, runs.OutcomeFailed:
		return conclusion, temporal.NewNonRetryableApplicationError(conclusion.Summary, string(conclusion.Outcome), nil)
	}
	return conclusion, nil
}

// conclude needs the tree only for its list of maintainers, so any host that has it will do.
func (in RepairInput) conclude(ctx workflow.Context, end activities.ConcludeInput) (conclusion activities.Conclusion, err error) {
	in.Host = ""
	err = untilDone(func(bool) (err error) {
		if err = in.findHost(ctx); err == nil {
			conclusion, err = onHost(ctx, in, queue.Next, "Rank the patches and write the result", do.Conclude, end)
		}
		return err
	})
	return conclusion, err
}

func (in RepairInput) investigate(ctx workflow.Context, end *activities.ConcludeInput) error {
	err := untilDone(func(bool) (err error) {
		if err = in.build(ctx); err == nil {
			end.Baseline, err = onHost(ctx, in, queue.Next, "Reproduce the crash", do.Reproduce, in.Task)
		}
		return err
	})
	if err != nil {
		return err
	}
	if in.Reproduces && !end.Baseline.Reproduced() {
		end.Outcome, end.Reason = runs.OutcomeNotReproduced, end.Baseline.Summary
		return nil
	}
	in.label(ctx, crashKey.ValueSet(end.Baseline.Title))

	brief, err := call(in.researching(ctx, "Index the commit and read the report"),
		do.Brief, activities.BriefInput{Task: in.Task, Baseline: end.Baseline})
	if err != nil {
		return err
	}
	end.Dossier = brief.Dossier
	end.Trajectories, err = race(ctx, TrajectoryInput{RepairInput: in, Baseline: end.Baseline, Memory: brief.Memory})
	return err
}

// race runs the trajectories side by side until all have ended. A patch beyond doubt stops the rest,
// and so does a fault of the set-up. The error is that fault, or the one that broke every trajectory.
func race(ctx workflow.Context, in TrajectoryInput) ([]runs.Trajectory, error) {
	children, stopAll := workflow.WithCancel(ctx)
	ended := make([]runs.Trajectory, in.Settings.Trajectories)
	var failures []error
	var fatal error
	selector := workflow.NewSelector(ctx)
	for i := range ended {
		in.Trajectory = i + 1
		selector.AddFuture(workflow.ExecuteChildWorkflow(in.child(children), Trajectory, in), func(child workflow.Future) {
			var result TrajectoryResult
			err := child.Get(ctx, &result)
			switch outcome, reason := explain(err); outcome {
			case runs.OutcomeCancelled:
				result.Ending = runs.Stopped
			case runs.OutcomeBadSetup, runs.OutcomeFailed:
				result.Ending, result.Detail, failures = runs.Broken, reason, append(failures, err)
				if outcome == runs.OutcomeBadSetup || len(failures) == len(ended) {
					fatal = err
				}
			}
			ended[i] = result.Trajectory
			ended[i].Number = i + 1
			if fatal != nil || result.Convincing && !in.Settings.All {
				stopAll()
			}
		})
	}
	for range ended {
		selector.Select(ctx)
	}
	return ended, cmp.Or(fatal, ctx.Err())
}

func (in TrajectoryInput) child(ctx workflow.Context) workflow.Context {
	return workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:          fmt.Sprintf("%s-trajectory-%d", in.Run, in.Trajectory),
		StaticSummary:       code(fmt.Sprintf("Trajectory %d: %s", in.Trajectory, in.Baseline.Title)),
		WaitForCancellation: true,
	})
}
