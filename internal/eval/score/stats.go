package score

import (
	"math"
	"slices"
)

// z is the normal quantile of a two-sided 95% interval.
const z = 1.959963984540054

// Mean is an average, with the number of things that it is over.
type Mean struct {
	Value float64 `json:"value"`
	Of    int     `json:"of"`
}

// Rate is a mean over cases, with its 95% interval.
type Rate struct {
	Mean
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// passAt is the chance that k samples, drawn without replacement from n of which c pass, hold one that passes:
// 1 - C(n-c, k) / C(n, k). It is an unbiased estimate of pass@k, for k up to n.
func passAt(n, c, k int) float64 {
	miss := 1.0
	for i := range k {
		miss *= float64(max(0, n-c-i)) / float64(n-i)
	}
	return 1 - miss
}

func mean(values []float64) *Mean {
	if len(values) == 0 {
		return nil
	}
	sum := 0.0
	for _, value := range values {
		sum += value
	}
	return &Mean{sum / float64(len(values)), len(values)}
}

func median(values []float64) *Mean {
	if len(values) == 0 {
		return nil
	}
	sorted := slices.Sorted(slices.Values(values))
	n := len(sorted)
	return &Mean{(sorted[(n-1)/2] + sorted[n/2]) / 2, n}
}

// rate gives Wilson's score interval. It takes the cases as the sample, and says nothing of crashes that are unlike
// the suite's. Values between 0 and 1, as pass@k has for k < n, vary less than a coin with their mean does, so for them
// it errs on the wide side. Unlike a bootstrap it does not shrink to a point when all cases agree.
func rate(values []float64) *Rate {
	m := mean(values)
	if m == nil {
		return nil
	}
	n := float64(m.Of)
	p := m.Value
	centre := p + z*z/(2*n)
	halfWidth := z * math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	scale := 1 + z*z/n
	low := (centre - halfWidth) / scale
	high := (centre + halfWidth) / scale
	// Rounding must not put an end beyond 0 or 1, or on the wrong side of the mean.
	return &Rate{Mean: *m, Low: max(0, min(p, low)), High: min(1, max(p, high))}
}

// oneIf makes a condition a value, whose mean is the share of times that it holds.
func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// Share is the part of wanted for which has is true, and nil if nothing is wanted.
func Share(wanted []string, has func(string) bool) *float64 {
	if len(wanted) == 0 {
		return nil
	}
	return new(float64(count(wanted, has)) / float64(len(wanted)))
}

func count[T any](items []T, matches func(T) bool) (n int) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}

func distinct(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
