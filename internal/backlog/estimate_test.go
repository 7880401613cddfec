package backlog

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// researchPrice is 1 for a hundred tokens.
func researchPrice(u model.Usage) float64 { return float64(u.Tokens()) / 100 }

func TestTheEstimateLearnsFromEarlierRuns(t *testing.T) {
	limits := Limits{Amount: Amount{Tokens: 1000}, Parallel: 1}
	runLimit := RunLimit{Budget: Amount{Tokens: 500}, Round: Amount{Tokens: 100}}
	require.Equal(t,
		Estimate{Each: Amount{400, 4}, Crashes: 3, Tonight: Amount{900, 9}, Backlog: Amount{4000, 40}},
		limits.Estimate(runLimit, 10, nil, model.Usage{Prompt: 400}, researchPrice))
	earlier := map[string]Entry{"a": {Tries: []Try{
		{Outcome: runs.OutcomeAccepted, Usage: model.Usage{Calls: 1, Prompt: 50}},
		{Outcome: runs.OutcomeNoPatch, Usage: model.Usage{Calls: 1, Prompt: 150}},
		{Outcome: runs.OutcomeCancelled, Usage: model.Usage{Calls: 1, Prompt: 1}},
	}}}
	require.Equal(t,
		Estimate{Each: Amount{100, 1}, Basis: 2, Crashes: 4, Tonight: Amount{400, 4}, Backlog: Amount{400, 4}},
		limits.Estimate(runLimit, 4, earlier, model.Usage{Prompt: 400}, researchPrice))
}

// A dearer synthesis model makes a run cost more than the research model's prices say.
func TestTheEstimateGoesByRecordedCosts(t *testing.T) {
	run := func(tokens int, cost float64) Try {
		return Try{Outcome: runs.OutcomeAccepted, Usage: model.Usage{Calls: 1, Prompt: tokens, Cost: cost}}
	}
	for name, c := range map[string]struct {
		tries     []Try
		guessCost float64
		want      Amount
	}{
		"every run has a cost":    {tries: []Try{run(100, 4), run(300, 8)}, guessCost: 99, want: Amount{200, 6}},
		"prices were given later": {tries: []Try{run(300, 0), run(100, 4)}, want: Amount{200, 8}},
		"no run has a cost":       {tries: []Try{run(300, 0), run(100, 0)}, guessCost: 99, want: Amount{200, 2}},
		"the guess has a cost":    {guessCost: 10, want: Amount{400, 10}},
		"the guess has none":      {want: Amount{400, 4}},
	} {
		t.Run(name, func(t *testing.T) {
			entries := map[string]Entry{"a": {Tries: c.tries}}
			guess := model.Usage{Prompt: 400, Cost: c.guessCost}
			estimate := Limits{Parallel: 1}.Estimate(RunLimit{}, 3, entries, guess, researchPrice)
			require.Equal(t, c.want, estimate.Each)
			require.Equal(t, c.want.Times(3), estimate.Tonight)
		})
	}
}
