package score

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/code-researcher/code-researcher/internal/runs"
)

// NotApplicable stands in a table for a figure that does not apply.
const NotApplicable = "n/a"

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

type columns []Summary

// Table lays the arms side by side.
func (r Report) Table() []Section {
	c := columns(r.Arms)
	if !slices.ContainsFunc(c, func(s Summary) bool { return s.Kind != Preparation }) {
		return []Section{c.cases()}
	}
	return []Section{c.cases(), c.resolution(), c.files(), c.context(), c.grades(), c.effort()}
}

func (c columns) line(label string, cell func(Summary) Cell) Line {
	line := Line{Label: label}
	for _, summary := range c {
		line.Cells = append(line.Cells, cell(summary))
	}
	return line
}

func (c columns) counts(label string, n func(Summary) int) Line {
	return c.line(label, func(s Summary) Cell { return Cell{Figure: fmt.Sprint(n(s))} })
}

func (c columns) cases() Section {
	lines := []Line{c.counts("In the suite", func(s Summary) int { return s.Total })}
	if slices.ContainsFunc(c, func(s Summary) bool { return s.Kind == Preparation }) {
		lines = append(lines, c.counts("Reproduced, and not yet tried", func(s Summary) int { return s.Reproduced }))
	}
	if slices.ContainsFunc(c, func(s Summary) bool { return s.Kind != Preparation }) {
		lines = append(lines,
			c.counts("Resolved", func(s Summary) int { return s.Resolved }),
			c.counts("Not resolved", func(s Summary) int { return s.Unresolved }))
	}
	lines = append(lines,
		c.counts("Apart: did not reproduce", func(s Summary) int { return s.NotReproduced }),
		c.counts("Apart: bad set-up", func(s Summary) int { return s.BadSetup }),
		c.counts("Apart: fault of the machine", func(s Summary) int { return s.Faults }))
	if slices.ContainsFunc(c, func(s Summary) bool { return s.Pending > 0 }) {
		lines = append(lines, c.counts("Apart: not run yet", func(s Summary) int { return s.Pending }))
	}
	return Section{"Cases", lines}
}

func (c columns) resolution() Section {
	var lines []Line
	for k := 1; k == 1 || slices.ContainsFunc(c, func(s Summary) bool { return len(s.PassAt) >= k }); k++ {
		lines = append(lines, c.line(fmt.Sprintf("pass@%d", k), func(s Summary) Cell {
			if len(s.PassAt) < k {
				return interval(nil)
			}
			return interval(&s.PassAt[k-1].Rate)
		}))
	}
	return Section{"Crash resolution (95% interval, cases)", append(lines,
		c.line("pass@1, first patches only", func(s Summary) Cell { return interval(s.FirstPatch) }),
		c.line("The patch ranked first", func(s Summary) Cell { return interval(s.RankedFirst) }),
		c.line("The same, with no concern", func(s Summary) Cell { return interval(s.RankedClean) }),
		c.counts("Trajectories scored", func(s Summary) int { return s.Samples }),
		c.counts("Trajectories lost to faults", func(s Summary) int { return s.Lost }),
	)}
}

func (c columns) files() Section {
	return Section{"The maintainers' files (patches)", []Line{
		c.line("Recall", func(s Summary) Cell { return show(s.Files.Recall, Percent) }),
		c.line("All of them edited", func(s Summary) Cell { return show(s.Files.All, Percent) }),
		c.line("Any, but not all", func(s Summary) Cell { return show(s.Files.Any, Percent) }),
		c.line("None", func(s Summary) Cell { return show(s.Files.None, Percent) }),
		c.line("Overlap by function", func(s Summary) Cell { return show(s.Files.FunctionOverlap, Percent) }),
		c.line("Resolved, where all were edited", func(s Summary) Cell { return show(s.Files.ResolvedWithAll, Percent) }),
	}}
}

func (c columns) context() Section {
	return Section{"Research", []Line{
		c.line("Files read per trajectory", func(s Summary) Cell { return show(s.Context.ReadPerTrajectory, tenths) }),
		c.line("Files read per crash", func(s Summary) Cell { return show(s.Context.ReadPerCrash, tenths) }),
		c.line("Saw a third of the cited symbols", func(s Summary) Cell { return show(s.Context.SymbolOverlap, Percent) }),
		c.line("Saw all the cited commits", func(s Summary) Cell { return show(s.Context.CommitOverlap, Percent) }),
	}}
}

// GradeOrder lists the grades, best first.
var GradeOrder = []runs.Grade{runs.Accurate, runs.Overspecialised, runs.Incomplete, runs.Incorrect}

func (c columns) grades() Section {
	graded := func(label string, cell func(Grades) Cell) Line {
		return c.line(label, func(s Summary) Cell {
			if s.Grades == nil {
				return Cell{Figure: NotApplicable}
			}
			return cell(*s.Grades)
		})
	}
	var lines []Line
	for _, grade := range GradeOrder {
		lines = append(lines, graded("Graded "+string(grade), func(g Grades) Cell { return Cell{fmt.Sprint(g.Counts[grade]), fmt.Sprint("of ", g.Graded)} }))
	}
	return Section{"A model's grades, against the real fix", append(lines,
		graded("Resolving, but not graded", func(g Grades) Cell { return Cell{Figure: fmt.Sprint(g.Ungraded)} }),
		graded("Ranked first and accurate", func(g Grades) Cell { return interval(g.RankedAccurate) }),
	)}
}

func (c columns) effort() Section {
	return Section{"Effort", []Line{
		c.line("Tokens per resolved crash", func(s Summary) Cell { return show(s.Effort.TokensPerResolved, Whole) }),
		c.line("Money per resolved crash", func(s Summary) Cell { return show(s.Effort.CostPerResolved, Money) }),
		c.line("Time per resolved crash", func(s Summary) Cell { return show(s.Effort.SecondsPerResolved, Seconds) }),
		c.line("Median model calls a crash", func(s Summary) Cell { return show(s.Effort.MedianCalls, tenths) }),
		c.line("Median prompt tokens a crash", func(s Summary) Cell { return show(s.Effort.MedianPrompt, Whole) }),
	}}
}

func show(m *Mean, format func(float64) string) Cell {
	if m == nil {
		return Cell{Figure: NotApplicable}
	}
	return Cell{format(m.Value), fmt.Sprint("n=", m.Of)}
}

func interval(r *Rate) Cell {
	if r == nil {
		return Cell{Figure: NotApplicable}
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
