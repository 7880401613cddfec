package activities

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/eval"
	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/tools"
)

// maxCodeWords bounds the searches for one message, which may quote a whole report.
const maxCodeWords = 200

// ScoreRun compares a trial's run, which has ended, with the maintainers' fix.
func (a *Activities) ScoreRun(ctx context.Context, in TrialInput) (TrialEnd, error) {
	return attemptTrial(ctx, a, in, (*trial).scoreRun)
}

func (t *trial) scoreRun(ctx context.Context) (end TrialEnd, err error) {
	run, errRun := t.ledger.Run(ctx)
	result, errResult := t.ledger.Result(ctx)
	steps, errSteps := t.ledger.Steps(ctx, nil)
	if err := errors.Join(errRun, errResult, errSteps); err != nil {
		return end, err
	} else if result == nil {
		return t.end(ctx, t.outcome(score.Fault, fmt.Sprintf("the run %s ended without a result; see %s", run.ID, t.state.Log())))
	}
	if len(result.Trajectories) > 0 {
		if t.fix.Symbols, err = t.citedSymbols(ctx); err != nil {
			return end, err
		}
	}
	o, err := t.compare(ctx, *result)
	if err != nil {
		return end, err
	}
	worked, longest := map[int]time.Duration{}, time.Duration(0)
	for _, step := range steps {
		worked[step.Trajectory] += step.Took
	}
	for i, trajectory := range result.Trajectories {
		seen, err := t.seenBy(ctx, trajectory.Number, result.Baseline, steps)
		if err != nil {
			return end, err
		}
		row := &o.Rows[i]
		if row.Run, row.Spent = run.ID, t.spending(trajectory.Usage, worked[trajectory.Number]); t.arm.Kind == score.Research {
			row.Read = append([]string{}, trajectory.Files...)
		}
		row.SymbolsSeen, row.CommitsSeen = score.Share(t.fix.Symbols, seen.Has), score.Share(t.fix.Commits, seen.HasCommit)
		longest = max(longest, worked[trajectory.Number])
	}
	o.Trial.Run, o.Trial.Out, o.Trial.Spent = run.ID, run.Out, t.spending(result.Usage, worked[0]+longest)
	return t.end(ctx, o)
}

func (t *trial) spending(used model.Usage, took time.Duration) *score.Spend {
	return score.Spending(used, used.Cost > 0 || t.Settings.Cost(model.Usage{Prompt: 1, Completion: 1}) > 0, took)
}

// compare gives a row for each trajectory of a result, whose candidates are ranked.
func (t *trial) compare(ctx context.Context, result runs.Result) (eval.Outcome, error) {
	o := t.outcome(statusOf(result.Outcome), result.Summary)
	if o.Trial.Warnings = slices.Concat(o.Trial.Warnings, result.Baseline.Warnings); result.Baseline.Reproduced() {
		o.Trial.Title, o.Report = result.Baseline.Title, result.Baseline.Report
	}
	for _, trajectory := range result.Trajectories {
		row := score.Row{Case: t.bug.Name, Arm: t.arm.Name, Trajectory: trajectory.Number, Ending: trajectory.Ending, Detail: trajectory.Detail}
		for _, candidate := range result.Candidates {
			if candidate.Trajectory == row.Trajectory && candidate.Round > row.Rounds {
				row.Rounds, row.Verdict, row.Concerns, row.Patch = candidate.Round, candidate.Verdict, len(candidate.Concerns), candidate.Patch
				row.RankedFirst = result.Candidates[0].Trajectory == row.Trajectory
			}
		}
		row.Resolved = row.Verdict == runs.Accepted
		row.Fault = !row.Resolved && (row.Ending == runs.Broken || row.Ending == runs.Stopped)
		if err := t.locate(ctx, &row); err != nil {
			return o, err
		}
		o.Rows = append(o.Rows, row)
	}
	return o, nil
}

func (t *trial) locate(ctx context.Context, row *score.Row) error {
	diff, err := t.blobs.Get(ctx, row.Patch)
	if err != nil || diff == nil {
		return err
	}
	repo, err := t.Case.Repository(ctx, t.state)
	if err != nil {
		return err
	}
	edits, applies, err := score.Locate(ctx, repo, t.Case.Commit, diff)
	row.Edited = edits.Code()
	if row.Compare(t.fix.Edits); !applies {
		row.FunctionOverlap = nil
	}
	return err
}

