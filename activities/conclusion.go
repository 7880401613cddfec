package activities

import (
	"context"
	"strings"

	"github.com/code-researcher/code-researcher/activities/internal/agent"
	"github.com/code-researcher/code-researcher/activities/internal/conclusion"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
)

// ConcludeInput is what the workflow knows at the end of a run. The ledger has the rest.
type ConcludeInput = conclusion.Input

// Conclusion is the short form of a run's result.
type Conclusion struct {
	Outcome runs.Outcome `json:"outcome"`
	Summary string       `json:"summary"`
	// Reason says in words why there is no patch, where the summary has only codes.
	Reason string `json:"reason,omitempty"`
	// Hypothesis and Diff are those of the best candidate, clipped for people to read in Temporal's UI.
	Hypothesis string `json:"hypothesis,omitempty"`
	Diff       string `json:"diff,omitempty"`
}

// Conclude ranks the candidates, words the best one as a mail, and records the result.
func (a *Activities) Conclude(ctx context.Context, in ConcludeInput) (Conclusion, error) {
	run, err := a.openRun(ctx, in.Task)
	if err != nil {
		return Conclusion{}, err
	}
	result, err := conclusion.Write(ctx, run, in)
	short := Conclusion{
		Outcome: result.Outcome, Summary: result.Summary, Hypothesis: text.Clip(result.Hypothesis, agent.MaxProse),
	}
	if result.Advice != nil {
		short.Reason = strings.Join(result.Advice.Reasons, " ")
	}
	if len(result.Candidates) > 0 {
		short.Diff = text.Clip(result.Candidates[0].Diff, agent.MaxProse)
	}
	return short, err
}
