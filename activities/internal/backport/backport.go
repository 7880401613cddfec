// Package backport cherry-picks a fix onto an older commit and has the validator judge it, with no model.
package backport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/mail"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/validator"
)

// maxNamed bounds the files that a result names, since a workflow's history holds it.
const maxNamed = 20

// Input asks for a commit to be carried to another.
type Input struct {
	work.Task
	Fix  string `json:"fix"`
	Onto string `json:"onto"`
}

type picker struct {
	run       *work.Run
	repo      *git.Repo
	validator *validator.Validator
	result    runs.Backport
	// diff and judgement are those of the last attempt.
	diff      []byte
	judgement runs.Judgement
}

// Pick makes and judges the backport. If that is accepted at the run's own commit, it becomes the run's candidate.
func Pick(ctx context.Context, run *work.Run, in Input) (runs.Backport, error) {
	p, err := newPicker(ctx, run, in)
	if err != nil {
		return runs.Backport{}, err
	}
	if err := p.pick(ctx); err != nil {
		return p.result, err
	}
	p.sumUp()
	if p.result.Accepted() {
		if err := p.handBack(ctx); err != nil {
			return p.result, err
		}
	}
	_, err = run.Record(ctx, runs.Step{Kind: runs.Backporting, Summary: p.result.Summary, Detail: p.judgement.Output})
	return p.result, err
}

func newPicker(ctx context.Context, run *work.Run, in Input) (p *picker, err error) {
	p = &picker{run: run, result: runs.Backport{Commit: runs.Commit{ID: in.Fix}, Onto: in.Onto}}
	if p.repo, err = run.RepositoryWith(ctx, run.Case, in.Fix, in.Onto); err != nil {
		return nil, err
	}
	_, subject, err := p.repo.Summary(ctx, in.Fix)
	if err != nil {
		return nil, err
	}
	p.result.Subject = text.Line(text.Decode([]byte(subject)), work.MaxSummary)
	older := *run
	older.Case.Commit = in.Onto
	p.validator, err = older.Validator(ctx)
	return p, err
}

// pick tries all of the commit that can be merged. If that fails, it tries the source alone, since the commit's tests
// may need what the older commit lacks.
func (p *picker) pick(ctx context.Context) error {
	source, rest, err := p.carry(ctx)
	if err != nil || len(p.result.Conflicts) > 0 || len(source)+len(rest) == 0 {
		return err
	}
	baseline, err := p.validator.Reproduce(ctx)
	if err != nil {
		return err
	}
	err = p.judge(ctx, baseline, slices.Concat(source, rest))
	if err != nil || p.judgement.Verdict == runs.Accepted || len(source) == 0 || len(rest) == 0 {
		return err
	}
	for _, change := range rest {
		p.result.LeftOut = append(p.result.LeftOut, change.Path)
	}
	return p.judge(ctx, baseline, source)
}

// carry merges each of the commit's changes into the older commit, and notes those that cannot be merged.
func (p *picker) carry(ctx context.Context) (source, rest []patch.Change, err error) {
	changes, err := Changes(ctx, p.repo, p.result.ID)
	if err != nil {
		return nil, nil, err
	}
	read := func(path string) ([]byte, error) { return p.repo.ReadFile(ctx, p.result.Onto, path) }
	for _, change := range changes {
		carried, err := patch.Merge(ctx, []patch.Change{change}, read)
		conflicts := errors.As(err, new(*patch.Refusal))
		switch {
		case conflicts && IsSource(change):
			p.result.Conflicts = append(p.result.Conflicts, change.Path)
		case conflicts:
			p.result.LeftOut = append(p.result.LeftOut, change.Path)
		case err != nil:
			return nil, nil, err
		case IsSource(change):
			source = append(source, carried...)
		default:
			rest = append(rest, carried...)
		}
	}
	return source, rest, nil
}

func (p *picker) judge(ctx context.Context, baseline runs.Baseline, changes []patch.Change) (err error) {
	if p.diff, err = patch.Diff(ctx, changes); err != nil {
		return err
	}
	p.judgement, err = p.validator.Judge(ctx, baseline, p.diff)
	return err
}

func (p *picker) sumUp() {
	r := &p.result
	r.Conflicts = r.Conflicts[:min(len(r.Conflicts), maxNamed)]
	r.LeftOut = r.LeftOut[:min(len(r.LeftOut), maxNamed)]
	r.Verdict = p.judgement.Verdict
	pick := fmt.Sprintf("%.12s, cherry-picked onto %.12s,", r.ID, r.Onto)
	switch {
	case len(r.Conflicts) > 0:
		r.Summary = fmt.Sprintf("%s conflicts in %s.", pick, strings.Join(r.Conflicts, ", "))
	case r.Verdict == "":
		r.Summary = pick + " changes nothing."
	case r.Verdict != runs.Accepted:
		r.Summary = fmt.Sprintf("%s is not accepted (%s). %s", pick, r.Verdict, p.judgement.Summary)
	case len(r.LeftOut) > 0:
		r.Summary = fmt.Sprintf("%s is accepted without its changes to %s.", pick, strings.Join(r.LeftOut, ", "))
	default:
		r.Summary = pick + " is accepted."
	}
}

// handBack words an accepted backport as a mail.
func (p *picker) handBack(ctx context.Context) error {
	p.result.Evidence = runs.Evidence(p.judgement, nil)
	draft := mail.Draft{Commit: p.result.Onto, Diff: p.diff, Checked: p.result.Summary + " " + p.judgement.Summary}
	composed, err := mail.Picked(ctx, p.repo, p.result.ID, draft)
	if err != nil {
		return err
	}
	if p.result.Mail, err = p.run.Blobs.Put(ctx, composed); err != nil {
		return err
	}
	if p.result.Onto != p.run.Case.Commit {
		return nil
	}
	candidate := runs.Candidate{
		Trajectory: 1, Round: 1, Subject: p.result.Subject, Diff: text.Decode(p.diff), Judgement: p.judgement,
	}
	if candidate.Patch, err = p.run.Blobs.Put(ctx, p.diff); err != nil {
		return err
	}
	return p.run.Ledger.Propose(ctx, candidate)
}
