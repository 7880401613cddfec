package score

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/model"
)

func TestForecast(t *testing.T) {
	arm := Workload{Trajectories: 5, Calls: 20, Patches: 3, Tokens: 1_000_000, Context: 50_000}
	require.Contains(t, Forecast([]Target{Program}, []Workload{arm}, 2, 2).String(), "not known without --price-input")

	arm.Prices = model.Prices{Input: 2, Output: 10}
	arm.SynthesisPrices = arm.Prices
	e := Forecast([]Target{FullKernel, FullKernel}, []Workload{arm}, 16, 2)
	require.Equal(t, []int{50, 200}, []int{e.Low.Calls, e.High.Calls})
	require.InDelta(t, 50*(0.02+0.007), *e.Low.Cost, 1e-9)
	require.InDelta(t, 0.5+(100./60+6*3)/60, e.Low.Hours, 1e-9,
		"two builds, then five calls and six judgements side by side")

	arm.Tokens = 120_000
	require.Equal(t, 15, Forecast([]Target{Program}, []Workload{arm}, 1, 1).High.Calls,
		"the budget ends a trajectory after three full prompts")
}
