package nightly

import (
	"context"
	"time"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/model"
)

// Preview is what a night would do now.
type Preview struct {
	backlog.Stock
	Estimate backlog.Estimate `json:"estimate"`
	Limits   backlog.Limits   `json:"limits"`
}

// PreviewPlan groups and ranks a plan's backlog and estimates its cost, with no model.
func PreviewPlan(ctx context.Context, env work.Env, plan Plan, onProgress func(line string)) (Preview, error) {
	now := time.Now()
	r := newRunner(env, Night{Name: plan.Name, Started: now, Deadline: now.Add(plan.Limits.Time)}, plan)
	r.onProgress = onProgress
	found, err := r.readSources(ctx)
	if err != nil {
		return Preview{}, err
	}
	if err := r.group(ctx, &found); err != nil {
		return Preview{}, err
	}
	summary, err := r.rank(ctx, found)
	if err != nil {
		return Preview{}, err
	}
	entries, err := r.backlog.Entries(ctx)
	if err != nil {
		return Preview{}, err
	}
	low, typical, high := guessUsages(plan.Settings)
	estimate := plan.Limits.Estimate(plan.Appetite(), summary.Due, entries, typical, plan.Settings.Cost)
	estimate.Low, estimate.High = backlog.Spread(entries, low, high, plan.Settings.Cost)
	return Preview{Stock: summary, Estimate: estimate, Limits: plan.Limits}, nil
}

// These are the tokens of one trajectory with its challenge, in runs on real bugs of small projects.
const (
	fewTokens     = 20_000
	typicalTokens = 40_000
	manyTokens    = 140_000
)

// guessUsages returns what a run is likely to use at least, typically and at most. Most runs need one trajectory,
// unless all start at once.
func guessUsages(s config.Settings) (low, typical, high model.Usage) {
	started := s.Trajectories
	if s.Switches().OneAtATime {
		started = 1
	}
	low = guessUsage(s, started*fewTokens)
	typical = guessUsage(s, started*typicalTokens)
	high = guessUsage(s, s.Trajectories*manyTokens)
	return low, typical, high
}

// guessUsage prices so many tokens, or the run's budget if that is less. It counts on no saving from a cache.
func guessUsage(s config.Settings, tokens int) model.Usage {
	const (
		// One token in so many is a reply's.
		tokensPerCompletion = 10
		// The patch and its challenge go to the synthesis model.
		synthesisShare = 0.5
	)
	tokens = min(tokens, s.MaxTokens)
	usage := model.Usage{Completion: tokens / tokensPerCompletion}
	usage.Prompt = tokens - usage.Completion
	usage.Cost = (1-synthesisShare)*s.Cost(usage) + synthesisShare*s.SynthesisPrices().Cost(usage)
	return usage
}
