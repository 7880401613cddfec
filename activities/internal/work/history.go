package work

import (
	"context"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/store"
)

// History says what a run is to do with its repository's history, with no model. The runs of older releases have
// none of it.
type History struct {
	// Commit is the case's. From and Backport are those of the job.
	Commit   string `json:"commit"`
	From     string `json:"from,omitempty"`
	Backport string `json:"backport,omitempty"`
	// SeeksCause means that the run bisects for the commit that began the crash.
	SeeksCause bool `json:"seeks_cause,omitempty"`
}

// MayNeedNoModel reports whether the history alone may settle the run.
func (h History) MayNeedNoModel() bool { return h.From != "" || h.Backport != "" }

func (j Job) history() History {
	h := History{Commit: j.Case.Commit, From: j.From}
	if j.Revision == nil {
		h.Backport = j.Backport
	}
	// A recording has not seen the answer, and a patch that the run was given has no author to tell.
	hasAuthor := !j.Replay && j.Patch == ""
	h.SeeksCause = j.Settings.Switches().Bisect && j.Case.HasReproducer() && hasAuthor && j.Cause == nil
	return h
}

// Share lets other machines open every commit that a job names, as config.Pinned.Share does for one.
func Share(ctx context.Context, blobs *store.Store, job Job) error {
	for _, commit := range []string{job.Case.Commit, job.From, job.Backport} {
		if commit == "" {
			continue
		}
		job.Case.Commit = commit
		if err := job.Case.Share(ctx, blobs); err != nil {
			return err
		}
	}
	return nil
}

// RepositoryWith opens a case's repository, and sees to it that a mirror has some other commits too.
func (e Env) RepositoryWith(ctx context.Context, c config.Pinned, commits ...string) (*git.Repo, error) {
	repo, err := e.Repository(ctx, c)
	if err != nil {
		return nil, err
	}
	for _, commit := range commits {
		_, found, err := repo.Find(ctx, commit)
		if err != nil {
			return nil, err
		}
		if found {
			continue
		}
		c.Commit = commit
		if repo, err = e.Repository(ctx, c); err != nil {
			return nil, err
		}
	}
	return repo, nil
}
