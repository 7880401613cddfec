package score

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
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
		n := 1 + random.IntN(10)
		p := random.Float64()
		k := 1 + random.IntN(n)
		expected := 0.0
		for outcome := range uint(1) << n {
			chance := 1.0
			for i := range n {
				chance *= []float64{1 - p, p}[outcome>>i&1]
			}
			expected += chance * passAt(n, bits.OnesCount(outcome), k)
		}
		allFail := math.Pow(1-p, float64(k))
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
		truth := float64(k) / float64(k+1)
		covered := 0
		for range suites {
			values := make([]float64, bugs)
			for i := range values {
				p := random.Float64()
				passed := 0
				for range n {
					if random.Float64() < p {
						passed++
					}
				}
				values[i] = passAt(n, passed, k)
			}
			if r := rate(values); r.Low <= truth && truth <= r.High {
				covered++
			}
		}
		require.GreaterOrEqual(t, float64(covered)/suites, 0.93, "k=%d", k)
	}
}
