// Package workflows holds the decisions of a run, and nothing that touches the world.
//
// Stored histories must replay in every later release: put any change to the order of activities
// behind workflow.GetVersion.
package workflows

import (
	"cmp"
	"slices"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// RepairInput starts a run.
type RepairInput struct {
	activities.Task
	Project  string          `json:"project"`
	Settings config.Settings `json:"settings"`
	// Builds and Reproduces say whether the case can be built, and whether it has a reproducer.
	Builds     bool `json:"builds"`
	Reproduces bool `json:"reproduces"`
	// GivenPatch means that the run only judges and challenges somebody's patch.
	GivenPatch bool `json:"given_patch,omitempty"`
	// History is zero in the runs of older releases, whose steps it therefore does not change.
	History activities.History `json:"history,omitzero"`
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
	// Plain is that of the site.
	Plain bool `json:"plain,omitempty"`
	// Pause is the last pause or resume that the parent knew of.
	Pause runs.Pause `json:"pause,omitzero"`
	// Earlier holds the trajectories of a run that has been reopened.
	Earlier []runs.Attempt `json:"earlier,omitempty"`
}

func (in RepairInput) brake(record func(workflow.Context, runs.Pause) error) *brake {
	return &brake{searchable: in.Searchable, plain: in.Plain, run: in.Run, latest: in.Pause, record: record}
}

type repair struct {
	in       RepairInput
	builds   *builder
	baseline runs.Baseline
	brief    activities.BriefResult
	// bisection and backport are nil until they have ended. cause holds what the model is told of the bisection.
	bisection *runs.Bisection
	backport  *runs.Backport
	cause     store.Ref
	// trajectories has an entry for each that has been started. It has no ending while it is under way.
	trajectories []TrajectoryResult
	children     []workflow.ChildWorkflowFuture
}

// Repair reproduces one crash, runs the trajectories on it, and records the result however they end.
// It has no time limit, since one would keep running while no worker does.
func Repair(ctx workflow.Context, in RepairInput) (activities.Conclusion, error) {
	in.label(ctx, projectKey.ValueSet(in.Project))
	r := &repair{in: in, builds: newBuilder(in)}
	for _, attempt := range in.Earlier {
		r.trajectories = append(r.trajectories, TrajectoryResult{Trajectory: attempt.Trajectory, Halt: attempt.Halt})
	}
	ctx = withBrake(ctx, in.brake(r.recordPause))
	err := r.investigate(ctx)
	end := r.findings()
	if err != nil {
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		end.Outcome, end.Reason = explain(err)
	} else if r.notReproduced() {
		end.Outcome, end.Reason = r.withoutCrash()
	}

	// A cancelled run records its result too.
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	brakeOf(ctx).windUp(ctx)
	conclusion, err := r.builds.conclude(ctx, end)
	if err != nil {
		return conclusion, err
	}
	in.label(ctx, outcomeKey.ValueSet(string(conclusion.Outcome)))
	account := strings.TrimSpace(conclusion.Summary + "\n\n" + conclusion.Hypothesis + "\n\n" + conclusion.Diff)
	workflow.SetCurrentDetails(ctx, codeBlock(account))
	return conclusion, r.failure(ctx, conclusion)
}

// failure returns nil for a run that is to show as completed.
func (r *repair) failure(ctx workflow.Context, conclusion activities.Conclusion) error {
	switch conclusion.Outcome {
	case runs.OutcomeAccepted, runs.OutcomeUnverified, runs.OutcomeAlreadyFixed:
		return nil
	case runs.OutcomeCancelled:
		return temporal.NewCanceledError()
	case runs.OutcomeNoPatch, runs.OutcomeNotReproduced:
		if !r.in.failsWithoutPatch(ctx) {
			return nil
		}
	}
	words := cmp.Or(conclusion.Reason, conclusion.Summary)
	return temporal.NewNonRetryableApplicationError(words, string(conclusion.Outcome), nil, conclusion)
}

// failsWithoutPatch reports whether a workflow with no patch fails, so that Temporal's UI does not show it in green.
func (in RepairInput) failsWithoutPatch(ctx workflow.Context) bool {
	return !in.Plain && workflow.GetVersion(ctx, "fail-without-patch", workflow.DefaultVersion, 1) == 1
}

func (r *repair) investigate(ctx workflow.Context) error {
	stopChecking, err := checkModels(ctx, r.in)
	if err != nil {
		return err
	}
	baseline, err := r.builds.reproduce(ctx)
	stopChecking()
	if err != nil {
		return err
	}
	r.baseline = baseline
	if r.notReproduced() {
		return r.seekFix(ctx)
	}
	r.in.label(ctx, crashKey.ValueSet(baseline.Title))
	if history := r.in.History; history.Backport != "" {
		if err := r.carry(ctx, history.Backport, history.Commit); err != nil || r.backport.Accepted() {
			return err
		}
	}
	finishBisection := r.seekCause(ctx)
	err = r.research(ctx)
	finishBisection(err == nil)
	if err != nil {
		return err
	}
	return ctx.Err()
}

// research has the model work on a crash that has been reproduced.
func (r *repair) research(ctx workflow.Context) (err error) {
	all := activities.BriefInput{Task: r.in.Task, Baseline: r.baseline, Backport: r.backport}
	if r.brief, err = call(onResearchQueue(ctx, "Index the commit and read the report"), acts.Brief, all); err != nil {
		return err
	}
	first := TrajectoryInput{RepairInput: r.in, Baseline: r.baseline, Memory: r.brief.Memory}
	first.Host = r.builds.host
	first.Earlier = nil
	if err := r.runTrajectories(ctx, first); err != nil {
		return err
	}
	if !slices.ContainsFunc(r.trajectories, func(t TrajectoryResult) bool { return t.Replayed }) {
		return nil
	}
	_, err = onTree(ctx, r.builds, "Try every patch with every counterexample", acts.CrossExamine, &all, &all.Baseline)
	return err
}

func (r *repair) notReproduced() bool { return r.in.Reproduces && !r.baseline.Reproduced() }

// findings returns what the workflow knows so far.
func (r *repair) findings() activities.ConcludeInput {
	found := activities.ConcludeInput{
		Task: r.in.Task, Home: r.in.Home, Baseline: r.baseline, Dossier: r.brief.Dossier,
		Bisection: r.bisection, Backport: r.backport, LaterChange: r.brief.LaterChange,
	}
	found.Halts = map[int]*runs.Halt{}
	for _, t := range r.trajectories {
		t.Ending = cmp.Or(t.Ending, runs.Stopped)
		found.Trajectories = append(found.Trajectories, t.Trajectory)
		if t.Halt != nil {
			found.Halts[t.Number] = t.Halt
		}
	}
	return found
}

func (r *repair) recordPause(ctx workflow.Context, pause runs.Pause) error {
	in := activities.PauseInput[activities.ConcludeInput]{Pause: pause, Work: r.findings()}
	return try(onResearchQueue(ctx, describePause(pause)), acts.PauseRun, in)
}
