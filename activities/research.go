package activities

import (
	"context"

	"github.com/code-researcher/code-researcher/activities/internal/agent"
	"github.com/code-researcher/code-researcher/internal/store"
)

type (
	// Turn is one model call of a trajectory.
	Turn = agent.Turn
	// Knowledge is a memory, and the results of searches that have yet to be added to it.
	Knowledge = agent.Knowledge
	// BriefInput asks for the memory that every trajectory starts from.
	BriefInput = agent.BriefInput
	// BriefResult refers to that memory, and to the dossier in it.
	BriefResult = agent.BriefResult
	// AnalyseInput asks for one step of research.
	AnalyseInput = agent.AnalyseInput
	// AnalyseResult is what the model wants done next.
	AnalyseResult = agent.AnalyseResult
	// ExperimentInput asks for one of the model's scripts to be run.
	ExperimentInput = agent.ExperimentInput
	// SearchInput asks for one of the model's actions.
	SearchInput = agent.SearchInput
	// SearchResult refers to an action's result.
	SearchResult = agent.SearchResult
	// FilterResult names the entries of the memory that bear on the crash.
	FilterResult = agent.FilterResult
	// SynthesiseInput asks for one try at a patch.
	SynthesiseInput = agent.SynthesiseInput
	// SynthesiseResult has either a diff or a mistake.
	SynthesiseResult = agent.SynthesiseResult
	// Mistake is a reply that gave no patch.
	Mistake = agent.Mistake
	// CandidateInput names a trajectory's candidate.
	CandidateInput = agent.CandidateInput
	// Opening is the start of a challenge.
	Opening = agent.Opening
	// ChallengeInput asks for one step of an attempt to break an accepted candidate.
	ChallengeInput = agent.ChallengeInput
	// ChallengeResult is what the challenger wants done next.
	ChallengeResult = agent.ChallengeResult
	// ReplayInput asks the validator to replay a challenger's counterexamples.
	ReplayInput = agent.ReplayInput
	// ReplayResult is the candidate's judgement after that.
	ReplayResult = agent.ReplayResult
	// ReviewInput asks for an opinion of an accepted candidate.
	ReviewInput = agent.ReviewInput
	// ReviewResult holds that opinion.
	ReviewResult = agent.ReviewResult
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

// withModel is withAgent for a step that pays for a reply, which is of no use without the repository.
func withModel[In interface{ Owner() Task }, Out any](
	ctx context.Context, a *Activities, in In, step func(*agent.Agent, context.Context, In) (Out, error),
) (Out, error) {
	return withAgent(ctx, a, in, func(researcher *agent.Agent, ctx context.Context, in In) (result Out, err error) {
		if err := researcher.CheckRepository(ctx, researcher.Case); err != nil {
			return result, err
		}
		return step(researcher, ctx, in)
	})
}

// Brief indexes the commit and gathers what can be known about the crash without a model.
func (a *Activities) Brief(ctx context.Context, in BriefInput) (BriefResult, error) {
	return withAgent(ctx, a, in, (*agent.Agent).Brief)
}

// Analyse makes one model call of the reason-and-act loop.
func (a *Activities) Analyse(ctx context.Context, in AnalyseInput) (AnalyseResult, error) {
	return withModel(ctx, a, in, (*agent.Agent).Analyse)
}

// Search carries out one of the model's actions.
func (a *Activities) Search(ctx context.Context, in SearchInput) (SearchResult, error) {
	return withAgent(ctx, a, in, (*agent.Agent).Search)
}

// Experiment runs one of the model's scripts on a throwaway copy of a build.
func (a *Activities) Experiment(ctx context.Context, in ExperimentInput) (SearchResult, error) {
	return withAgent(ctx, a, in, (*agent.Agent).Experiment)
}

// Filter asks the researcher which of its results the patch's author needs.
func (a *Activities) Filter(ctx context.Context, in Turn) (FilterResult, error) {
	return withModel(ctx, a, in, (*agent.Agent).Filter)
}

// Synthesise asks for a hypothesis and a patch.
func (a *Activities) Synthesise(ctx context.Context, in SynthesiseInput) (SynthesiseResult, error) {
	return withModel(ctx, a, in, (*agent.Agent).Synthesise)
}

// Reconsider returns the memory behind a candidate, with all that speaks against the candidate added to it.
func (a *Activities) Reconsider(ctx context.Context, in CandidateInput) (store.Ref, error) {
	return withAgent(ctx, a, in, (*agent.Agent).Reconsider)
}

// BriefChallenger makes the memory that the challenge of a candidate starts from.
func (a *Activities) BriefChallenger(ctx context.Context, in CandidateInput) (Opening, error) {
	return withAgent(ctx, a, in, (*agent.Agent).BriefChallenger)
}

// Challenge makes one model call of an attempt to break an accepted patch.
func (a *Activities) Challenge(ctx context.Context, in ChallengeInput) (ChallengeResult, error) {
	return withModel(ctx, a, in, (*agent.Agent).Challenge)
}

// Replay has the validator run a challenger's counterexamples on both builds.
func (a *Activities) Replay(ctx context.Context, in ReplayInput) (ReplayResult, error) {
	return withAgent(ctx, a, in, (*agent.Agent).ReplayClaims)
}

// Review grades an accepted patch in one call. Only stored histories that have it ask for it.
func (a *Activities) Review(ctx context.Context, in ReviewInput) (ReviewResult, error) {
	return withModel(ctx, a, in, (*agent.Agent).Review)
}
