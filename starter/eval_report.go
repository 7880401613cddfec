package starter

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/code-researcher/code-researcher/internal/eval"
	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/text"
)

// combineEvaluations scores stored or published evaluations as one, finished or not.
func (a *app) combineEvaluations(ctx context.Context, names []string, out string) error {
	var parts []score.Report
	for _, name := range names {
		part, err := a.readEvaluation(ctx, name)
		if err != nil {
			return err
		}
		parts = append(parts, part)
	}
	result := score.Combine(parts...)
	if out != "" {
		if err := report.WriteEvaluation(result, out); err != nil {
			return err
		}
	}
	return a.printEvaluation(result, out)
}

// readEvaluation takes name as a folder if it can be one, and otherwise as an id.
func (a *app) readEvaluation(ctx context.Context, name string) (score.Report, error) {
	if _, err := os.Stat(name); err == nil || strings.Contains(name, "/") {
		return report.ReadEvaluation(name)
	}
	records, err := eval.Find(ctx, a.blobs, name)
	if err != nil {
		return score.Report{}, err
	}
	return records.Report(ctx)
}

// evalStatus is 0 for an evaluation that measured something, however few crashes were resolved.
func evalStatus(result score.Report, halted bool) int {
	has := func(statuses ...score.Status) bool {
		return slices.ContainsFunc(result.Trials, func(trial score.Trial) bool {
			return slices.Contains(statuses, trial.Status)
		})
	}
	switch {
	case !halted && has(score.Resolved, score.Unresolved, score.Reproduced):
		return statusOK
	case has(score.Fault), halted && !has(score.BadSetup):
		return statusFailed
	case has(score.BadSetup):
		return statusBadSetup
	}
	return statusNotReproduced
}

func (a *app) printEvaluation(result score.Report, out string) error {
	a.warn(result.Warnings...)
	return printResult(a, result, func() {
		a.print(plain, "\n%s", metricsTable(result))
		if line := gradingLine(result); line != "" {
			a.print(faint, "%s", line)
		}
		if out != "" {
			a.print(plain, "Report: %s", filepath.Join(out, report.PageFile))
		}
	})
}

func metricsTable(result score.Report) string {
	var table strings.Builder
	columns := tabwriter.NewWriter(&table, 0, 0, 3, ' ', 0)
	row := func(label string, cell func(arm int) string) {
		fmt.Fprint(columns, label)
		for i := range result.Arms {
			fmt.Fprint(columns, "\t", cell(i))
		}
		fmt.Fprintln(columns)
	}
	row("", func(i int) string { return text.Line(result.Arms[i].Name, proseWidth) })
	for _, section := range result.Table() {
		row(section.Title, func(int) string { return "" })
		for _, line := range section.Lines {
			row("  "+line.Label, func(i int) string {
				return strings.TrimSuffix(fmt.Sprintf("%s (%s)", line.Cells[i].Figure, line.Cells[i].Note), " ()")
			})
		}
	}
	_ = columns.Flush() // it writes to memory
	var trimmed strings.Builder
	for line := range strings.Lines(table.String()) {
		trimmed.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return trimmed.String()
}

// gradingLine says who graded and what that took, over all the evaluations of a report.
func gradingLine(result score.Report) string {
	var graders []string
	var calls, tokens int
	for _, origin := range result.Evaluations {
		if used := origin.Grading; used != nil {
			graders = append(graders, origin.Grader)
			calls += used.Calls
			tokens += used.Prompt + used.Completion
		}
	}
	if graders == nil {
		return ""
	}
	slices.Sort(graders)
	return fmt.Sprintf("The grades are the opinion of %s, which took a further %s and %s tokens.",
		strings.Join(slices.Compact(graders), " and "), text.Count(calls, "call"), score.Whole(float64(tokens)))
}
