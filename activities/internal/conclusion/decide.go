package conclusion

import (
	"cmp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/runs"
)

// Decide ranks a result's candidates, and gives it its outcome and summary.
// cutShort and reason say what ended the run early, if anything did.
func Decide(result *runs.Result, cutShort runs.Outcome, reason string) {
	runs.Rank(result.Candidates)
	var best runs.Candidate
	if len(result.Candidates) > 0 {
		best = result.Candidates[0]
	}
	result.Verdict = best.Verdict
	result.Evidence = runs.Evidence(best.Judgement, best.Review)
	result.Hypothesis = best.Hypothesis
	for i, t := range result.Trajectories {
		result.Hypothesis = cmp.Or(result.Hypothesis, t.Hypothesis)
		result.Trajectories[i] = withLateRejection(t, result.Candidates)
	}
	switch {
	case best.Verdict == runs.Accepted:
		result.Outcome = runs.OutcomeAccepted
		result.Summary = best.Summary
	case cutShort != "":
		result.Outcome = cutShort
		result.Summary = reason
	case best.Verdict == runs.Unverified && !result.Baseline.Reproduced():
		result.Outcome = runs.OutcomeUnverified
		result.Summary = best.Summary
	default:
		result.Outcome = runs.OutcomeNoPatch
		result.Summary = "No patch was accepted (" + listEndings(result.Trajectories) + ")."
	}
	if result.Outcome == runs.OutcomeNotReproduced || result.Outcome == runs.OutcomeAlreadyFixed {
		result.Verdict = runs.NotReproduced
	}
}

// withLateRejection corrects the ending of a trajectory whose patch fell to a counterexample after it had ended.
func withLateRejection(t runs.Trajectory, ranked []runs.Candidate) runs.Trajectory {
	best := slices.IndexFunc(ranked, func(c runs.Candidate) bool { return c.Trajectory == t.Number })
	if t.Ending == runs.PatchAccepted && best >= 0 && ranked[best].Verdict != runs.Accepted {
		t.Ending = runs.PatchRejected
		t.Detail = string(ranked[best].Verdict)
	}
	return t
}

// listEndings names the first few different ways in which the trajectories ended.
func listEndings(trajectories []runs.Trajectory) string {
	const maxEndings = 3
	var endings []string
	for _, t := range trajectories {
		ending := strings.TrimSuffix(string(t.Ending)+": "+t.Detail, ": ")
		if len(endings) < maxEndings && !slices.Contains(endings, ending) {
			endings = append(endings, ending)
		}
	}
	return strings.Join(endings, "; ")
}
