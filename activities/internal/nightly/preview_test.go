package nightly

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
)

func TestAGuessPricesTheSynthesisModelApart(t *testing.T) {
	s := config.Defaults()
	s.Trajectories = 1
	s.MaxCalls = 7
	s.ContextTokens = 20_000
	s.PriceInput = 1
	require.InDelta(t, 10*0.01, guessUsage(s).Cost, 1e-9, "ten prompts of 10,000 tokens")

	s.SynthesisModel = "dear"
	s.SynthesisPriceInput = 100
	require.InDelta(t, 8*0.01+2*1.0, guessUsage(s).Cost, 1e-9, "the patch and its review cost 100 times as much")
}
