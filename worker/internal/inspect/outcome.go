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

// panel is empty for a workflow that is no run's, such as a night.
func (v *visit) panel(ctx context.Context) (response, error) {
	if v.task.Run == "" {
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
	state := stringOf(v.info.GetSearchAttributes().GetIndexedFields()["Outcome"])
	state = cmp.Or(state, strings.ToLower(v.info.GetStatus().String()))
	page := report.TextPage{Context: v.id, Title: v.kind + ": " + state}
	for _, child := range v.children {
		label := strings.TrimPrefix(child.GetWorkflowId(), v.id+"-")
		path := workflowPath(child.GetRunId())
		page.Links = append(page.Links, report.Link{Label: "Steps of " + label, Path: path})
	}
	if v.task.Run == "" {
		return page, nil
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
		return resultSections(*result, cmp.Or(v.problem(), result.Summary)), nil
	}
	ended, err := decode[runs.Trajectory](v.result)
	if err != nil {
		return nil, err
	}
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
	return resultSections(soFar, cmp.Or(v.problem(), v.waitsFor(), ended.Detail, soFar.Summary)), nil
}

// waitsFor returns the failure of a step that is being tried again, if there is one.
func (v *visit) waitsFor() string {
	for _, s := range v.steps {
		if !s.ended && s.failure != nil {
			return s.problem()
		}
	}
	return ""
}

func resultSections(result runs.Result, summary string) []report.Section {
	var best runs.Candidate
	if len(result.Candidates) > 0 {
		best = result.Candidates[0]
	}
	account := []string{summary, result.Evidence}
	for _, concern := range best.Concerns {
		account = append(account, "Concern: "+concern.Detail)
	}
	if best.Review.Poor() {
		account = append(account, fmt.Sprintf("In a model's opinion the patch is %s.", best.Review.Grade))
	}
	return []report.Section{
		{Title: "Summary", Text: paragraphs(account...), Form: report.Prose},
		{Title: "The model's hypothesis", Text: result.Hypothesis, Form: report.Prose},
		{Title: fmt.Sprintf("Patch (%s)", cmp.Or(best.Verdict, "not judged")), Text: best.Diff, Form: report.Diff},
	}
}
