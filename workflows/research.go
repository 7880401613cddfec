package workflows

import (
	"cmp"
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// maxMalformed unusable replies in a row end the analysis: such a model will not do better on the next.
const maxMalformed = 3

// propose leaves the round's candidate in the ledger, or else ends the trajectory.
func (t *trajectory) propose(ctx workflow.Context) error {
	if t.in.GivenPatch {
		return nil
	}
	last, err := t.analyse(ctx)
	switch {
	case err != nil:
		return err
	case last.Stands:
		t.result.Ending = runs.PatchAccepted
		return nil
	case last.Diff != "":
		showPatch(ctx, last.Hypothesis, last.Diff)
		return nil
	}
	if err := t.filter(ctx); err != nil {
		return err
	}
	return t.synthesise(ctx)
}

func showPatch(ctx workflow.Context, hypothesis, diff string) {
	workflow.SetCurrentDetails(ctx, codeBlock(hypothesis+"\n\n"+diff))
}

func (t *trajectory) nextTurn(knowledge activities.Knowledge) activities.Turn {
	return activities.Turn{Task: t.in.Task, Call: t.budget.used.Calls + 1, Knowledge: knowledge}
}

// analyse is the reason-and-act loop. It returns its last step.
func (t *trajectory) analyse(ctx workflow.Context) (step activities.AnalyseResult, err error) {
	round := t.at.Round
	malformed := 0
	for t.at.CallsLeft > 0 && t.budget.allowsResearch() {
		in := activities.AnalyseInput{
			Turn: t.nextTurn(t.at.Knowledge), CallsLeft: t.at.CallsLeft - 1,
			Round: round, MayStand: round > 1 && t.acceptedRound == round-1, Cause: t.newsOfCause(ctx),
		}
		summary := fmt.Sprintf("Call %d: reason and choose actions", in.Call)
		if step, err = ask(ctx, t.in.RepairInput, summary, acts.Analyse, in); err != nil {
			return step, err
		}
		t.budget.spend(step.Spent)
		t.result.Hypothesis = cmp.Or(step.Hypothesis, t.result.Hypothesis)
		workflow.SetCurrentDetails(ctx, codeBlock(step.Reasoning))
		if step.Malformed == "" {
			malformed = 0
		} else {
			malformed++
		}
		switch {
		case step.Declined != "":
		case step.Done, malformed == maxMalformed:
			t.at.CallsLeft = 0
		default:
			t.at.CallsLeft--
		}
		t.at.Writing = runs.Writing{}
		if t.at.Knowledge, err = t.act(ctx, step); err != nil {
			return step, err
		}
	}
	return step, nil
}

// act runs a reply's searches side by side, and then its scripts in turn.
func (t *trajectory) act(ctx workflow.Context, step activities.AnalyseResult) (activities.Knowledge, error) {
	knowledge := activities.Knowledge{Memory: step.Memory}
	searches := make([]func() (activities.SearchResult, error), len(step.Searches))
	for i, action := range step.Searches {
		in := activities.SearchInput{Task: t.in.Task, Action: action, Open: step.Open, Report: t.baseline.Report}
		searches[i] = start(onResearchQueue(ctx, action.String()), acts.Search, in)
	}
	for _, await := range searches {
		found, err := await()
		if err != nil {
			return knowledge, err
		}
		t.budget.spend(found.Spent)
		knowledge.Results = append(knowledge.Results, found.Result)
	}
	for _, experiment := range step.Experiments {
		in := activities.ExperimentInput{Task: t.in.Task, Baseline: t.baseline, Experiment: experiment}
		output, err := onTree(ctx, t.builds, "Run the model's script", acts.Experiment, &in, &in.Baseline)
		if err != nil {
			return knowledge, err
		}
		t.baseline = in.Baseline
		t.budget.spend(output.Spent)
		knowledge.Results = append(knowledge.Results, output.Result)
	}
	return knowledge, nil
}

// filter chooses the results that the patch's author is to see.
func (t *trajectory) filter(ctx workflow.Context) error {
	if !t.switches.Filter || t.at.Writing.Filtered || !t.budget.allowsResearch() {
		return nil
	}
	filtered, err := ask(ctx, t.in.RepairInput, "Keep what bears on the crash", acts.Filter, t.nextTurn(t.at.Knowledge))
	if err != nil {
		return err
	}
	t.budget.spend(filtered.Spent)
	t.at.Knowledge = activities.Knowledge{Memory: filtered.Memory}
	t.at.Writing.Keep = filtered.Keep
	t.at.Writing.Filtered = filtered.Declined == ""
	return nil
}

// synthesise asks for the patch in a call of its own, and ends the trajectory if none comes.
func (t *trajectory) synthesise(ctx workflow.Context) error {
	writing := &t.at.Writing
	temperatures := t.in.Settings.SynthesisTemperatures
	var problem string
	for writing.Tries < len(temperatures) && t.budget.exhausted() == "" {
		in := activities.SynthesiseInput{
			Turn: t.nextTurn(t.at.Knowledge), Round: t.at.Round, Keep: writing.Keep,
			Temperature: temperatures[writing.Tries], Mistake: writing.Mistake,
		}
		summary := fmt.Sprintf("Call %d: write the hypothesis and the patch", in.Call)
		written, err := ask(ctx, t.in.RepairInput, summary, acts.Synthesise, in)
		if err != nil {
			return err
		}
		t.budget.spend(written.Spent)
		t.result.Hypothesis = cmp.Or(written.Hypothesis, t.result.Hypothesis)
		if written.Mistake == nil {
			showPatch(ctx, written.Hypothesis, written.Diff)
			return nil
		}
		problem = written.Mistake.Problem
		if written.Declined == "" {
			writing.Tries++
			writing.Mistake = written.Mistake
		}
	}
	t.result.Ending = cmp.Or(t.budget.exhausted(), runs.NoPatch)
	t.result.Detail = problem
	if t.result.Ending != runs.NoPatch {
		t.result.Halt = &runs.Halt{Position: t.at, Budget: t.budget.limits, Worked: t.budget.worked}
	}
	return nil
}