// citedSymbols returns the words of the maintainers' message that the commit defines.
func (t *trial) citedSymbols(ctx context.Context) (symbols []string, err error) {
	words := score.CodeWords(t.fix.Message)
	if len(words) == 0 {
		return nil, nil
	}
	searcher, release, err := t.searcher(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	for _, word := range words[:min(len(words), maxCodeWords)] {
		found, err := searcher.Do(ctx, tools.Action{Name: "search_definition", Args: []string{word}}, tools.Scope{Results: 1})
		if _, unknown := errors.AsType[*tools.BadAction](err); err != nil && !unknown {
			return nil, err
		}
		if slices.ContainsFunc(found.Definitions, func(d tools.Definition) bool { return d.Name == word || strings.HasSuffix(d.Name, "::"+word) }) {
			symbols = append(symbols, word)
		}
	}
	return symbols, nil
}

// seenBy returns the words that a trajectory was shown, apart from the crash's report, which every agent has.
func (t *trial) seenBy(ctx context.Context, trajectory int, baseline runs.Baseline, steps []runs.Step) (score.Words, error) {
	seen := score.Words{}
	if len(t.fix.Symbols)+len(t.fix.Commits) == 0 {
		return seen, nil
	}
	exchanges, errExchanges := t.ledger.Exchanges(ctx)
	report, errReport := store.Load[crash.Report](ctx, t.blobs, baseline.Report)
	if err := errors.Join(errExchanges, errReport); err != nil {
		return nil, err
	}
	given := strings.Join([]string{report.Title, baseline.Summary, report.Text}, "\n")
	for _, exchange := range exchanges {
		if exchange.Trajectory != trajectory || exchange.Kind == runs.Reviewing {
			continue
		}
		request, err := store.Load[model.Request](ctx, t.blobs, exchange.Request)
		if err != nil {
			return nil, err
		}
		for _, message := range request.Messages {
			if message.Role == model.User {
				seen.AddBeyond(message.Content, given)
			}
		}
	}
	for _, step := range steps {
		if step.Trajectory == trajectory {
			seen.Add(strings.Join(step.Commits, " "))
		}
	}
	return seen, nil
}

// Examine reproduces a trial's crash and judges another agent's patches, if its arm has any. It asks no model.
func (a *Activities) Examine(ctx context.Context, in TrialInput) (TrialEnd, error) {
	return attemptTrial(ctx, a, in, (*trial).examine)
}

func (t *trial) examine(ctx context.Context) (end TrialEnd, err error) {
	v, err := t.validator(ctx)
	if err != nil {
		return end, err
	}
	baseline, err := t.records.Baseline(ctx, t.Bug, t.Pass, func() (runs.Baseline, error) { return v.Reproduce(ctx) })
	if err != nil {
		return end, err
	}
	result := runs.Result{Outcome: runs.OutcomeNotReproduced, Summary: baseline.Summary, Baseline: baseline}
	if baseline.Reproduced() && t.arm.Kind == score.Predictions {
		err := t.judgePredictions(ctx, &result, func(diff []byte) (runs.Judgement, error) { return v.Judge(ctx, baseline, diff) })
		if err != nil {
			return end, err
		}
	}
	o, err := t.compare(ctx, result)
	if err != nil {
		return end, err
	} else if baseline.Reproduced() && t.arm.Kind == score.Preparation {
		o.Trial.Status = score.Reproduced
	}
	return t.end(ctx, o)
}

// judgePredictions takes each of another agent's tries for a trajectory with one round.
func (t *trial) judgePredictions(ctx context.Context, result *runs.Result, judge func([]byte) (runs.Judgement, error)) error {
	for i, patch := range t.arm.Patches[t.bug.Name] {
		trajectory := runs.Trajectory{Number: i + 1, Ending: runs.NoPatch}
		if patch != "" {
			diff, err := t.blobs.Get(ctx, patch)
			if err != nil {
				return err
			}
			candidate := runs.Candidate{Trajectory: i + 1, Round: 1, Patch: patch, Diff: text.Decode(diff)}
			if candidate.Judgement, err = t.records.Judgement(ctx, t.Bug, patch, func() (runs.Judgement, error) { return judge(diff) }); err != nil {
				return err
			}
			if trajectory.Ending = runs.PatchAccepted; candidate.Verdict != runs.Accepted {
				trajectory.Ending, trajectory.Detail = runs.PatchRejected, text.Line(string(candidate.Verdict)+": "+candidate.Summary, 2*maxSummary)
			}
			result.Candidates = append(result.Candidates, candidate)
		}
		result.Trajectories = append(result.Trajectories, trajectory)
	}
	runs.Rank(result.Candidates)
	decide(result, ConcludeInput{Baseline: result.Baseline})
	return nil
}
