package workflows

import (
	"cmp"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// maxMalformed unusable replies in a row end the analysis: such a model will not do better on the next.
const maxMalformed = 3

// TrajectoryInput starts one attempt at a crash that has been reproduced.
type TrajectoryInput struct {
	RepairInput
	Baseline runs.Baseline `json:"baseline"`
	Memory   store.Ref     `json:"memory"`
}

// TrajectoryResult is how an attempt ended.
type TrajectoryResult struct {
	runs.Trajectory
	// Convincing means that a patch was accepted, and that neither a check nor the review has a doubt about it.
	Convincing bool `json:"convincing"`
}

type trajectory struct {
	in       TrajectoryInput
	switches config.Switches
	builds   *builder
	budget   budget

	baseline  runs.Baseline
	knowledge activities.Knowledge
	result    TrajectoryResult
}

// Trajectory researches, proposes a patch and has it judged.
// A rejected patch goes back to the model, a bounded number of times.
func Trajectory(ctx workflow.Context, in TrajectoryInput) (TrajectoryResult, error) {
	in.label(ctx, projectKey.ValueSet(in.Project), crashKey.ValueSet(in.Baseline.Title))
	t := &trajectory{
		in:        in,
		switches:  in.Settings.Switches(),
		builds:    newBuilder(in.RepairInput),
		budget:    budget{limits: in.Settings},
		baseline:  in.Baseline,
		knowledge: activities.Knowledge{Memory: in.Memory},
	}
	for round := 1; t.result.Ending == ""; round++ {
		if err := t.round(ctx, round); err != nil {
			return t.result, err
		}
	}
	t.result.Number = in.Trajectory
	t.result.Usage = t.budget.used
	in.label(ctx, outcomeKey.ValueSet(string(t.result.Ending)))
	return t.result, nil
}

// round tries one patch. It sets the result's ending, unless another round is to follow.
func (t *trajectory) round(ctx workflow.Context, round int) error {
	calls := t.in.Settings.MaxCalls
	if round > 1 {
		calls = t.in.Settings.RetryCalls
	}
	if err := t.analyse(ctx, calls); err != nil {
		return err
	}
	keep, err := t.filter(ctx)
	if err != nil {
		return err
	}
	if err := t.synthesise(ctx, round, keep); err != nil || t.result.Ending != "" {
		return err
	}

	candidate := activities.CandidateInput{Task: t.in.Task, Round: round}
	judgement, err := t.validate(ctx, candidate)
	if err != nil {
		return err
	}
	switch {
	case judgement.Verdict == runs.Accepted:
		t.result.Ending = runs.PatchAccepted
		approved := t.review(ctx, candidate)
		t.result.Convincing = approved && len(judgement.Concerns) == 0
	case judgement.Verdict == runs.Unverified && !t.in.Reproduces:
		t.result.Ending = runs.PatchUnproved
	case round > t.in.Settings.Retries || !t.switches.Retry:
		t.result.Ending = runs.PatchRejected
		t.result.Detail = string(judgement.Verdict)
	default:
		ctx = onResearchQueue(ctx, "Show the model why: "+string(judgement.Verdict))
		t.knowledge.Memory, err = call(ctx, acts.Reconsider, candidate)
	}
	return err
}

func (t *trajectory) nextTurn() activities.Turn {
	return activities.Turn{Task: t.in.Task, Call: t.budget.used.Calls + 1, Knowledge: t.knowledge}
}

// analyse is the reason-and-act loop.
func (t *trajectory) analyse(ctx workflow.Context, calls int) error {
	malformed := 0
	for ; calls > 0 && malformed < maxMalformed && t.budget.allowsResearch(); calls-- {
		in := activities.AnalyseInput{Turn: t.nextTurn(), CallsLeft: calls - 1}
		summary := fmt.Sprintf("Call %d: reason and choose actions", in.Call)
		step, err := call(t.in.onModelQueue(ctx, summary), acts.Analyse, in)
		if err != nil {
			return err
		}
		t.budget.spend(step.Spent)
		workflow.SetCurrentDetails(ctx, codeBlock(step.Reasoning))
		if step.Malformed == "" {
			malformed = 0
		} else {
			malformed++
		}
		if err := t.search(ctx, step); err != nil || step.Done {
			return err
		}
	}
	return nil
}

// search runs a reply's searches side by side.
func (t *trajectory) search(ctx workflow.Context, step activities.AnalyseResult) error {
	t.knowledge = activities.Knowledge{Memory: step.Memory}
	searches := make([]workflow.Future, len(step.Searches))
	for i, action := range step.Searches {
		in := activities.SearchInput{Task: t.in.Task, Action: action, Open: step.Open, Report: t.baseline.Report}
		searches[i] = workflow.ExecuteActivity(onResearchQueue(ctx, action.String()), acts.Search, in)
	}
	for _, search := range searches {
		var found activities.SearchResult
		if err := search.Get(ctx, &found); err != nil {
			return err
		}
		t.budget.spend(found.Spent)
		t.knowledge.Results = append(t.knowledge.Results, found.Result)
	}
	return nil
}

// filter returns the numbers of the results that the patch's author is to see, or nil for all.
func (t *trajectory) filter(ctx workflow.Context) ([]int, error) {
	if !t.switches.Filter || !t.budget.allowsResearch() {
		return nil, nil
	}
	filtered, err := call(t.in.onModelQueue(ctx, "Keep what bears on the crash"), acts.Filter, t.nextTurn())
	if err != nil {
		return nil, err
	}
	t.budget.spend(filtered.Spent)
	t.knowledge = activities.Knowledge{Memory: filtered.Memory}
	return filtered.Keep, nil
}

// synthesise leaves the round's candidate in the ledger, or else ends the trajectory.
func (t *trajectory) synthesise(ctx workflow.Context, round int, keep []int) error {
	var mistake *activities.Mistake
	for _, temperature := range t.in.Settings.SynthesisTemperatures {
		if t.budget.exhausted() != "" {
			break
		}
		in := activities.SynthesiseInput{
			Turn: t.nextTurn(), Round: round, Keep: keep, Temperature: temperature, Mistake: mistake,
		}
		summary := fmt.Sprintf("Call %d: write the hypothesis and the patch", in.Call)
		written, err := call(t.in.onModelQueue(ctx, summary), acts.Synthesise, in)
		if err != nil {
			return err
		}
		t.budget.spend(written.Spent)
		t.result.Hypothesis = cmp.Or(written.Hypothesis, t.result.Hypothesis)
		if written.Mistake == nil {
			// The candidate now holds the memory.
			t.knowledge = activities.Knowledge{}
			workflow.SetCurrentDetails(ctx, codeBlock(written.Hypothesis+"\n\n"+written.Diff))
			return nil
		}
		mistake = written.Mistake
	}
	t.result.Ending = cmp.Or(t.budget.exhausted(), runs.NoPatch)
	if mistake != nil {
		t.result.Detail = mistake.Problem
	}
	return nil
}

func (t *trajectory) validate(ctx workflow.Context, candidate activities.CandidateInput) (runs.Judgement, error) {
	in := activities.JudgeInput{CandidateInput: candidate, Baseline: t.baseline}
	judgement, err := t.builds.judge(ctx, &in, &t.budget)
	t.baseline = in.Baseline
	return judgement, err
}

// review reports whether a model has nothing against an accepted patch.
// A review that fails or is stopped does not count against the patch.
func (t *trajectory) review(ctx workflow.Context, candidate activities.CandidateInput) bool {
	if !t.switches.Review || t.budget.exhausted() != "" {
		return true
	}
	in := activities.ReviewInput{CandidateInput: candidate, Call: t.nextTurn().Call}
	summary := fmt.Sprintf("Call %d: review the patch afresh", in.Call)
	reviewed, err := call(t.in.onModelQueue(ctx, summary), acts.Review, in)
	t.budget.spend(reviewed.Spent)
	if outcome, reason := explain(err); outcome == runs.OutcomeFailed || outcome == runs.OutcomeBadSetup {
		t.result.Detail = "not reviewed: " + reason
	}
	return reviewed.Review == nil || reviewed.Review.Grade == runs.Accurate
}
