package model

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheDearestCallFitsThePurse(t *testing.T) {
	random, asked := rand.New(rand.NewPCG(1, 2)), 0
	price := func() float64 { return float64(random.IntN(4)) * random.Float64() * 20 }
	for range 10_000 {
		p := CallBudget{Prices{price(), price(), price()}, random.Float64() - 0.1, random.IntN(2) * random.IntN(9000)}
		most := p.MostPrompt()
		if most == 0 {
			continue
		}
		asked++
		for _, prompt := range []int{most, random.IntN(most)} {
			counted, output := int(float64(prompt)*tokenMargin), p.mostOutput(prompt)
			require.Positive(t, output, "zero would lift the cap")
			for _, cached := range []int{0, counted} {
				require.LessOrEqual(t, p.Cost(Usage{Prompt: counted, Cached: cached, Completion: output}), p.Money+1e-9, "%+v", p)
			}
		}
	}
	require.Greater(t, asked, 5000)
}

func TestWithNoBudgetOnlyTheUserCapsAReply(t *testing.T) {
	for _, prices := range []Prices{{}, {Input: 1, Output: 4}} {
		for _, limit := range []int{0, 500} {
			request, covered := CallBudget{prices, math.Inf(1), limit}.Fit(Request{Messages: []Message{{User, "x"}}})
			require.True(t, covered)
			require.Equal(t, limit, request.MaxOutput)
		}
	}
}

func TestCachedTokensHaveTheirOwnPrice(t *testing.T) {
	used := Usage{Prompt: 3e6, Cached: 2e6, Completion: 1e6, Reasoning: 5e5}
	require.InDelta(t, 2+2*0.5+8, Prices{2, 0.5, 8}.Cost(used), 1e-9)
	require.InDelta(t, 3*2+8, Prices{2, 0, 8}.Cost(used), 1e-9)
}
