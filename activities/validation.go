package activities

import (
	"context"
	"time"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/validator"
)

// keyCheckDelay is how long a build may run before the key is tried, so that a wrong key is not found out an hour later.
const keyCheckDelay = 15 * time.Second

func (w *work) validator(ctx context.Context) (*validator.Validator, error) {
	v, err := validator.New(ctx, w.state, w.blobs, w.Case, w.Settings.Checking)
	if err == nil {
		v.UsePool(w.trees)
	}
	return v, err
}

// Build makes the unpatched build.
func (a *Activities) Build(ctx context.Context, task Task) (Spent, error) {
	return attempt(ctx, a, task, func(ctx context.Context, w *work) (Spent, error) { return w.build(ctx, "built the unpatched commit") })
}

func (w *work) build(ctx context.Context, summary string) (Spent, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer time.AfterFunc(keyCheckDelay, func() {
		if w.model != nil && !w.Replay {
			client, err := w.client()
			if err == nil {
				err = client.CheckKey(ctx)
			}
			if err != nil {
				stop(err)
			}
		}
	}).Stop()
	v, err := w.validator(ctx)
	if err == nil {
		err = v.Build(ctx)
	}
	if cause := context.Cause(ctx); fault.IsSetup(cause) {
		return Spent{}, cause
	} else if err != nil {
		return Spent{}, err
	}
	return w.log(ctx, runs.Step{Kind: runs.Building, Summary: summary})
}

// Reproduce runs the reproducer on the unpatched build.
func (a *Activities) Reproduce(ctx context.Context, task Task) (runs.Baseline, error) {
	return attempt(ctx, a, task, func(ctx context.Context, w *work) (runs.Baseline, error) { return w.reproduce(ctx) })
}

func (w *work) reproduce(ctx context.Context) (baseline runs.Baseline, err error) {
	v, err := w.validator(ctx)
	if err != nil {
		return baseline, err
	}
	if baseline, err = v.Reproduce(ctx); err != nil {
		return baseline, err
	}
	_, err = w.log(ctx, runs.Step{Kind: runs.Reproducing, Summary: baseline.Summary, Detail: baseline.Output, Warnings: baseline.Warnings})
	return baseline, err
}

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

// BuildPatch applies and builds a candidate. There is a verdict only if that settles it, or if an equal patch has had one.
func (a *Activities) BuildPatch(ctx context.Context, in JudgeInput) (JudgeResult, error) {
	return a.judge(ctx, in, (*validator.Validator).BuildPatch)
}

// Judge runs the reproducer and the other checks on a candidate.
func (a *Activities) Judge(ctx context.Context, in JudgeInput) (JudgeResult, error) {
	return a.judge(ctx, in, (*validator.Validator).Judge)
}

type stage func(*validator.Validator, context.Context, runs.Baseline, []byte) (runs.Judgement, error)

func (a *Activities) judge(ctx context.Context, in JudgeInput, run stage) (JudgeResult, error) {
	return attempt(ctx, a, in.Task, func(ctx context.Context, w *work) (result JudgeResult, err error) {
		candidate, err := w.ledger.Candidate(ctx, in.Trajectory, in.Round)
		if err != nil {
			return result, err
		}
		if result.Judgement, err = w.judgeOnce(ctx, candidate, in.Baseline, run); err != nil {
			return result, err
		}
		step := runs.Step{Kind: runs.Building, Summary: "built the patch"}
		if result.Verdict != "" {
			step = runs.Step{Kind: runs.Judging, Summary: string(result.Verdict) + ": " + result.Summary, Detail: result.Output}
			candidate.Judgement = result.Judgement
			if err := w.ledger.Propose(ctx, candidate); err != nil {
				return result, err
			}
		}
		result.Spent, err = w.log(ctx, step)
		return result, err
	})
}

// judgeOnce makes trajectories with equal patches share one judgement.
func (w *work) judgeOnce(ctx context.Context, candidate runs.Candidate, baseline runs.Baseline, run stage) (judgement runs.Judgement, err error) {
	lock, err := state.Lock(ctx, w.state.Join(state.PatchLocks, w.task.Run, string(candidate.Patch)))
	if err != nil {
		return judgement, err
	}
	defer lock.Close()
	// Waiting for a twin, a tree or a slot is not work, and costs the trajectory none of its time.
	waited := time.Since(w.began)
	defer func() { w.began = w.began.Add(waited) }()
	if earlier, err := w.ledger.Judged(ctx, candidate.Patch); err != nil {
		return judgement, err
	} else if earlier != nil {
		return *earlier, nil
	}
	diff, err := w.blobs.Get(ctx, candidate.Patch)
	if err != nil {
		return judgement, err
	}
	v, err := w.validator(ctx)
	if err != nil {
		return judgement, err
	}
	defer func() { waited += v.Waited() }()
	if judgement, err = run(v, ctx, baseline, diff); err != nil || judgement.Verdict == "" {
		return judgement, err
	}
	return judgement, w.ledger.Judge(ctx, candidate.Patch, judgement)
}
