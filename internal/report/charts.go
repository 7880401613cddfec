package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/eval/score"
)

// The plot of pass@k, in the units of its viewBox.
const (
	plotLeft, plotRight, plotTop, plotBottom = 44.0, 630.0, 12.0, 232.0
	// hues is the number of colours that evaluation.css has for arms.
	hues = 10
	// maxTicks labels fit under the plot.
	maxTicks = 20
)

type lineChart struct {
	Levels, Ticks []tick
	Curves        []curve
}

type tick struct {
	At    float64
	Label string
}

type curve struct {
	Name, Points string
	Hue          int
	Marks        []mark
}

// mark is a value with the ends of its interval.
type mark struct {
	X, Y, Low, High float64
	Label           string
}

// passCurves sets the arms a little apart at each k, so that their intervals do not hide each other.
func passCurves(arms []score.Summary) *lineChart {
	most := 0
	for _, arm := range arms {
		most = max(most, len(arm.PassAt))
	}
	if most == 0 {
		return nil
	}
	step := (plotRight - plotLeft) / float64(most)
	apart := min(14, 0.7*step/float64(len(arms)))
	x := func(k int) float64 { return plotLeft + step*(float64(k)-0.5) }
	y := func(share float64) float64 { return tenth(plotBottom - share*(plotBottom-plotTop)) }
	chart := &lineChart{}
	for quarter := range 5 {
		chart.Levels = append(chart.Levels, tick{y(float64(quarter) / 4), fmt.Sprint(25*quarter, "%")})
	}
	for k := 1; k <= most; k += 1 + (most-1)/maxTicks {
		chart.Ticks = append(chart.Ticks, tick{tenth(x(k)), fmt.Sprint(k)})
	}
	for i, arm := range arms {
		c := curve{Name: arm.Name, Hue: i % hues}
		var points []string
		for _, at := range arm.PassAt {
			m := mark{X: tenth(x(at.K) + apart*(float64(i)-float64(len(arms)-1)/2)), Y: y(at.Value), Low: y(at.Low), High: y(at.High)}
			m.Label = fmt.Sprintf("%s, pass@%d: %s (%s to %s) of %d", arm.Name, at.K, score.Percent(at.Value), score.Percent(at.Low), score.Percent(at.High), at.Of)
			c.Marks, points = append(c.Marks, m), append(points, fmt.Sprint(m.X, ",", m.Y))
		}
		c.Points = strings.Join(points, " ")
		chart.Curves = append(chart.Curves, c)
	}
	return chart
}

func tenth(v float64) float64 { return math.Round(v*10) / 10 }

// barChart has a bar for each arm, made of one part for each key.
type barChart struct {
	Title string
	Keys  []key
	Bars  []bar
}

type key struct{ Name, Tone string }

type bar struct {
	Name, Figure string
	Parts        []part
}

// part is placed in percent of the chart's width.
type part struct {
	key
	Start, Width float64
	Figure       string
}

// reading returns a bar's amounts, one for each key, and the words beside it. There are none where the metric does not apply.
type reading func(score.Summary) (amounts []float64, figure string)

func barCharts(arms []score.Summary) []barChart {
	amount := func(title string, format func(float64) string, of func(score.Summary) *score.Mean) barChart {
		return bars(title, []key{{Tone: "plain"}}, arms, format, false, func(s score.Summary) ([]float64, string) {
			if of(s) == nil {
				return nil, ""
			}
			return []float64{of(s).Value}, format(of(s).Value)
		})
	}
	charts := []barChart{
		bars("Cases", caseKeys(arms), arms, score.Whole, true, caseCounts),
		bars("The maintainers’ files that a patch edits", []key{{"all", "good"}, {"any", "warn"}, {"none", "bad"}}, arms, score.Percent, true, fileShares),
		bars("A model’s grades, against the real fix", []key{{"accurate", "good"}, {"overspecialised", "plain"}, {"incomplete", "warn"}, {"incorrect", "bad"}},
			arms, score.Whole, true, gradeCounts),
		amount("Tokens per resolved crash", score.Whole, func(s score.Summary) *score.Mean { return s.Effort.TokensPerResolved }),
		amount("Money per resolved crash", score.Money, func(s score.Summary) *score.Mean { return s.Effort.CostPerResolved }),
		amount("Time per resolved crash", score.Seconds, func(s score.Summary) *score.Mean { return s.Effort.SecondsPerResolved }),
	}
	return slices.DeleteFunc(charts, func(c barChart) bool { return !slices.ContainsFunc(c.Bars, func(b bar) bool { return b.Parts != nil }) })
}

func caseKeys(arms []score.Summary) []key {
	keys := []key{{"resolved", "good"}, {"not resolved", "bad"}, {"did not reproduce", "idle"}, {"bad set-up or fault", "warn"}}
	if slices.ContainsFunc(arms, func(s score.Summary) bool { return s.Pending+s.Reproduced > 0 }) {
		keys = append(keys, key{"not tried yet", "plain"})
	}
	return keys
}

func caseCounts(s score.Summary) ([]float64, string) {
	return []float64{float64(s.Resolved), float64(s.Unresolved), float64(s.NotReproduced), float64(s.BadSetup + s.Faults), float64(s.Pending + s.Reproduced)},
		fmt.Sprint("n=", s.Total)
}

func fileShares(s score.Summary) ([]float64, string) {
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

// bars draws each arm against its own total if shares is set, and otherwise against the largest.
func bars(title string, keys []key, arms []score.Summary, format func(float64) string, shares bool, of reading) barChart {
	totals := make([]float64, len(arms))
	for i, arm := range arms {
		amounts, _ := of(arm)
		for _, amount := range amounts {
			totals[i] += amount
		}
	}
	chart := barChart{Title: title, Keys: keys}
	for i, arm := range arms {
		whole, start := totals[i], 0.0
		if !shares {
			whole = slices.Max(totals)
		}
		amounts, figure := of(arm)
		b := bar{Name: arm.Name, Figure: figure}
		for j, amount := range amounts {
			if amount > 0 {
				b.Parts = append(b.Parts, part{keys[j], tenth(100 * start / whole), tenth(100 * amount / whole), format(amount)})
				start += amount
			}
		}
		chart.Bars = append(chart.Bars, b)
	}
	return chart
}
