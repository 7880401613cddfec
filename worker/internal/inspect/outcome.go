package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// panel is empty for a night or an evaluation, unless that is held up.
func (v *visit) panel(ctx context.Context) (response, error) {
	if v.task.Run == "" && v.waitsFor() == "" {
		return response{contentType: htmlType}, nil
	}
	page, err := v.outcome(ctx)
	if err != nil {
		return response{}, err
	}
	page.Panel = true
	page.Links = append(page.Links, v.allSteps())
	return v.render(page)
}

func (v *visit) overview(ctx context.Context) (response, error) {
	page, err := v.outcome(ctx)
	if err != nil {
		return response{}, err
	}
	page.Links = append(page.Links, v.timeline())
	for i, s := range v.steps {
		page.Contents = append(page.Contents, report.Link{Label: s.title(), Path: stepPath(v.execution, i+1)})
	}
	return v.render(page)
}

// outcome says what a run or a trajectory has come to so far.
func (v *visit) outcome(ctx context.Context) (report.TextPage, error) {
	page := report.TextPage{Context: v.id, Title: v.kind + ": " + v.state()}
	if v.task.Run == "" {
		page.Sections = resultSections(runs.Result{Summary: v.waitsFor()})
		return page, nil
	}
	for _, child := range v.children {
		label := strings.TrimPrefix(child.GetWorkflowId(), v.id+"-")
		path := workflowPath(child.GetRunId())
		page.Links = append(page.Links, report.Link{Label: "Steps of " + label, Path: path})
	}
	result, err := v.ledger.Result(ctx)
	if err != nil {
		return page, err
	}
	if result != nil {
		link := report.Link{Label: "Report", Path: v.path() + "/results/" + report.PageFile}
		page.Links = slices.Insert(page.Links, 0, link)
	}
	page.Sections, err = v.findings(ctx, result)
	return page, err
}

// findings shows the best patch of the workflow, or else its last hypothesis. result is nil until the run has ended.
func (v *visit) findings(ctx context.Context, result *runs.Result) ([]report.Section, error) {
	if v.task.Trajectory == 0 && result != nil {
		return resultSections(*result), nil
	}
	ended, _ := decode[runs.Trajectory](v.result) // The details of a failure may have another form.
	candidates, err := v.ledger.Candidates(ctx)
	if err != nil {
		return nil, err
	}
	if number := v.task.Trajectory; number != 0 {
		candidates = slices.DeleteFunc(candidates, func(c runs.Candidate) bool { return c.Trajectory != number })
	}
	runs.Rank(candidates)
	soFar := runs.Result{Hypothesis: ended.Hypothesis, Candidates: candidates}
	if len(candidates) > 0 {
		soFar.Hypothesis = candidates[0].Hypothesis
		soFar.Summary = candidates[0].Summary
	}
	soFar.Summary = cmp.Or(v.problem(), v.waitsFor(), paragraphs(soFar.Summary, ended.Detail))
	return resultSections(soFar), nil
}

// state is the workflow's outcome, or Temporal's word for one that has none.
func (v *visit) state() string {
	outcome := stringOf(v.info.GetSearchAttributes().GetIndexedFields()["Outcome"])
	return cmp.Or(outcome, strings.ToLower(v.info.GetStatus().String()))
}

// waitsFor says what holds the workflow up, if anything does.
func (v *visit) waitsFor() string {
	if state := v.state(); state == "paused" || state == "waiting" {
		return v.hindrance
	}
	return ""
}

// account words a run's result as the terminal does.
func account(result runs.Result) string {
	if result.Advice == nil {
		return paragraphs(result.Summary, result.Evidence, runs.ChallengeFailure(result))
	}
	parts := slices.Clone(result.Advice.Reasons)
	for _, next := range result.Advice.Next {
		parts = append(parts, fmt.Sprintf("%s: `%s`", next.Purpose, next.Command))
	}
	return paragraphs(parts...)
}

func resultSections(result runs.Result) []report.Section {
	var best runs.Candidate
	if len(result.Candidates) > 0 {
		best = result.Candidates[0]
	}
	summary := []string{account(result)}
	for _, concern := range best.Concerns {
		summary = append(summary, "Concern: "+concern.Detail)
	}
	if best.Review.Poor() {
		summary = append(summary, fmt.Sprintf("In a model's opinion the patch is %s.", best.Review.Grade))
	}
	return []report.Section{
		{Title: "Summary", Text: paragraphs(summary...), Form: report.Prose},
		{Title: "The model's hypothesis", Text: result.Hypothesis, Form: report.Prose},
		{Title: fmt.Sprintf("Patch (%s)", cmp.Or(best.Verdict, "not judged")), Text: best.Diff, Form: report.Diff},
	}
}
