package score

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/code-researcher/code-researcher/internal/runs"
)

// emptyCell stands for a figure that does not apply.
var emptyCell = Cell{Figure: "n/a"}

// Section is a part of the table that the terminal and the page both show.
type Section struct {
	Title string
	Lines []Line
}

// Line is one metric, with a cell for each arm.
type Line struct {
	Label string
	Cells []Cell
}

// Cell is a figure, and a note with its interval or its denominator.
type Cell struct{ Figure, Note string }

// GradeOrder lists the grades, best first.
var GradeOrder = []runs.Grade{runs.Accurate, runs.Overspecialised, runs.Incomplete, runs.Incorrect}

// metric is one arm's part of a Line.
type metric struct {
	label string
	cell  Cell
}

// Table lays the arms side by side.
func (r Report) Table() []Section {
	cases := r.section("Cases", r.caseMetrics)
	if !r.hasPatches() {
		return []Section{cases}
	}
	return []Section{
		cases,
		r.section("Crash resolution (95% interval, cases)", r.resolutionMetrics),
		r.section("The maintainers' files (patches)", fileMetrics),
		r.section("Research", researchMetrics),
		r.section("A model's grades, against the real fix", gradeMetrics),
		r.section("Effort", effortMetrics),
	}
}

// hasPatches reports whether some arm does more than prepare its cases.
func (r Report) hasPatches() bool {
	return slices.ContainsFunc(r.Arms, func(s Summary) bool { return s.Kind != Preparation })
}

// section has a line for each metric. metricsOf must give the same labels for any summary.
func (r Report) section(title string, metricsOf func(Summary) []metric) Section {
	var lines []Line
	for _, m := range metricsOf(Summary{}) {
		lines = append(lines, Line{Label: m.label})
	}
	for _, arm := range r.Arms {
		for i, m := range metricsOf(arm) {
			lines[i].Cells = append(lines[i].Cells, m.cell)
		}
	}
	return Section{title, lines}
}

func (r Report) caseMetrics(s Summary) []metric {
	metrics := []metric{{"In the suite", countCell(s.Total)}}
	if slices.ContainsFunc(r.Arms, func(arm Summary) bool { return arm.Kind == Preparation }) {
		metrics = append(metrics, metric{"Reproduced, and not yet tried", countCell(s.Reproduced)})
	}
	if r.hasPatches() {
		metrics = append(metrics,
			metric{"Resolved", countCell(s.Resolved)},
			metric{"Not resolved", countCell(s.Unresolved)})
	}
	metrics = append(metrics,
		metric{"Apart: did not reproduce", countCell(s.NotReproduced)},
		metric{"Apart: bad set-up", countCell(s.BadSetup)},
		metric{"Apart: fault of the machine", countCell(s.Faults)})
	if slices.ContainsFunc(r.Arms, func(arm Summary) bool { return arm.Pending > 0 }) {
		metrics = append(metrics, metric{"Apart: not run yet", countCell(s.Pending)})
	}
	return metrics
}

func (r Report) resolutionMetrics(s Summary) []metric {
	maxK := 1
	for _, arm := range r.Arms {
		maxK = max(maxK, len(arm.PassAt))
	}
	var metrics []metric
	for i := range maxK {
		cell := emptyCell
		if i < len(s.PassAt) {
			cell = rateCell(&s.PassAt[i].Rate)
		}
		metrics = append(metrics, metric{fmt.Sprintf("pass@%d", i+1), cell})
	}
	return append(metrics,
		metric{"pass@1, first patches only", rateCell(s.FirstPatch)},
		metric{"The patch ranked first", rateCell(s.RankedFirst)},
		metric{"The same, with no concern", rateCell(s.RankedClean)},
		metric{"Trajectories scored", countCell(s.Samples)},
		metric{"Trajectories lost to faults", countCell(s.Lost)})
}

func fileMetrics(s Summary) []metric {
	return []metric{
		{"Recall", meanCell(s.Files.Recall, Percent)},
		{"All of them edited", meanCell(s.Files.All, Percent)},
		{"Any, but not all", meanCell(s.Files.Any, Percent)},
		{"None", meanCell(s.Files.None, Percent)},
		{"Overlap by function", meanCell(s.Files.FunctionOverlap, Percent)},
		{"Resolved, where all were edited", meanCell(s.Files.ResolvedWithAll, Percent)},
	}
}

func researchMetrics(s Summary) []metric {
	return []metric{
		{"Files read per trajectory", meanCell(s.Context.ReadPerTrajectory, tenths)},
		{"Files read per crash", meanCell(s.Context.ReadPerCrash, tenths)},
		{"Saw a third of the cited symbols", meanCell(s.Context.SymbolOverlap, Percent)},
		{"Saw all the cited commits", meanCell(s.Context.CommitOverlap, Percent)},
	}
}

func gradeMetrics(s Summary) []metric {
	grades := cmp.Or(s.Grades, &Grades{})
	var metrics []metric
	for _, grade := range GradeOrder {
		cell := Cell{fmt.Sprint(grades.Counts[grade]), fmt.Sprint("of ", grades.Graded)}
		metrics = append(metrics, metric{"Graded " + string(grade), cell})
	}
	metrics = append(metrics,
		metric{"Resolving, but not graded", countCell(grades.Ungraded)},
		metric{"Ranked first and accurate", rateCell(grades.RankedAccurate)})
	if s.Grades == nil {
		for i := range metrics {
			metrics[i].cell = emptyCell
		}
	}
	return metrics
}

func effortMetrics(s Summary) []metric {
	return []metric{
		{"Tokens per resolved crash", meanCell(s.Effort.TokensPerResolved, Whole)},
		{"Money per resolved crash", meanCell(s.Effort.CostPerResolved, Money)},
		{"Time per resolved crash", meanCell(s.Effort.SecondsPerResolved, Seconds)},
		{"Median model calls a crash", meanCell(s.Effort.MedianCalls, tenths)},
		{"Median prompt tokens a crash", meanCell(s.Effort.MedianPrompt, Whole)},
	}
}

func countCell(n int) Cell { return Cell{Figure: fmt.Sprint(n)} }

func meanCell(m *Mean, format func(float64) string) Cell {
	if m == nil {
		return emptyCell
	}
	return Cell{format(m.Value), fmt.Sprint("n=", m.Of)}
}

func rateCell(r *Rate) Cell {
	if r == nil {
		return emptyCell
	}
	return Cell{Percent(r.Value), fmt.Sprintf("%.0f-%.0f, n=%d", 100*r.Low, 100*r.High, r.Of)}
}

func tenths(v float64) string { return fmt.Sprintf("%.1f", v) }

// Percent writes a share.
func Percent(v float64) string { return tenths(100*v) + "%" }

// Whole writes a large number.
func Whole(v float64) string { return humanize.Comma(int64(math.Round(v))) }

// Money writes an amount in the currency of the prices, with more digits where it would seem to be nothing.
func Money(v float64) string {
	if v < 0.1 {
		return fmt.Sprintf("%.4f", v)
	}
	return fmt.Sprintf("%.2f", v)
}

// Seconds writes a time.
func Seconds(v float64) string {
	if v < 10 {
		return tenths(v) + "s"
	}
	return (time.Duration(math.Round(v)) * time.Second).String()
}
