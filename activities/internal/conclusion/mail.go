package conclusion

import (
	"cmp"
	"context"
	"fmt"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/mail"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// composeMail stores the best candidate as fix.patch, if the run hands it back.
// A patch that the run was given needs no mail, since its author has it.
func composeMail(ctx context.Context, run *work.Run, result *runs.Result) error {
	if !runs.HasPatch(result.Outcome) || run.Patch != "" {
		return nil
	}
	if result.Picked() {
		result.Mail = result.Backport.Mail
		return nil
	}
	best := result.Candidates[0]
	diff, err := run.Blobs.Get(ctx, best.Patch)
	if err != nil {
		return err
	}
	repo, err := run.Repository(ctx, run.Case)
	if err != nil {
		return err
	}
	v, err := run.Validator(ctx)
	if err != nil {
		return err
	}
	draft := mail.Draft{
		Commit: result.Commit, Diff: diff, Date: result.Ended,
		Subject: best.Subject, Body: cmp.Or(best.Message, best.Hypothesis), Backport: run.Backport,
		Title: result.Title, Checked: best.Summary, Unverified: best.Verdict != runs.Accepted,
		ReportedBy: run.Case.ReportedBy, Closes: run.Case.Closes, Disclosure: run.Settings.Disclosure,
	}
	if result.Fixes, err = culpritOf(ctx, repo, *result); err != nil {
		return err
	}
	if result.Fixes != nil {
		draft.Fixes = result.Fixes.ID
	}
	if run.Case.Kernel != nil {
		followKernelGuide(run, result, &draft)
	}
	if draft.Revision, err = revisionOf(ctx, run); err != nil {
		return err
	}
	draft.Recipients, err = v.Recipients(ctx, diff)
	if fault.IsPause(err) {
		return err
	}
	if err != nil {
		warning := fmt.Sprintf("the patch names no recipients: %v", err)
		result.Baseline.Warnings = append(result.Baseline.Warnings, warning)
	}
	prose := best.Hypothesis + " " + best.Message + " " + best.Fixes
	if result.Cited, err = mail.Cited(ctx, repo, result.Commit, prose); err != nil {
		return err
	}
	composed, err := mail.Compose(ctx, repo, draft)
	if err != nil {
		return err
	}
	result.Mail, err = run.Blobs.Put(ctx, composed)
	return err
}

// culpritOf returns the commit for the Fixes line, or nil. What a bisection has proved outweighs the model's claim.
func culpritOf(ctx context.Context, repo *git.Repo, result runs.Result) (*runs.Culprit, error) {
	claimed, err := mail.Culprit(ctx, repo, result.Commit, result.Candidates[0].Fixes)
	if err != nil {
		return nil, err
	}
	var proved *runs.Commit
	if found := result.Bisection; found != nil && found.Proved {
		if proved, err = mail.Culprit(ctx, repo, result.Commit, found.Commit); err != nil {
			return nil, err
		}
	}
	switch {
	case proved != nil && claimed != nil && claimed.ID != proved.ID:
		return &runs.Culprit{Commit: *proved, Proved: true, Suspected: claimed.ID}, nil
	case proved != nil:
		return &runs.Culprit{Commit: *proved, Proved: true}, nil
	case claimed != nil:
		return &runs.Culprit{Commit: *claimed}, nil
	}
	return nil, nil
}

// revisionOf returns what a mail says of the version before it, which is nothing for a first version.
func revisionOf(ctx context.Context, run *work.Run) (mail.Revision, error) {
	version := run.Version()
	if version == 1 {
		return mail.Revision{}, nil
	}
	previous, err := run.Blobs.Get(ctx, cmp.Or(run.Revision.Previous, run.Revision.Candidate.Patch))
	return mail.Revision{Version: version, Remark: run.Revision.Comment, Previous: previous}, err
}
