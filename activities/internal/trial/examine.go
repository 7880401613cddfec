package trial

import (
	"context"

	"github.com/code-researcher/code-researcher/activities/internal/conclusion"
	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/validator"
)

// Examine reproduces the trial's crash and judges another agent's patches, if its arm has any. It asks no model.
func (t *Trial) Examine(ctx context.Context) (End, error) {
	v, err := t.Validator(ctx, t.job.Case, t.job.Settings.Checking)
	if err != nil {
		return End{}, err
	}
	baseline, err := t.records.Baseline(ctx, t.in.Bug, t.in.Pass, func() (runs.Baseline, error) {
		return v.Reproduce(ctx)
	})
	if err != nil {
		return End{}, err
	}
	result := runs.Result{Outcome: runs.OutcomeNotReproduced, Summary: baseline.Summary, Baseline: baseline}
	if baseline.Reproduced() && t.arm.Kind == score.Predictions {
		if err := t.judgePredictions(ctx, v, &result); err != nil {
			return End{}, err
		}
	}
	outcome, err := t.compare(ctx, result)
	if err != nil {
		return End{}, err
	}
	if baseline.Reproduced() && t.arm.Kind == score.Preparation {
		outcome.Trial.Status = score.Reproduced
	}
	return t.end(ctx, outcome)
}

// judgePredictions treats each of another agent's tries as a trajectory with one round.
func (t *Trial) judgePredictions(ctx context.Context, v *validator.Validator, result *runs.Result) error {
	for i, patch := range t.arm.Patches[t.bug.Name] {
		number := i + 1
		if patch == "" {
			result.Trajectories = append(result.Trajectories, runs.Trajectory{Number: number, Ending: runs.NoPatch})
			continue
		}
		diff, err := t.Blobs.Get(ctx, patch)
		if err != nil {
			return err
		}
		judgement, err := t.records.Judgement(ctx, t.in.Bug, patch, func() (runs.Judgement, error) {
			return v.Judge(ctx, result.Baseline, diff)
		})
		if err != nil {
			return err
		}
		trajectory := runs.Trajectory{Number: number, Ending: runs.PatchAccepted}
		if judgement.Verdict != runs.Accepted {
			trajectory.Ending = runs.PatchRejected
			trajectory.Detail = text.Line(string(judgement.Verdict)+": "+judgement.Summary, work.MaxLine)
		}
		result.Trajectories = append(result.Trajectories, trajectory)
		result.Candidates = append(result.Candidates, runs.Candidate{
			Trajectory: number, Round: 1, Patch: patch, Diff: text.Decode(diff), Judgement: judgement,
		})
	}
	conclusion.Decide(result, "", "")
	return nil
}
