package evaluation

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/page"
	"github.com/code-researcher/code-researcher/internal/publish"
	"github.com/code-researcher/code-researcher/internal/record"
	"github.com/code-researcher/code-researcher/internal/score"
	"github.com/code-researcher/code-researcher/internal/store"
)

// ReproducedFile is the file of an output folder that names the cases that reproduced, one a line.
const ReproducedFile = "reproduced.txt"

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
func (l Ledger) Report(ctx context.Context) (report score.Report, err error) {
	plan, errPlan := l.Plan(ctx)
	progress, errProgress := l.Progress(ctx)
	gradings, errGrades := store.ReadFolder[Grading](ctx, l.Blobs, l.folder("grades"), nil)
	if err := errors.Join(errPlan, errProgress, errGrades); err != nil {
		return report, err
	}
	origin := score.Origin{ID: plan.ID, Suite: plan.Suite, Started: plan.Started, Environments: progress.Environments, Grader: plan.Grader}
	grades := map[graded]*record.Review{}
	for _, g := range gradings {
		grades[graded{g.Bug, g.Patch}], origin.Grading = g.Review, score.Sum([]*score.Spend{origin.Grading, g.Spent})
	}
	for _, arm := range plan.Arms {
		origin.Arms = append(origin.Arms, arm.Arm)
	}
	report.Evaluations = []score.Origin{origin}
	for bug := range plan.Bugs {
		for arm := range plan.Arms {
			outcome, err := l.Outcome(ctx, bug, arm)
			if err != nil {
				return report, err
			} else if outcome == nil {
				outcome = &Outcome{Trial: plan.Trial(bug, arm)}
			}
			for i, row := range outcome.Rows {
				if row.Resolved {
					outcome.Rows[i].Grade = grades[graded{bug, row.Patch}]
				}
			}
			report.Trials, report.Trajectories = append(report.Trials, outcome.Trial), append(report.Trajectories, outcome.Rows...)
		}
	}
	if plan.Grader != "" && progress.Ended && slices.ContainsFunc(report.Trajectories, lacksGrade) {
		report.Warnings = []string{fmt.Sprintf("%s gave no grade for some patches of %s; `eval --resume %[2]s --retry` asks again where its call failed", plan.Grader, plan.ID)}
	}
	return score.Combine(report), nil
}

// lacksGrade reports whether a row has all that a grade needs, and yet none. It has a recall only if the fix is known.
func lacksGrade(row score.Row) bool { return row.Resolved && row.Recall != nil && row.Grade == nil }

// ReadEvaluation reads the result.json that Publish wrote, given it or its folder.
func ReadEvaluation(path string) (report score.Report, err error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, publish.ResultFile)
	}
	content, err := os.ReadFile(path)
	switch {
	case err != nil:
		return report, fault.Setup("%w; give an evaluation's id, or its --out folder", err)
	case json.Unmarshal(content, &report) != nil || len(report.Evaluations) == 0:
		return report, fault.Setup("%s is not an evaluation's result; give an evaluation's id, or its --out folder", path)
	case report.Version > score.Version:
		return report, fault.Setup("%s was written by a newer code-researcher, in format %d; upgrade to read it", path, report.Version)
	}
	return report, nil
}

// PrepareEvaluation makes sure that a report can be written to dir, and that it would replace nothing but an earlier one.
func PrepareEvaluation(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fault.Setup("%v; give another --out", err)
	}
	if _, err := ReadEvaluation(dir); err == nil {
		return nil
	}
	for _, name := range []string{publish.ResultFile, publish.PageFile, ReproducedFile} {
		if _, err := os.Lstat(filepath.Join(dir, name)); !errors.Is(err, fs.ErrNotExist) {
			return fault.Setup("%s is not from an earlier evaluation, and would be overwritten; move it, or give another --out", filepath.Join(dir, name))
		}
	}
	return nil
}

// WriteEvaluation writes a report's JSON, its page, and the names of the cases that reproduced.
func WriteEvaluation(report score.Report, dir string) error {
	if err := PrepareEvaluation(dir); err != nil {
		return err
	}
	encoded, err := json.MarshalIndent(report, "", "  ")
	if err != nil {
		return err
	}
	var html, names bytes.Buffer
	if err := page.RenderEvaluation(&html, report, dir); err != nil {
		return err
	}
	listed := map[string]bool{}
	for _, trial := range report.Trials {
		if trial.Title != "" && !listed[trial.Case] {
			listed[trial.Case] = true
			names.WriteString(trial.Case + "\n")
		}
	}
	write := func(name string, content []byte) error {
		return renameio.WriteFile(filepath.Join(dir, name), content, 0o644, renameio.WithTempDir(dir))
	}
	if err := write(publish.ResultFile, append(encoded, '\n')); err != nil {
		return fault.Setup("cannot write to %s: %v; give another --out", dir, err)
	}
	return errors.Join(write(publish.PageFile, html.Bytes()), write(ReproducedFile, names.Bytes()))
}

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
