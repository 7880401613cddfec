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
func PreviewPlan(ctx context.Context, env work.Env, plan Plan) (Preview, error) {
	now := time.Now()
	r := newRunner(env, Night{Name: plan.Name, Started: now, Deadline: now.Add(plan.Limits.Time)}, plan)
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
	guess := guessUsage(plan.Settings)
	estimate := plan.Limits.Estimate(plan.Appetite(), summary.Due, entries, guess, plan.Settings.Cost)
	return Preview{Stock: summary, Estimate: estimate, Limits: plan.Limits}, nil
}

// guessUsage supposes that each trajectory makes all the calls of one round, with prompts at half their cap.
func guessUsage(s config.Settings) model.Usage {
	const (
		replyTokens = 1000
		// The filter is a call of research. The patch and its review go to the synthesis model.
		filterCalls    = 1
		synthesisCalls = 2
	)
	each := s.MaxCalls + filterCalls + synthesisCalls
	affordable := s.MaxTokens / (s.ContextTokens/2 + replyTokens)
	calls := max(1, min(s.Trajectories*each, affordable))
	usage := model.Usage{Calls: calls, Prompt: calls * s.ContextTokens / 2, Completion: calls * replyTokens}
	synthesisShare := float64(synthesisCalls) / float64(each)
	usage.Cost = (1-synthesisShare)*s.Cost(usage) + synthesisShare*s.SynthesisPrices().Cost(usage)
	return usage
}
