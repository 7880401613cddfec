package nightly

import (
	"cmp"
	"context"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/syzbot"
	"github.com/code-researcher/code-researcher/internal/text"
)

// listedReproducer stands for a reproducer that a list says there is.
// Only the bug's own page names it, and each page takes a second.
const listedReproducer = "listed"

var errNoReproducer = fault.Setup("the bug has no reproducer that can be run, so nothing can show whether it is " +
	"still there; a syz program needs kernel.syz_execprog and kernel.syz_executor")

func (r *Runner) surveySyzbot(ctx context.Context, found *survey) error {
	client, err := syzbot.New(r.plan.Syzbot.Address)
	if err != nil {
		return err
	}
	withSyz, err := runsSyz(r.plan.Template)
	if err != nil {
		return err
	}
	entries, err := r.backlog.Entries(ctx)
	if err != nil {
		return err
	}
	// The bugs that were listed before a failure still count.
	bugs, listErr := client.OpenBugs(ctx, r.plan.Syzbot)
	// After one page could not be reached, no other is tried.
	var pageErr error
	for _, bug := range bugs {
		seen := backlog.Sighting{
			ID: r.backlog.Name(backlog.Syzbot, bug.Key), Title: text.Line(bug.Title, work.MaxSummary),
			Source: backlog.Syzbot, Origin: bug.Address,
		}
		switch entry := entries[seen.ID]; {
		case !bug.HasReproducer:
		case !entry.AwaitsReproducer():
			seen.Reproducer = listedReproducer
		case pageErr != nil:
			seen.Reproducer = lastTry(entry).Reproducer
		default:
			page, err := client.Bug(ctx, bug.Address)
			if !fault.IsSetup(err) {
				pageErr = err
			}
			seen.Reproducer = cmp.Or(page.Reproducer(withSyz), lastTry(entry).Reproducer)
		}
		found.Seen = append(found.Seen, seen)
	}
	if listErr != nil {
		return listErr
	}
	return pageErr
}

// SyzbotJob fetches the bug at an address, and lays it over a template. With onto, the work is done
// at the tip of that branch of the template's repository. The job lacks its settings.
func SyzbotJob(
	ctx context.Context, opened config.State, address string, t config.Template, onto string,
) (job work.Job, err error) {
	if onto == "" {
		job, _, err = fetchBug(ctx, opened, address, t, false)
		return job, err
	}
	if t, err = atTip(ctx, opened, t, onto); err != nil {
		return job, err
	}
	job, crash, err := fetchBug(ctx, opened, address, t, true)
	if err != nil {
		return job, err
	}
	return cameFrom(ctx, opened, job, crash.commit)
}

// chosenCrash names the reproducer that was chosen among a bug's, and the commit at which it crashed.
type chosenCrash struct{ reproducer, commit string }

// fetchBug returns a bug's job, and the crash that it chose.
func fetchBug(
	ctx context.Context, opened config.State, address string, t config.Template, needReproducer bool,
) (job work.Job, chosen chosenCrash, err error) {
	client, err := syzbot.New(address)
	if err != nil {
		return job, chosen, err
	}
	withSyz, err := runsSyz(t)
	if err != nil {
		return job, chosen, err
	}
	bug, err := client.Bug(ctx, address)
	if err != nil {
		return job, chosen, err
	}
	chosen.reproducer = bug.Reproducer(withSyz)
	if chosen.reproducer == "" && needReproducer {
		return job, chosen, errNoReproducer
	}
	wishes := syzbot.Wishes{WithSyz: withSyz}
	if t.Keys.Kernel != nil {
		wishes.Arch = t.Keys.Kernel.Arch
	}
	evidence, err := client.Evidence(ctx, bug, wishes)
	if err != nil {
		return job, chosen, err
	}
	chosen.commit = evidence.Commit
	if len(evidence.Reproducer) == 0 && needReproducer {
		return job, chosen, errNoReproducer
	}
	if job.Case, err = withKernelCrash(ctx, opened, t, evidence); err != nil {
		return job, chosen, err
	}
	job.Case.ReportedBy = bug.Reporter()
	job.Case.Closes = bug.Address()
	job.Case.OtherTitles = bug.Titles()
	if warning := bug.Warning(); warning != "" {
		job.Case.Warnings = append(job.Case.Warnings, warning)
	}
	if !job.Case.HasReproducer() {
		job.Case.Warnings = append(job.Case.Warnings,
			"the bug has no reproducer that can be run, so no patch can be verified")
	}
	if bug.Cause.Hash != "" {
		job.Cause = &runs.Commit{ID: bug.Cause.Hash, Subject: bug.Cause.Title}
	}
	return job, chosen, nil
}
