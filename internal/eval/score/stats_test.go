package score

import (
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/model"
)

func TestPassAtWorkedValues(t *testing.T) {
	for _, c := range []struct {
		n, c, k int
		want    float64
	}{
		{5, 0, 5, 0}, {5, 5, 1, 1}, {5, 2, 1, 0.4},
		{5, 2, 2, 1 - 3.0/10},   // C(3,2) / C(5,2)
		{5, 2, 4, 1},            // four of five cannot all be among three failures
		{10, 3, 5, 1 - 21./252}, // C(7,5) / C(10,5)
		{100, 1, 50, 0.5},
	} {
		require.InDelta(t, c.want, passAt(c.n, c.c, c.k), 1e-12, "%+v", c)
	}
}

// Over every outcome of n samples that each pass with chance p, the estimate must average the true pass@k.
func TestPassAtIsUnbiased(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		n, p := 1+random.IntN(10), random.Float64()
		k := 1 + random.IntN(n)
		expected, allFail := 0.0, 1.0
		for outcome := range uint(1) << n {
			chance := 1.0
			for i := range n {
				chance *= []float64{1 - p, p}[outcome>>i&1]
			}
			expected += chance * passAt(n, bits.OnesCount(outcome), k)
		}
		for range k {
			allFail *= 1 - p
		}
		require.InDelta(t, 1-allFail, expected, 1e-9, "n=%d k=%d p=%f", n, k, p)
	}
}

func TestIntervalWorkedValues(t *testing.T) {
	for _, c := range []struct {
		passed, n int
		low, high float64
	}{{5, 10, 0.2366, 0.7634}, {0, 10, 0, 0.2775}, {12, 12, 0.7575, 1}, {96, 200, 0.4118, 0.5490}} {
		values := make([]float64, c.n)
		for i := range c.passed {
			values[i] = 1
		}
		require.InDelta(t, c.low, rate(values).Low, 1e-4, "%+v", c)
		require.InDelta(t, c.high, rate(values).High, 1e-4, "%+v", c)
	}
	require.Nil(t, rate(nil))
}

// Each bug has its own chance, drawn evenly, so the true pass@k is k/(k+1).
func TestIntervalCoversTheTrueRate(t *testing.T) {
	const suites, bugs, n = 2000, 20, 5
	random := rand.New(rand.NewPCG(3, 4))
	for k := 1; k <= n; k++ {
		covered := 0
		for range suites {
			values := make([]float64, bugs)
			for i := range values {
				p, passed := random.Float64(), 0
				for range n {
					passed += int(one(random.Float64() < p))
				}
				values[i] = passAt(n, passed, k)
			}
			if r, truth := rate(values), float64(k)/float64(k+1); r.Low <= truth && truth <= r.High {
				covered++
			}
		}
		require.GreaterOrEqual(t, float64(covered)/suites, 0.93, "k=%d", k)
	}
}

func TestForecast(t *testing.T) {
	arm := Workload{Trajectories: 5, Calls: 20, Patches: 3, Tokens: 1_000_000, Context: 50_000}
	require.Contains(t, Forecast([]Target{Program}, []Workload{arm}, 2, 2).String(), "not known without --price-input")

	arm.Prices = model.Prices{Input: 2, Output: 10}
	arm.SynthesisPrices = arm.Prices
	e := Forecast([]Target{FullKernel, FullKernel}, []Workload{arm}, 16, 2)
	require.Equal(t, []int{50, 200}, []int{e.Low.Calls, e.High.Calls})
	require.InDelta(t, 50*(0.02+0.007), *e.Low.Cost, 1e-9)
	require.InDelta(t, 0.5+(100./60+6*3)/60, e.Low.Hours, 1e-9, "two builds, then five calls and six judgements side by side")

	arm.Tokens = 120_000
	require.Equal(t, 15, Forecast([]Target{Program}, []Workload{arm}, 1, 1).High.Calls, "the budget ends a trajectory after three full prompts")
}
