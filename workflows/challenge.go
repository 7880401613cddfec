package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// standing is all that is known for and against one candidate.
type standing struct {
	runs.Judgement
	// fix refers to the patch without its tests.
	fix    store.Ref
	review *runs.Review
	// final keeps an accepted patch from going back to its author, as none did in histories from before the challenge.
	final bool
}

// convincing lets the top grade outweigh a concern that is only a rule of thumb, but never a counterexample.
func (s standing) convincing() bool {
	if s.review == nil || s.final {
		return len(s.Concerns) == 0 && !s.review.Poor()
	}
	return len(s.Held()) == 0 && !s.review.Poor()
}

// objections names what speaks against an accepted patch. A kind of concern counts once for a trajectory, since
// it may well fall on every right patch. A counterexample or a poor grade counts anew for each different fix.
func (s standing) objections() []string {
	if s.final {
		return nil
	}
	var objections []string
	for _, concern := range s.Concerns {
		if concern.Kind != runs.TestsNotRun {
			objections = append(objections, concern.Kind)
		}
	}
	if len(s.Held()) > 0 || s.review.Poor() {
		objections = append(objections, string(s.fix))
	}
	return objections
}

// fault is a word for why the patch goes back to its author.
func (s standing) fault() string {
	if s.Verdict == runs.Accepted {
		return "doubted"
	}
	return string(s.Verdict)
}

// examine has a candidate judged and then, if it is accepted, challenged.
// A challenge that fails or is stopped does not count against the patch.
func (t *trajectory) examine(ctx workflow.Context, candidate activities.CandidateInput) (standing, error) {
	in := activities.JudgeInput{CandidateInput: candidate, Baseline: t.baseline}
	judged, err := t.builds.judge(ctx, &in, &t.budget)
	t.baseline = in.Baseline
	s := standing{Judgement: judged.Judgement, fix: judged.Fix}
	t.result.Replayed = t.result.Replayed || len(s.Replays) > 0
	if err != nil || s.Verdict != runs.Accepted {
		return s, err
	}
	s.final = workflow.GetVersion(ctx, "challenge", workflow.DefaultVersion, 1) < 1
	switch {
	case !t.switches.Review || t.budget.exhausted() != "":
		return s, nil
	case s.final:
		err = t.review(ctx, candidate, &s)
	default:
		err = t.challenge(ctx, candidate, &s)
	}
	if outcome, reason := explain(err); outcome == runs.OutcomeFailed || outcome == runs.OutcomeBadSetup {
		t.result.Detail = runs.NotReviewed + reason
	}
	// What has failed would fail in another round too.
	s.final = s.final || err != nil
	return s, nil
}

// challenge lets a model with a fresh context try to break a patch, until it gives a grade or succeeds.
func (t *trajectory) challenge(ctx workflow.Context, candidate activities.CandidateInput, s *standing) error {
	opening, err := call(onResearchQueue(ctx, "Show the patch to a challenger"), acts.BriefChallenger, candidate)
	s.review = opening.Review
	if err != nil || s.review != nil {
		return err
	}
	knowledge := activities.Knowledge{Memory: opening.Memory}
	for calls := max(1, t.in.Settings.ChallengeCalls); calls > 0 && t.budget.exhausted() == ""; calls-- {
		in := activities.ChallengeInput{Turn: t.nextTurn(knowledge), Round: candidate.Round, CallsLeft: calls - 1}
		summary := fmt.Sprintf("Call %d: try to break the patch", in.Call)
		step, err := ask(ctx, t.in.RepairInput, summary, acts.Challenge, in)
		t.budget.spend(step.Spent)
		if err != nil || step.Declined != "" {
			return err
		}
		if step.Review != nil {
			s.review = step.Review
		}
		if knowledge, err = t.act(ctx, step.AnalyseResult); err != nil {
			return err
		}
		if step.Claims == "" {
			if step.Done {
				return nil
			}
			continue
		}
		replayed, err := t.replay(ctx, candidate, step.Claims)
		if err != nil {
			return err
		}
		s.Judgement = replayed.Judgement
		// A poor grade whose counterexamples have all failed gets another try at its proof.
		if s.Verdict != runs.Accepted || step.Done && (replayed.Held || !s.review.Poor()) {
			return nil
		}
		knowledge.Results = append(knowledge.Results, replayed.Result)
	}
	return nil
}

func (t *trajectory) replay(
	ctx workflow.Context, candidate activities.CandidateInput, claims store.Ref,
) (activities.ReplayResult, error) {
	in := activities.ReplayInput{CandidateInput: candidate, Baseline: t.baseline, Claims: claims}
	replayed, err := onTree(ctx, t.builds, "Replay the counterexamples", acts.Replay, &in, &in.Baseline)
	t.baseline = in.Baseline
	t.budget.spend(replayed.Spent)
	t.result.Replayed = true
	return replayed, err
}

// review is what a history from before the challenge has in its place.
func (t *trajectory) review(ctx workflow.Context, candidate activities.CandidateInput, s *standing) error {
	in := activities.ReviewInput{CandidateInput: candidate, Call: t.budget.used.Calls + 1}
	summary := fmt.Sprintf("Call %d: review the patch afresh", in.Call)
	reviewed, err := ask(ctx, t.in.RepairInput, summary, acts.Review, in)
	t.budget.spend(reviewed.Spent)
	s.review = reviewed.Review
	return err
}
