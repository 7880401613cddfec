package model

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheDearestCallFitsTheBudget(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	price := func() float64 { return float64(random.IntN(4)) * random.Float64() * 20 }
	affordable := 0
	for range 10_000 {
		budget := CallBudget{
			Prices:    Prices{Input: price(), Cached: price(), CacheWrite: price(), Output: price()},
			Money:     random.Float64() - 0.1,
			MaxOutput: random.IntN(2) * random.IntN(9000),
		}
		maxPrompt := budget.MaxPrompt()
		if maxPrompt == 0 {
			continue
		}
		affordable++
		for _, prompt := range []int{maxPrompt, random.IntN(maxPrompt)} {
			billedPrompt := int(float64(prompt) * tokenMargin)
			output := budget.outputLimit(prompt)
			require.Positive(t, output, "zero would lift the cap")
			for _, usage := range []Usage{{}, {Cached: billedPrompt}, {CacheWrite: billedPrompt}} {
				cost := budget.Cost(usage.Plus(Usage{Prompt: billedPrompt, Completion: output}))
				require.LessOrEqual(t, cost, budget.Money+1e-9, "%+v", budget)
			}
		}
	}
	require.Greater(t, affordable, 5000)
}

func TestWithNoBudgetOnlyTheUserCapsAReply(t *testing.T) {
	for _, prices := range []Prices{{}, {Input: 1, Output: 4}} {
		for _, limit := range []int{0, 500} {
			budget := CallBudget{Prices: prices, Money: math.Inf(1), MaxOutput: limit}
			request, affordable := budget.Fit(Request{Messages: []Message{{User, "x"}}})
			require.True(t, affordable)
			require.Equal(t, limit, request.MaxOutput)
		}
	}
}

func TestCachedTokensHaveTheirOwnPrice(t *testing.T) {
	usage := Usage{Prompt: 3e6, Cached: 2e6, Completion: 1e6, Reasoning: 5e5}
	require.InDelta(t, 2+2*0.5+8, Prices{2, 0.5, 0, 8}.Cost(usage), 1e-9)
	require.InDelta(t, 3*2+8, Prices{2, 0, 0, 8}.Cost(usage), 1e-9)
	usage.CacheWrite = 1e6
	require.InDelta(t, 2.5+2*0.5+8, Prices{2, 0.5, 0, 8}.Cost(usage), 1e-9)
	require.InDelta(t, 4+2*0.5+8, Prices{2, 0.5, 4, 8}.Cost(usage), 1e-9)
}
