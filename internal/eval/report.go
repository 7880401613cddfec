package eval

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Report scores the evaluation as far as it has got.
func (l Ledger) Report(ctx context.Context) (score.Report, error) {
	plan, err := l.Plan(ctx)
	if err != nil {
		return score.Report{}, err
	}
	progress, err := l.Progress(ctx)
	if err != nil {
		return score.Report{}, err
	}
	gradings, err := store.ReadFolder[Grading](ctx, l.Blobs, l.folder("grades"), nil)
	if err != nil {
		return score.Report{}, err
	}
	report := score.Report{Evaluations: []score.Origin{originOf(plan, progress, gradings)}}
	for bug := range plan.Bugs {
		for arm := range plan.Arms {
			outcome, err := l.Outcome(ctx, bug, arm)
			if err != nil {
				return score.Report{}, err
			}
			if outcome == nil {
				outcome = &Outcome{Trial: plan.Trial(bug, arm)}
			}
			addGrades(outcome.Rows, bug, gradings)
			report.Trials = append(report.Trials, outcome.Trial)
			report.Trajectories = append(report.Trajectories, outcome.Rows...)
		}
	}
	if plan.Grader != "" && progress.Ended && slices.ContainsFunc(report.Trajectories, lacksGrade) {
		report.Warnings = []string{fmt.Sprintf("%s gave no grade for some patches of %s; "+
			"`eval --resume %[2]s --retry` asks again where its call failed", plan.Grader, plan.ID)}
	}
	return score.Combine(report), nil
}

func originOf(plan Plan, progress Progress, gradings []Grading) score.Origin {
	origin := score.Origin{
		ID:           plan.ID,
		Suite:        plan.Suite,
		Started:      plan.Started,
		Environments: progress.Environments,
		Grader:       plan.Grader,
	}
	for _, arm := range plan.Arms {
		origin.Arms = append(origin.Arms, arm.Arm)
	}
	var spent []*score.Spend
	for _, grading := range gradings {
		spent = append(spent, grading.Spent)
	}
	origin.Grading = score.Sum(spent)
	return origin
}

// addGrades gives each row that resolved its bug the grade of its patch.
func addGrades(rows []score.Row, bug int, gradings []Grading) {
	for _, grading := range gradings {
		for i, row := range rows {
			if row.Resolved && grading.Bug == bug && grading.Patch == row.Patch {
				rows[i].Grade = grading.Review
			}
		}
	}
}

// lacksGrade reports whether a row could have been graded and was not.
// A grade needs the real fix, and a row has a recall only if that is known.
func lacksGrade(row score.Row) bool { return row.Resolved && row.Recall != nil && row.Grade == nil }

// ReadNames reads the names of cases from a JSON list, or one from each line.
func ReadNames(path string) (names []string, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Setup("%v; correct --only-from", err)
	}
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	if json.Unmarshal(content, &names) != nil {
		names = nil
		for line := range strings.Lines(string(content)) {
			if name := strings.TrimSpace(line); name != "" {
				names = append(names, name)
			}
		}
	}
	if len(names) == 0 {
		return nil, fault.Setup("%s names no case; give one name a line, or a JSON list", path)
	}
	return names, nil
}
