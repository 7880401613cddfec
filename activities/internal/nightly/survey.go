package nightly

import (
	"context"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

// The names of the documents that one step of a night leaves for later ones. They are stored, and must not change.
const (
	baseCaseKey = "footing"
	surveyKey   = "findings"
	summaryKey  = "stock"
)

// maxProblem bounds the words of a failure in the digest.
const maxProblem = 6000

// baseCase is what all of a night's cases are made from.
type baseCase struct {
	// Template has its commit fixed, wherever the user's own repository is used.
	Template config.Template `json:"template"`
	// AtTip means that the template's repository and commit have been fixed.
	AtTip bool `json:"at_tip,omitempty"`
	// Program is the pinned template, if there are inputs.
	Program *config.Pinned `json:"program,omitempty"`
}

// survey is what the sources show tonight.
type survey struct {
	baseCase
	backlog.Summary
	Seen  []backlog.Sighting `json:"seen"`
	Files []backlog.Input    `json:"files"`
}

func newProblem(about string, err error) backlog.Problem {
	return backlog.Problem{About: about, Detail: text.Clip(err.Error(), maxProblem), Setup: fault.IsSetup(err)}
}

// noteProblem keeps a failure for the digest, if there is one.
func (s *survey) noteProblem(about string, err error) {
	if err != nil {
		s.Problems = append(s.Problems, newProblem(about, err))
	}
}

// Survey reads the sources, and reports whether there are inputs to group.
// A source that fails is a problem in the digest, and no error.
func (r *Runner) Survey(ctx context.Context) (hasInputs bool, err error) {
	found, err := r.readSources(ctx)
	if err != nil {
		return false, err
	}
	if err := store.Write(ctx, r.Blobs, r.records.Key(baseCaseKey), found.baseCase); err != nil {
		return false, err
	}
	if err := store.Write(ctx, r.Blobs, r.records.Key(surveyKey), found); err != nil {
		return false, err
	}
	if found.Program == nil {
		return false, nil
	}
	return true, r.records.AddEvent(ctx, "0-survey", "Found %s. Running those not seen before, to group them.",
		text.Count(len(found.Files), "input"))
}

func (r *Runner) readSources(ctx context.Context) (found survey, err error) {
	found.Problems = []backlog.Problem{}
	found.Unused = []backlog.Problem{}
	found.Template = r.plan.Template
	if r.plan.Onto != "" || len(r.plan.Syzkaller) > 0 {
		if found.Template, err = atTip(ctx, r.State, r.plan.Template, r.plan.Onto); err != nil {
			found.noteProblem("the repository", err)
			return found, ctx.Err()
		}
		found.AtTip = true
	}
	for _, dir := range r.plan.Inputs {
		found.noteProblem(dir, r.surveyInputs(ctx, dir, &found))
	}
	for _, dir := range r.plan.Syzkaller {
		found.noteProblem(dir, r.surveySyzkaller(dir, &found))
	}
	if r.plan.Syzbot.Address != "" {
		found.noteProblem(r.plan.Syzbot.Address, r.surveySyzbot(ctx, &found))
	}
	return found, ctx.Err()
}
