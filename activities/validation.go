package activities

import (
	"context"
	"time"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/validator"
)

// JudgeInput asks the validator about a candidate.
type JudgeInput struct {
	CandidateInput
	Baseline runs.Baseline `json:"baseline"`
}

// JudgeResult is the validator's answer.
type JudgeResult struct {
	runs.Judgement
	Spent
}

// BuildPatch applies and builds a candidate.
// There is a verdict only if that settles it, or if an equal patch has had one.
func (a *Activities) BuildPatch(ctx context.Context, in JudgeInput) (JudgeResult, error) {
	return a.judge(ctx, in, (*validator.Validator).BuildPatch)
}

// Judge runs the reproducer and the other checks on a candidate.
func (a *Activities) Judge(ctx context.Context, in JudgeInput) (JudgeResult, error) {
	return a.judge(ctx, in, (*validator.Validator).Judge)
}

// stage is a method of the validator that may give a patch its verdict.
type stage func(*validator.Validator, context.Context, runs.Baseline, []byte) (runs.Judgement, error)

func (a *Activities) judge(ctx context.Context, in JudgeInput, stage stage) (result JudgeResult, err error) {
	run, err := a.openRun(ctx, in.Task)
	if err != nil {
		return result, err
	}
	candidate, err := run.Ledger.Candidate(ctx, in.Trajectory, in.Round)
	if err != nil {
		return result, err
	}
	if result.Judgement, err = judgeOnce(ctx, run, candidate.Patch, in.Baseline, stage); err != nil {
		return result, err
	}
	step := runs.Step{Kind: runs.Building, Summary: "built the patch"}
	if result.Verdict != "" {
		summary := string(result.Verdict) + ": " + result.Summary
		step = runs.Step{Kind: runs.Judging, Summary: summary, Detail: result.Output}
		candidate.Judgement = result.Judgement
		if err := run.Ledger.Propose(ctx, candidate); err != nil {
			return result, err
		}
	}
	result.Spent, err = run.Record(ctx, step)
	return result, err
}

// judgeOnce makes trajectories with equal patches share one judgement.
// Waiting for such a twin or for a tree is not work, and costs the trajectory none of its time.
func judgeOnce(
	ctx context.Context, run *work.Run, patch store.Ref, baseline runs.Baseline, stage stage,
) (judgement runs.Judgement, err error) {
	began := time.Now()
	lock, err := state.Lock(ctx, run.Dir.Join(state.PatchLocks, run.Ledger.ID, string(patch)))
	if err != nil {
		return judgement, err
	}
	defer lock.Close()
	run.Discount(time.Since(began))

	earlier, err := run.Ledger.Judged(ctx, patch)
	if err != nil {
		return judgement, err
	}
	if earlier != nil {
		return *earlier, nil
	}
	diff, err := run.Blobs.Get(ctx, patch)
	if err != nil {
		return judgement, err
	}
	v, err := run.Validator(ctx)
	if err != nil {
		return judgement, err
	}
	judgement, err = stage(v, ctx, baseline, diff)
	run.Discount(v.Waited())
	if err != nil || judgement.Verdict == "" {
		return judgement, err
	}
	return judgement, run.Ledger.Judge(ctx, patch, judgement)
}
