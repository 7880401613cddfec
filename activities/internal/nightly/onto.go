package nightly

import (
	"context"
	"fmt"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/git/mirror"
)

// MoveOnto moves a job to the tip of a branch of its repository, which is fetched without changing the user's clone.
func MoveOnto(ctx context.Context, opened config.State, job work.Job, onto string) (work.Job, error) {
	own, err := opened.Repository(ctx, job.Case)
	if err != nil {
		return job, err
	}
	tip := config.Case{}
	tip.Repo, tip.Commit = mirror.Upstream(ctx, job.Case.Repo, onto)
	pinned, err := tip.Pin(ctx, opened.Dir, opened.Blobs)
	if err != nil {
		return job, err
	}
	// The user's own clone is the better place if it is up to date, since it may have commits that the remote lacks.
	_, upToDate, err := own.Find(ctx, pinned.Commit)
	if err != nil {
		return job, err
	}
	from := job.Case.Commit
	job.Case.Commit = pinned.Commit
	if !upToDate {
		job.Case.Repo = pinned.Repo
	}
	return cameFrom(ctx, opened, job, from)
}

// cameFrom notes the commit at which a job's crash was seen, if the job's repository has that.
func cameFrom(ctx context.Context, opened config.State, job work.Job, from string) (work.Job, error) {
	repo, err := opened.Repository(ctx, job.Case)
	if err != nil || from == "" {
		return job, err
	}
	id, found, err := repo.Find(ctx, from)
	if !found {
		job.Case.Warnings = append(job.Case.Warnings, fmt.Sprintf("no one repository has both %.12s and the tip, "+
			"so if the crash has gone, its fix cannot be named; fetch both into your clone", from))
	} else if id != job.Case.Commit {
		job.From = id
	}
	return job, err
}
