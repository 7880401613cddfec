package judge

import (
	"context"
	"slices"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// Replay tries an accepted candidate with those of the counterexamples that it has not met, and records it.
func Replay(
	ctx context.Context, run *work.Run, baseline runs.Baseline,
	candidate *runs.Candidate, counterexamples []runs.Counterexample,
) error {
	if !hasYetToMeet(*candidate, counterexamples) {
		return run.Ledger.Propose(ctx, *candidate)
	}
	diff, err := run.Blobs.Get(ctx, candidate.Patch)
	if err != nil {
		return err
	}
	v, err := run.Validator(ctx)
	if err != nil {
		return err
	}
	judgement, err := v.Replay(ctx, baseline, diff, candidate.Judgement, counterexamples)
	if err != nil {
		return err
	}
	run.Discount(v.Waited())
	candidate.Judgement = judgement
	// The validator has written the summary anew.
	if candidate.Verdict == runs.Accepted && candidate.TestLeftOut != "" {
		candidate.Summary += leftOutSentence
	}
	return run.Ledger.Propose(ctx, *candidate)
}

func hasYetToMeet(candidate runs.Candidate, counterexamples []runs.Counterexample) bool {
	isNew := func(c runs.Counterexample) bool {
		return !slices.ContainsFunc(candidate.Replays, func(r runs.Replay) bool { return r.SameTest(c) })
	}
	return candidate.Verdict == runs.Accepted && slices.ContainsFunc(counterexamples, isNew)
}

// CrossExamine tries each accepted candidate with the counterexamples that were found after it was judged,
// so that all are ranked on the same inputs. It returns how many candidates that concerned.
func CrossExamine(ctx context.Context, run *work.Run, baseline runs.Baseline) (int, error) {
	all, err := run.Ledger.Candidates(ctx)
	if err != nil {
		return 0, err
	}
	counterexamples := runs.Counterexamples(all)
	examined := 0
	for _, candidate := range all {
		if !hasYetToMeet(candidate, counterexamples) {
			continue
		}
		if err := Replay(ctx, run, baseline, &candidate, counterexamples); err != nil {
			return 0, err
		}
		examined++
	}
	return examined, nil
}

// ForHistory leaves out the scripts and the output of a judgement's replays, which a workflow does not need.
func ForHistory(judgement runs.Judgement) runs.Judgement {
	whole := judgement.Replays
	judgement.Replays = nil
	for _, replay := range whole {
		judgement.Replays = append(judgement.Replays, runs.Replay{Effect: replay.Effect, Evidence: replay.Evidence})
	}
	return judgement
}
