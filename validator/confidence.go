package validator

import "math"

// A useless patch passes either because the unpatched crash rate was overestimated, or by luck at
// the estimated rate. Each is given half of the allowed chance.
const (
	allowedChance = 0.01
	boundChance   = allowedChance / 2
	// steadyRuns crashes in a row give a bound of 59%, and so call for 6 patched runs.
	steadyRuns = 10
	// A flaky crash is run until it has been seen flakyCrashes times.
	flakyCrashes = 15
	// searchRuns is how often a reproducer is tried before it is said not to crash.
	searchRuns = 30
	// maxRuns bounds either side when runs are quick and the crash is rare.
	maxRuns = 2000
)

// crashRateBound finds, by bisection, the one-sided Clopper-Pearson lower bound on the crash rate.
// The true rate is below it with a chance of at most boundChance.
func crashRateBound(crashes, runs int) float64 {
	low := 0.0
	high := 1.0
	for range 50 {
		rate := (low + high) / 2
		if chanceOfAtLeast(crashes, runs, rate) < boundChance {
			low = rate
		} else {
			high = rate
		}
	}
	return low
}

// chanceOfAtLeast is the chance of so many crashes or more.
func chanceOfAtLeast(crashes, runs int, rate float64) float64 {
	logFactorial := func(n int) float64 {
		value, _ := math.Lgamma(float64(n + 1))
		return value
	}
	sum := 0.0
	for k := crashes; k <= runs; k++ {
		ways := logFactorial(runs) - logFactorial(k) - logFactorial(runs-k)
		sum += math.Exp(ways + float64(k)*math.Log(rate) + float64(runs-k)*math.Log1p(-rate))
	}
	return sum
}

// falsePassChance bounds the chance that a patch which changes nothing survives so many runs.
func falsePassChance(rateBound float64, cleanRuns int) float64 {
	return min(1, boundChance+math.Pow(1-rateBound, float64(cleanRuns)))
}
