package workflows

import (
	"cmp"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/queue"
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
	TrajectoryInput
	budget
	switches config.Switches
	known    activities.Knowledge
	result   TrajectoryResult
}

// Trajectory researches, proposes a patch and has it judged. A rejection goes back to the model, a bounded number of times.
func Trajectory(ctx workflow.Context, in TrajectoryInput) (TrajectoryResult, error) {
	in.label(ctx, projectKey.ValueSet(in.Project), crashKey.ValueSet(in.Baseline.Title))
	t := &trajectory{TrajectoryInput: in, switches: in.Settings.Switches(), budget: budget{limits: in.Settings}, known: activities.Knowledge{Memory: in.Memory}}
	for round := 1; t.result.Ending == ""; round++ {
		if err := t.round(ctx, activities.CandidateInput{Task: in.Task, Round: round}); err != nil {
			return t.result, err
		}
	}
	t.result.Number, t.result.Usage = in.Trajectory, t.used
	in.label(ctx, outcomeKey.ValueSet(string(t.result.Ending)))
	return t.result, nil
}

func (t *trajectory) round(ctx workflow.Context, candidate activities.CandidateInput) (err error) {
	calls := t.Settings.MaxCalls
	if candidate.Round > 1 {
		calls = t.Settings.RetryCalls
	}
	if err := t.analyse(ctx, calls); err != nil {
		return err
	}
	if err := t.synthesise(ctx, candidate.Round); err != nil || t.result.Ending != "" {
		return err
	}
	judgement, err := t.validate(ctx, candidate)
	switch {
	case err != nil:
		return err
	case judgement.Verdict == runs.Accepted:
		t.result.Ending = runs.PatchAccepted
		t.result.Convincing = t.review(ctx, candidate) && len(judgement.Concerns) == 0
	case judgement.Verdict == runs.Unverified && !t.Reproduces:
		t.result.Ending = runs.PatchUnproved
	case candidate.Round > t.Settings.Retries || !t.switches.Retry:
		t.result.Ending, t.result.Detail = runs.PatchRejected, string(judgement.Verdict)
	default:
		t.known.Memory, err = call(t.researching(ctx, "Show the model why: "+string(judgement.Verdict)), do.Reconsider, candidate)
	}
	return err
}

func (t *trajectory) turn() activities.Turn {
	return activities.Turn{Task: t.Task, Call: t.used.Calls + 1, Knowledge: t.known}
}

// analyse is the reason-and-act loop.
func (t *trajectory) analyse(ctx workflow.Context, calls int) error {
	for malformed := 0; calls > 0 && malformed < maxMalformed && t.spentBeyond(analysisShare) == ""; calls-- {
		step, err := call(t.asking(ctx, fmt.Sprintf("Call %d: reason and choose actions", t.used.Calls+1)),
			do.Analyse, activities.AnalyseInput{Turn: t.turn(), CallsLeft: calls - 1})
		if err != nil {
			return err
		}
		t.spend(step.Spent)
		workflow.SetCurrentDetails(ctx, quote(step.Reasoning))
		if malformed++; step.Malformed == "" {
			malformed = 0
		}
		if err := t.search(ctx, step); err != nil || step.Done {
			return err
		}
	}
	return nil
}

func (t *trajectory) search(ctx workflow.Context, step activities.AnalyseResult) error {
	t.known = activities.Knowledge{Memory: step.Memory}
	searches := make([]workflow.Future, len(step.Searches))
	for i, action := range step.Searches {
		searches[i] = workflow.ExecuteActivity(t.researching(ctx, action.String()), do.Search,
			activities.SearchInput{Task: t.Task, Action: action, Open: step.Open, Report: t.Baseline.Report})
	}
	for _, search := range searches {
		var found activities.SearchResult
		if err := search.Get(ctx, &found); err != nil {
			return err
		}
		t.spend(found.Spent)
		t.known.Results = append(t.known.Results, found.Result)
	}
	return nil
}

