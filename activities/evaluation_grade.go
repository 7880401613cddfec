package activities

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/eval"
	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Together, the parts of a grader's prompt come to about 15,000 tokens at most.
const (
	maxGradedReport = 6000
	maxGradedDiff   = 20_000
)

type comparison struct{ Report, Message, Fix, Patch string }

// GradeBug has a model compare each patch that resolved a bug, in any arm, with the maintainers' fix.
// These are the only prompts that hold the fix, and they are part of no run.
func (a *Activities) GradeBug(ctx context.Context, in TrialInput) (graded int, err error) {
	return attemptTrial(ctx, a, in, func(t *trial, ctx context.Context) (graded int, err error) {
		if err := json.Unmarshal(t.plan.Settings, &t.Settings); err != nil || t.fix.Diff == "" {
			return 0, err
		}
		for arm := range t.plan.Arms {
			outcome, err := t.records.Outcome(ctx, t.Bug, arm)
			if err != nil || outcome == nil {
				return graded, err
			}
			for _, row := range outcome.Rows {
				if !row.Resolved {
					continue
				}
				err := t.records.Grade(ctx, t.Bug, row.Patch, func() (eval.Grading, error) { return t.grade(ctx, outcome.Report, row.Patch) })
				if fault.IsSetup(err) {
					return graded, errors.Join(err, t.note(ctx, "graded", fmt.Sprint("not graded: ", err)))
				} else if err != nil {
					return graded, err
				}
				graded++
			}
		}
		return graded, nil
	})
}

func (t *trial) grade(ctx context.Context, crashed, patch store.Ref) (eval.Grading, error) {
	report, errReport := store.Load[crash.Report](ctx, t.blobs, crashed)
	diff, errDiff := t.blobs.Get(ctx, patch)
	if err := errors.Join(errReport, errDiff); err != nil {
		return eval.Grading{}, err
	}
	began := time.Now()
	request := model.Request{Model: t.plan.Grader, MaxOutput: t.Settings.MaxOutputTokens, ReasoningEffort: t.Settings.ReasoningEffort}
	request.Messages = []model.Message{
		{Role: model.System, Content: render("grading.md", struct{}{})},
		{Role: model.User, Content: render("comparison.md", comparison{
			Report: text.Clip(report.Text, maxGradedReport), Message: text.Clip(t.fix.Message, maxProse),
			Fix: text.Ends(t.fix.Diff, maxGradedDiff), Patch: text.Ends(text.Decode(diff), maxGradedDiff),
		})},
	}
	exchange, err := t.exchange(ctx, runs.Analysis, request)
	grading := eval.Grading{Bug: t.Bug, Patch: patch, Request: exchange.Request, Reply: exchange.Reply.Text}
	// As an analysis, the call has the prices of --model.
	priced := exchange.Reply.Usage.Cost > 0 && t.plan.Grader == t.Settings.Model
	grading.Spent = score.Spending(exchange.Reply.Usage, priced, time.Since(began))
	if grading.Review = readReview(exchange.Reply); grading.Review != nil {
		grading.Review.Model = t.plan.Grader
	}
	return grading, err
}
