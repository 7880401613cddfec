package workflows

import (
	"fmt"
	"strings"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// noPatchError is the type of the error with which a trajectory ends that has worked as it should, but in vain.
// Its details hold the result.
const noPatchError = "no-patch"

// TrajectoryInput starts one attempt at a crash that has been reproduced.
type TrajectoryInput struct {
	RepairInput
	Baseline runs.Baseline `json:"baseline"`
	Memory   store.Ref     `json:"memory"`
	// Cause holds the answer of the run's bisection, if that has ended already.
	Cause store.Ref `json:"cause,omitempty"`
	// From is set for an attempt that stopped at its budget, and now goes on.
	From *runs.Attempt `json:"from,omitempty"`
}

// TrajectoryResult is how an attempt ended.
type TrajectoryResult struct {
	runs.Trajectory
	// Convincing means that a patch was accepted, and that its challenge left no doubt about it.
	Convincing bool `json:"convincing"`
	// Replayed means that a counterexample was run on one of its patches.
	Replayed bool `json:"replayed,omitempty"`
	// Halt is set if the attempt stopped at its budget.
	Halt *runs.Halt `json:"halt,omitempty"`
}

// attempt returns nil unless the trajectory can go on.
func (r TrajectoryResult) attempt() *runs.Attempt {
	if r.Halt == nil {
		return nil
	}
	return &runs.Attempt{Trajectory: r.Trajectory, Halt: r.Halt}
}

type trajectory struct {
	in       TrajectoryInput
	switches config.Switches
	builds   *builder
	budget   budget

	baseline runs.Baseline
	at       runs.Position
	result   TrajectoryResult
	// acceptedRound is the last round whose patch is accepted, or zero.
	acceptedRound int
	// answered holds the objections that have gone back to the model. None goes back twice.
	answered map[string]bool
}

// Trajectory researches, proposes a patch, and has it judged and challenged.
// A patch that is rejected or doubted goes back to the model, a bounded number of times.
func Trajectory(ctx workflow.Context, in TrajectoryInput) (TrajectoryResult, error) {
	in.label(ctx, projectKey.ValueSet(in.Project), crashKey.ValueSet(in.Baseline.Title))
	ctx = withBrake(ctx, in.brake(nil))
	t := newTrajectory(in)
	var err error
	for t.result.Ending == "" && err == nil {
		err = t.round(ctx)
	}
	brakeOf(ctx).windUp(ctx)
	if err != nil {
		return t.result, err
	}
	if t.acceptedRound > 0 && t.result.Ending != runs.PatchAccepted {
		// No better patch came of the objections, so the doubted one stands.
		t.result.Ending = runs.PatchAccepted
		t.result.Detail = ""
		t.result.Halt = nil
	}
	t.result.Number = in.Trajectory
	t.result.Usage = t.budget.used
	in.label(ctx, outcomeKey.ValueSet(string(t.result.Ending)))
	hasPatch := t.result.Ending == runs.PatchAccepted || t.result.Ending == runs.PatchUnproved
	if hasPatch || !in.failsWithoutPatch(ctx) {
		return t.result, nil
	}
	words := strings.TrimSpace(fmt.Sprintf("The trajectory ended as %s. %s", t.result.Ending, t.result.Detail))
	return t.result, temporal.NewNonRetryableApplicationError(words, noPatchError, nil, t.result)
}

func newTrajectory(in TrajectoryInput) *trajectory {
	t := &trajectory{
		in:       in,
		switches: in.Settings.Switches(),
		builds:   newBuilder(in.RepairInput),
		budget:   budget{limits: in.Settings.Budget(), shares: in.Settings.Trajectories},
		baseline: in.Baseline,
		at:       runs.Position{Round: 1, CallsLeft: in.Settings.MaxCalls},
		answered: map[string]bool{},
	}
	t.at.Knowledge.Memory = in.Memory
	if from := in.From; from != nil {
		t.at = from.Halt.Position
		t.budget.used = from.Usage
		t.budget.worked = from.Halt.Worked
		t.result.Hypothesis = from.Hypothesis
	}
	return t
}

// round tries one patch. It sets the result's ending, unless another round is to follow.
func (t *trajectory) round(ctx workflow.Context) error {
	round := t.at.Round
	if err := t.propose(ctx); err != nil || t.result.Ending != "" {
		return err
	}
	candidate := activities.CandidateInput{Task: t.in.Task, Round: round}
	standing, err := t.examine(ctx, candidate)
	if err != nil {
		return err
	}
	if len(standing.Held()) > 0 {
		// The counterexample may break the earlier patches too.
		t.result.Convincing = false
	}
	mayRetry := round <= t.in.Settings.Retries && t.switches.Retry && !t.in.GivenPatch
	switch {
	case standing.Verdict == runs.Accepted:
		t.acceptedRound = round
		t.result.Convincing = t.result.Convincing || standing.convincing()
		if !mayRetry || !t.noteObjections(standing) || t.budget.exhausted() != "" {
			t.result.Ending = runs.PatchAccepted
			return nil
		}
	case standing.Verdict == runs.Unverified && !t.in.Reproduces:
		t.result.Ending = runs.PatchUnproved
		return nil
	case !mayRetry:
		t.result.Ending = runs.PatchRejected
		t.result.Detail = string(standing.Verdict)
		return nil
	}
	ctx = onResearchQueue(ctx, "Show the model why: "+standing.fault())
	t.at = runs.Position{Round: round + 1, CallsLeft: t.in.Settings.RetryCalls}
	t.at.Knowledge.Memory, err = call(ctx, acts.Reconsider, candidate)
	return err
}

// noteObjections reports whether anything speaks against an accepted patch that its author has yet to hear.
func (t *trajectory) noteObjections(s standing) bool {
	isNew := false
	for _, objection := range s.objections() {
		isNew = isNew || !t.answered[objection]
		t.answered[objection] = true
	}
	return isNew
}