// synthesise leaves the round's candidate in the ledger, or else ends the trajectory.
func (t *trajectory) synthesise(ctx workflow.Context, round int) error {
	try := activities.SynthesiseInput{Round: round}
	if t.switches.Filter && t.spentBeyond(analysisShare) == "" {
		filtered, err := call(t.asking(ctx, "Keep what bears on the crash"), do.Filter, t.turn())
		if err != nil {
			return err
		}
		t.spend(filtered.Spent)
		t.known, try.Keep = activities.Knowledge{Memory: filtered.Memory}, filtered.Keep
	}
	for _, temperature := range t.Settings.SynthesisTemperatures {
		if t.spentBeyond(1) != "" {
			break
		}
		try.Turn, try.Temperature = t.turn(), temperature
		written, err := call(t.asking(ctx, fmt.Sprintf("Call %d: write the hypothesis and the patch", try.Call)), do.Synthesise, try)
		if err != nil {
			return err
		}
		t.spend(written.Spent)
		t.result.Hypothesis = cmp.Or(written.Hypothesis, t.result.Hypothesis)
		if try.Mistake = written.Mistake; try.Mistake == nil {
			t.known = activities.Knowledge{}
			workflow.SetCurrentDetails(ctx, quote(written.Hypothesis+"\n\n"+written.Diff))
			return nil
		}
	}
	if t.result.Ending = cmp.Or(t.spentBeyond(1), runs.NoPatch); try.Mistake != nil {
		t.result.Detail = try.Mistake.Problem
	}
	return nil
}

func (t *trajectory) validate(ctx workflow.Context, candidate activities.CandidateInput) (judgement runs.Judgement, err error) {
	err = untilDone(func(moved bool) (err error) {
		if moved {
			err = t.move(ctx)
		}
		if err == nil {
			judgement, err = t.judge(ctx, activities.JudgeInput{CandidateInput: candidate, Baseline: t.Baseline})
		}
		return err
	})
	return judgement, err
}

// move finds another host. A patch is only ever judged against what the same host's unpatched build did.
func (t *trajectory) move(ctx workflow.Context) error {
	if err := t.build(ctx); err != nil || !t.Reproduces {
		return err
	}
	baseline, err := onHost(ctx, t.RepairInput, queue.Next, "Reproduce the crash on the new host",
		do.ReproduceAgain, activities.BriefInput{Task: t.Task, Baseline: t.Baseline})
	if err == nil {
		t.Baseline = baseline
	}
	return err
}

func (t *trajectory) judge(ctx workflow.Context, in activities.JudgeInput) (runs.Judgement, error) {
	judged, err := onHost(ctx, t.RepairInput, queue.Waiting, "Apply the patch and rebuild", do.BuildPatch, in)
	if t.spend(judged.Spent); err == nil && judged.Verdict == "" {
		judged, err = onHost(ctx, t.RepairInput, queue.Next, "Rerun the reproducer and the checks", do.Judge, in)
		t.spend(judged.Spent)
	}
	return judged.Judgement, err
}

// review reports whether a model has nothing against an accepted patch. A review that fails or is stopped costs the patch nothing.
func (t *trajectory) review(ctx workflow.Context, candidate activities.CandidateInput) bool {
	if !t.switches.Review || t.spentBeyond(1) != "" {
		return true
	}
	reviewed, err := call(t.asking(ctx, fmt.Sprintf("Call %d: review the patch afresh", t.used.Calls+1)),
		do.Review, activities.ReviewInput{CandidateInput: candidate, Call: t.used.Calls + 1})
	t.spend(reviewed.Spent)
	if outcome, reason := explain(err); outcome == runs.OutcomeFailed || outcome == runs.OutcomeBadSetup {
		t.result.Detail = "not reviewed: " + reason
	}
	return reviewed.Review == nil || reviewed.Review.Grade == runs.Accurate
}
