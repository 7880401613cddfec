package workflows

import (
	"fmt"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/bisect"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// BisectInput starts a bisection.
type BisectInput struct {
	// RepairInput gives the job and says where to build. A run gives its own, with Host and Pause brought up to date.
	// A bisection on its own has no Run.
	RepairInput
	Question bisect.Question `json:"question"`
	// Baseline is measured first, unless it is given.
	Baseline runs.Baseline `json:"baseline,omitzero"`
	// Budget, unless zero, bounds the working time that follows the baseline.
	Budget time.Duration `json:"budget_ns,omitempty"`
}

type bisection struct {
	state  activities.Bisection
	builds *builder
	budget time.Duration
	took   time.Duration
}

// Bisect finds the commit that began a crash, or the one that ended it. It asks no model.
// Not finding one is no error: the result's outcome says why.
func Bisect(ctx workflow.Context, in BisectInput) (bisect.Result, error) {
	b := &bisection{builds: newBuilder(in.RepairInput), budget: in.Budget}
	b.state = activities.Bisection{
		Task: in.Task, ID: workflow.GetInfo(ctx).FirstRunID, Question: in.Question, Baseline: in.Baseline,
	}
	in.label(ctx, projectKey.ValueSet(in.Project))
	ctx = withBrake(ctx, in.brake(b.recordPause))
	result, err := b.search(ctx)

	ctx, _ = workflow.NewDisconnectedContext(ctx)
	brakeOf(ctx).windUp(ctx)
	b.cleanUp(ctx)
	if err != nil {
		return result, err
	}
	result.Crash = b.state.Baseline.Title
	result.Trials = append([]bisect.Trial{}, b.state.Trials...)
	result.Took = b.took
	for _, trial := range result.Trials {
		result.Builds += trial.Builds
	}
	in.label(ctx, outcomeKey.ValueSet(string(result.Outcome)))
	workflow.SetCurrentDetails(ctx, codeBlock(result.Summary))
	return result, nil
}

func (b *bisection) search(ctx workflow.Context) (bisect.Result, error) {
	if err := b.reproduce(ctx); err != nil {
		return bisect.Result{}, err
	}
	if baseline := b.state.Baseline; !baseline.Reproduced() {
		summary := strings.TrimSpace(baseline.Summary + "\n" + baseline.Output)
		return bisect.Result{Outcome: bisect.NotReproduced, Summary: summary}, nil
	}
	survey, err := call(onResearchQueue(ctx, "Read the history and weigh its commits"), acts.SurveyHistory, b.state)
	if err != nil {
		return bisect.Result{}, err
	}
	b.took = survey.Took
	for {
		in := activities.ChooseCommitInput{Bisection: b.state, TimeIsUp: b.budget > 0 && b.took >= b.budget}
		step, err := call(onResearchQueue(ctx, "Choose the next commit"), acts.ChooseCommit, in)
		if err != nil {
			return bisect.Result{}, err
		}
		if step.Result != nil {
			return *step.Result, nil
		}
		if err := b.tryCommit(ctx, step); err != nil {
			return bisect.Result{}, err
		}
	}
}

func (b *bisection) reproduce(ctx workflow.Context) (err error) {
	if b.state.Baseline.Runs > 0 {
		return nil
	}
	const summary = "Build the case's commit and reproduce the crash"
	b.state.Baseline, err = onHost(ctx, b.builds, waitingLane, summary, acts.ReproduceForBisection, b.state)
	return err
}

func (b *bisection) tryCommit(ctx workflow.Context, step bisect.Step) error {
	in := activities.TryCommitInput{Bisection: b.state, Step: step}
	in.Trials = nil
	if b.budget > 0 {
		in.Limit = b.budget - b.took
	}
	trial, err := onHost(ctx, b.builds, waitingLane, fmt.Sprintf("Try %.12s", step.Try), acts.TryCommit, in)
	if err != nil {
		return err
	}
	b.took += trial.Took
	if trial.Behaviour != "" {
		b.state.Trials = append(b.state.Trials, trial)
	}
	return nil
}

// cleanUp does not wait for a host that is gone, nor for a cure. What it fails to delete is left to `gc`.
func (b *bisection) cleanUp(ctx workflow.Context) {
	if !b.state.Baseline.Reproduced() {
		return
	}
	queue := nextLane.queue(b.builds.run.BuildQueue, b.builds.host)
	ctx = withOptions(ctx, queue, indexTimeout, "Delete the scratch build")
	_ = try(workflow.WithScheduleToStartTimeout(ctx, hostSilence), acts.CleanUpBisection, b.state)
}

func (b *bisection) recordPause(ctx workflow.Context, pause runs.Pause) error {
	in := activities.PauseInput[string]{Pause: pause, Work: b.state.ID}
	return try(onResearchQueue(ctx, describePause(pause)), acts.PauseBisection, in)
}
