package trial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/code-researcher/code-researcher/activities/internal/agent"
	"github.com/code-researcher/code-researcher/activities/internal/prompts"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/eval"
	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Together, the parts of a grader's prompt come to about 15,000 tokens at most.
const (
	maxGradedReport = 6000
	maxGradedDiff   = 20_000
)

type comparison struct{ Report, Message, Fix, Patch string }

// GradeBug has a model compare each patch that resolved the bug, in any arm, with the maintainers' fix.
// These are the only prompts that hold the fix, and they are part of no run.
func (t *Trial) GradeBug(ctx context.Context) (graded int, err error) {
	if t.fix.Diff == "" {
		return 0, nil
	}
	for arm := range t.plan.Arms {
		outcome, err := t.records.Outcome(ctx, t.in.Bug, arm)
		if err != nil || outcome == nil {
			return graded, err
		}
		for _, row := range outcome.Rows {
			if !row.Resolved {
				continue
			}
			err := t.records.Grade(ctx, t.in.Bug, row.Patch, func() (eval.Grading, error) {
				return t.grade(ctx, outcome.Report, row.Patch)
			})
			if fault.IsSetup(err) {
				return graded, errors.Join(err, t.note(ctx, "graded", fmt.Sprint("not graded: ", err)))
			}
			if err != nil {
				return graded, err
			}
			graded++
		}
	}
	return graded, nil
}

func (t *Trial) grade(ctx context.Context, report, patch store.Ref) (eval.Grading, error) {
	// The grader has the settings of the command, and not those of any arm.
	var settings config.Settings
	if err := json.Unmarshal(t.plan.Settings, &settings); err != nil {
		return eval.Grading{}, err
	}
	messages, err := t.gradingPrompt(ctx, report, patch)
	if err != nil {
		return eval.Grading{}, err
	}
	grader, err := t.Model(settings)
	if err != nil {
		return eval.Grading{}, err
	}
	began := time.Now()
	request := model.Request{Model: t.plan.Grader, Messages: messages, MaxOutput: settings.MaxOutputTokens}
	exchange, err := t.Exchange(ctx, grader, settings, request)
	if err != nil {
		return eval.Grading{}, err
	}
	usage := exchange.Reply.Usage
	usage.Cost = settings.Cost(usage)
	// The prices are those of --model, so they say nothing about another grader.
	priced := usage.Cost > 0 && t.plan.Grader == settings.Model
	return eval.Grading{
		Bug: t.in.Bug, Patch: patch, Request: exchange.Request, Reply: exchange.Reply.Text,
		Review: agent.ReadReview(exchange.Reply.Text, t.plan.Grader),
		Spent:  score.NewSpend(usage, priced, time.Since(began)),
	}, nil
}

func (t *Trial) gradingPrompt(ctx context.Context, reportRef, patch store.Ref) ([]model.Message, error) {
	report, err := store.Load[crash.Report](ctx, t.Blobs, reportRef)
	if err != nil {
		return nil, err
	}
	diff, err := t.Blobs.Get(ctx, patch)
	if err != nil {
		return nil, err
	}
	shown := comparison{
		Report:  text.Clip(report.Text, maxGradedReport),
		Message: text.Clip(t.fix.Message, agent.MaxProse),
		Fix:     text.Ends(t.fix.Diff, maxGradedDiff),
		Patch:   text.Ends(text.Decode(diff), maxGradedDiff),
	}
	return []model.Message{
		{Role: model.System, Content: prompts.Render("grading.md", struct{}{})},
		{Role: model.User, Content: prompts.Render("comparison.md", shown)},
	}, nil
}
