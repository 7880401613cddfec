package nightly

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
)

func TestAGuessPricesTheSynthesisModelApart(t *testing.T) {
	s := config.Defaults()
	s.PriceInput = 1
	require.InDelta(t, 0.09, guessUsage(s, 100_000).Cost, 1e-9, "nine tokens in ten are a prompt's")

	s.SynthesisModel = "dear"
	s.SynthesisPriceInput = 100
	require.InDelta(t, 0.045+4.5, guessUsage(s, 100_000).Cost, 1e-9, "half of them cost 100 times as much")
}

func TestAFirstEstimateIsThatOfMeasuredRuns(t *testing.T) {
	tokens := func(s config.Settings) []int {
		low, typical, high := guessUsages(s)
		return []int{low.Tokens(), typical.Tokens(), high.Tokens()}
	}
	s := config.Defaults()
	require.Equal(t, []int{20_000, 40_000, 700_000}, tokens(s))
	s.All = true
	s.MaxTokens = 300_000
	require.Equal(t, []int{100_000, 200_000, 300_000}, tokens(s))
}
