// Package challenge judges somebody's patch, and has a model try to break it. That is a run like any other,
// with one candidate and no author, so it can be resumed, and has a report.
package challenge

import (
	"context"
	"errors"

	"github.com/spf13/pflag"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/validator"
	"github.com/code-researcher/code-researcher/worker"
)

// Result is a verdict on one patch. All but the validator's part is empty unless the patch was challenged.
type Result struct {
	validator.Result
	// Review is the challenger's opinion, if it gave one.
	Review *runs.Review `json:"review,omitempty"`
	Run    string       `json:"run,omitempty"`
	Usage  worker.Usage `json:"usage,omitzero"`
}

// modelFlags are those of a run's settings that bear on a challenge, beside the validator's.
var modelFlags = []string{
	"model-profile", "model", "model-timeout", "reasoning-effort", "max-output-tokens", "challenge-calls",
	"context-tokens", "max-tokens", "max-cost", "price-input", "price-cached", "price-output",
	"price-cache-write", "service-tier",
}

// AddFlags gives all the settings their defaults, and a flag to those of the validator and of the challenge.
func AddFlags(settings *config.Settings, flags *pflag.FlagSet) {
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	settings.AddFlags(all)
	settings.Trajectories = 1
	settings.Checking.AddFlags(flags)
	for _, name := range modelFlags {
		flags.AddFlag(all.Lookup(name))
	}
	flags.Lookup("model").Usage = "the model that challenges the patch"
	flags.Lookup("max-tokens").Usage = "the token budget of a challenge"
	flags.Lookup("max-cost").Usage = "the budget of money of a challenge; needs the prices"
}

// Job returns the job of a run that challenges a patch.
func Job(
	ctx context.Context, state config.State, pinned config.Pinned, diff []byte, settings config.Settings,
) (activities.Job, error) {
	if settings.Paper() {
		return activities.Job{}, fault.Setup("the paper profile has no challenge; leave out --profile paper")
	}
	patch, err := state.Blobs.Put(ctx, diff)
	return activities.Job{Case: pinned, Settings: settings, Patch: patch}, err
}

// Read takes the verdict from such a run's result. It is an error if the patch was not challenged as asked.
func Read(run worker.Result) (Result, error) {
	result := Result{Run: run.Run, Usage: run.Usage}
	result.Commit = run.Commit
	result.Baseline = run.Baseline
	switch run.Outcome {
	case worker.OutcomeBadSetup:
		return result, fault.Setup("%s", run.Summary)
	case worker.OutcomeFailed, worker.OutcomeCancelled:
		return result, errors.New(run.Summary)
	case worker.OutcomeNotReproduced:
		result.Judgement = runs.Judgement{
			Verdict: runs.NotReproduced, Summary: run.Baseline.Summary, Output: run.Baseline.Output,
			Checks: []runs.Check{}, Concerns: []runs.Concern{},
		}
		return result, nil
	}
	if len(run.Candidates) == 0 || len(run.Trajectories) == 0 {
		return result, errors.New("the run " + run.Run + " judged no patch")
	}
	result.Judgement = run.Candidates[0].Judgement
	result.Review = run.Candidates[0].Review
	result.Evidence = run.Evidence
	if failure := run.Trajectories[0].Detail; result.Verdict == runs.Accepted && failure != "" {
		return result, errors.New("the patch passed the checks, but was " + failure)
	}
	return result, nil
}
