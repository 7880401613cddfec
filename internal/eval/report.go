package eval

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Trial describes a bug in an arm before anything has been done about it.
func (p Plan) Trial(bug, arm int) score.Trial {
	b := p.Bugs[bug]
	return score.Trial{Case: b.Name, Arm: p.Arms[arm].Name, Evaluation: p.ID, Status: score.Pending, Commit: b.Commit, Warnings: b.Warnings}
}

type graded struct {
	bug   int
	patch store.Ref
}

// Report scores the evaluation as far as it has got.
func (l Ledger) Report(ctx context.Context) (result score.Report, err error) {
	plan, errPlan := l.Plan(ctx)
	progress, errProgress := l.Progress(ctx)
	gradings, errGrades := store.ReadFolder[Grading](ctx, l.Blobs, l.folder("grades"), nil)
	if err := errors.Join(errPlan, errProgress, errGrades); err != nil {
		return result, err
	}
	origin := score.Origin{ID: plan.ID, Suite: plan.Suite, Started: plan.Started, Environments: progress.Environments, Grader: plan.Grader}
	grades := map[graded]*runs.Review{}
	for _, g := range gradings {
		grades[graded{g.Bug, g.Patch}], origin.Grading = g.Review, score.Sum([]*score.Spend{origin.Grading, g.Spent})
	}
	for _, arm := range plan.Arms {
		origin.Arms = append(origin.Arms, arm.Arm)
	}
	result.Evaluations = []score.Origin{origin}
	for bug := range plan.Bugs {
		for arm := range plan.Arms {
			outcome, err := l.Outcome(ctx, bug, arm)
			if err != nil {
				return result, err
			} else if outcome == nil {
				outcome = &Outcome{Trial: plan.Trial(bug, arm)}
			}
			for i, row := range outcome.Rows {
				if row.Resolved {
					outcome.Rows[i].Grade = grades[graded{bug, row.Patch}]
				}
			}
			result.Trials, result.Trajectories = append(result.Trials, outcome.Trial), append(result.Trajectories, outcome.Rows...)
		}
	}
	if plan.Grader != "" && progress.Ended && slices.ContainsFunc(result.Trajectories, lacksGrade) {
		result.Warnings = []string{fmt.Sprintf("%s gave no grade for some patches of %s; `eval --resume %[2]s --retry` asks again where its call failed", plan.Grader, plan.ID)}
	}
	return score.Combine(result), nil
}

// lacksGrade reports whether a row has all that a grade needs, and yet none. It has a recall only if the fix is known.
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
