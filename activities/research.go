package activities

import (
	"context"

	"github.com/code-researcher/code-researcher/activities/internal/agent"
	"github.com/code-researcher/code-researcher/internal/store"
)

// The inputs and results of a trajectory's steps.
type (
	Turn             = agent.Turn
	Knowledge        = agent.Knowledge
	BriefInput       = agent.BriefInput
	BriefResult      = agent.BriefResult
	AnalyseInput     = agent.AnalyseInput
	AnalyseResult    = agent.AnalyseResult
	SearchInput      = agent.SearchInput
	SearchResult     = agent.SearchResult
	FilterResult     = agent.FilterResult
	SynthesiseInput  = agent.SynthesiseInput
	SynthesiseResult = agent.SynthesiseResult
	Mistake          = agent.Mistake
	CandidateInput   = agent.CandidateInput
	ReviewInput      = agent.ReviewInput
	ReviewResult     = agent.ReviewResult
)

// withAgent loads the input's run, and has its agent take one step.
func withAgent[In interface{ Owner() Task }, Out any](
	ctx context.Context, a *Activities, in In, step func(*agent.Agent, context.Context, In) (Out, error),
) (result Out, err error) {
	run, err := a.openRun(ctx, in.Owner())
	if err != nil {
		return result, err
	}
	return step(agent.New(run), ctx, in)
}

// Brief indexes the commit and gathers what can be known about the crash without a model.
func (a *Activities) Brief(ctx context.Context, in BriefInput) (BriefResult, error) {
	return withAgent(ctx, a, in, (*agent.Agent).Brief)
}

// Analyse makes one model call of the reason-and-act loop.
func (a *Activities) Analyse(ctx context.Context, in AnalyseInput) (AnalyseResult, error) {
	return withAgent(ctx, a, in, (*agent.Agent).Analyse)
}

// Search carries out one of the model's actions.
func (a *Activities) Search(ctx context.Context, in SearchInput) (SearchResult, error) {
	return withAgent(ctx, a, in, (*agent.Agent).Search)
}

// Filter asks the researcher which of its results the patch's author needs.
func (a *Activities) Filter(ctx context.Context, in Turn) (FilterResult, error) {
	return withAgent(ctx, a, in, (*agent.Agent).Filter)
}

// Synthesise asks for a hypothesis and a patch.
func (a *Activities) Synthesise(ctx context.Context, in SynthesiseInput) (SynthesiseResult, error) {
	return withAgent(ctx, a, in, (*agent.Agent).Synthesise)
}

// Reconsider returns the memory behind a rejected candidate, with the rejection added to it.
func (a *Activities) Reconsider(ctx context.Context, in CandidateInput) (store.Ref, error) {
	return withAgent(ctx, a, in, (*agent.Agent).Reconsider)
}

// Review asks a model with a fresh context for its opinion of an accepted patch.
func (a *Activities) Review(ctx context.Context, in ReviewInput) (ReviewResult, error) {
	return withAgent(ctx, a, in, (*agent.Agent).Review)
}
