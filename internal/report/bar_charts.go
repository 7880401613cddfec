package report

import (
	"fmt"
	"slices"

	"github.com/code-researcher/code-researcher/internal/eval/score"
)

// barChart has a bar for each arm, made of one part for each key.
type barChart struct {
	Title string
	Keys  []legendKey
	Bars  []bar
}

type legendKey struct{ Name, Tone string }

type bar struct {
	Name, Figure string
	Parts        []barPart
}

// barPart is placed in percent of the chart's width.
type barPart struct {
	legendKey
	Start, Width float64
	Figure       string
}

// barMetric says what one chart shows.
type barMetric struct {
	title string
	keys  []legendKey
	// measure returns an arm's amounts, one for each key, and the words beside its bar.
	// It returns none where the metric does not apply.
	measure func(score.Summary) (amounts []float64, figure string)
	format  func(float64) string
	// absolute scales the bars to the longest. Without it, each bar fills the width.
	absolute bool
}

var (
	fileKeys  = []legendKey{{"all", "good"}, {"any", "warn"}, {"none", "bad"}}
	gradeKeys = []legendKey{
		{"accurate", "good"}, {"overspecialised", "plain"}, {"incomplete", "warn"}, {"incorrect", "bad"},
	}
)

// barCharts leaves out the charts that would be empty.
func barCharts(arms []score.Summary) []barChart {
	var charts []barChart
	for _, metric := range []barMetric{
		{title: "Cases", keys: caseKeys(arms), measure: caseCounts, format: score.Whole},
		{
			title: "The maintainers’ files that a patch edits",
			keys:  fileKeys, measure: fileShares, format: score.Percent,
		},
		{title: "A model’s grades, against the real fix", keys: gradeKeys, measure: gradeCounts, format: score.Whole},
		perResolved("Tokens", score.Whole, func(e score.Effort) *score.Mean { return e.TokensPerResolved }),
		perResolved("Money", score.Money, func(e score.Effort) *score.Mean { return e.CostPerResolved }),
		perResolved("Time", score.Seconds, func(e score.Effort) *score.Mean { return e.SecondsPerResolved }),
	} {
		chart := metric.chart(arms)
		if slices.ContainsFunc(chart.Bars, func(b bar) bool { return len(b.Parts) > 0 }) {
			charts = append(charts, chart)
		}
	}
	return charts
}

func perResolved(name string, format func(float64) string, meanOf func(score.Effort) *score.Mean) barMetric {
	return barMetric{
		title: name + " per resolved crash",
		keys:  []legendKey{{Tone: "plain"}},
		measure: func(s score.Summary) ([]float64, string) {
			mean := meanOf(s.Effort)
			if mean == nil {
				return nil, ""
			}
			return []float64{mean.Value}, format(mean.Value)
		},
		format:   format,
		absolute: true,
	}
}

func caseKeys(arms []score.Summary) []legendKey {
	keys := []legendKey{
		{"resolved", "good"}, {"not resolved", "bad"}, {"did not reproduce", "idle"}, {"bad set-up or fault", "warn"},
	}
	if slices.ContainsFunc(arms, func(s score.Summary) bool { return s.Pending+s.Reproduced > 0 }) {
		keys = append(keys, legendKey{"not tried yet", "plain"})
	}
	return keys
}

func caseCounts(s score.Summary) (counts []float64, figure string) {
	broken := s.BadSetup + s.Faults
	untried := s.Pending + s.Reproduced
	for _, n := range []int{s.Resolved, s.Unresolved, s.NotReproduced, broken, untried} {
		counts = append(counts, float64(n))
	}
	return counts, fmt.Sprint("n=", s.Total)
}

func fileShares(s score.Summary) (shares []float64, figure string) {
	if s.Files.All == nil {
		return nil, ""
	}
	return []float64{s.Files.All.Value, s.Files.Any.Value, s.Files.None.Value}, fmt.Sprint("n=", s.Files.All.Of)
}

func gradeCounts(s score.Summary) (counts []float64, figure string) {
	if s.Grades == nil {
		return nil, ""
	}
	for _, grade := range score.GradeOrder {
		counts = append(counts, float64(s.Grades.Counts[grade]))
	}
	return counts, fmt.Sprint("n=", s.Grades.Graded)
}

func (m barMetric) chart(arms []score.Summary) barChart {
	totals := make([]float64, len(arms))
	for i, arm := range arms {
		amounts, _ := m.measure(arm)
		for _, amount := range amounts {
			totals[i] += amount
		}
	}
	chart := barChart{Title: m.title, Keys: m.keys}
	for i, arm := range arms {
		fullWidth := totals[i]
		if m.absolute {
			fullWidth = slices.Max(totals)
		}
		chart.Bars = append(chart.Bars, m.bar(arm, fullWidth))
	}
	return chart
}

// bar draws one arm. fullWidth is the amount that would fill the chart.
func (m barMetric) bar(arm score.Summary, fullWidth float64) bar {
	amounts, figure := m.measure(arm)
	b := bar{Name: arm.Name, Figure: figure}
	start := 0.0
	for i, amount := range amounts {
		if amount > 0 {
			b.Parts = append(b.Parts, barPart{
				legendKey: m.keys[i],
				Start:     tenth(100 * start / fullWidth),
				Width:     tenth(100 * amount / fullWidth),
				Figure:    m.format(amount),
			})
			start += amount
		}
	}
	return b
}
