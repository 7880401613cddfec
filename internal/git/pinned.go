package git

import (
	"context"
	"errors"
	"os"
	"os/exec"

	"github.com/code-researcher/code-researcher/internal/fault"
)

const goneCure = "put it back, or go on with `resume RUN --repo PATH`"

// Pin says that work depends on a commit, given by its full id. From then on, a call that fails because the
// repository or that commit has gone returns the error of CheckPinned. Pin must come before the repository is shared.
func (r *Repo) Pin(commit string) { r.pinned = commit }

// CheckPinned is CheckCommit for the pinned commit, if there is one. Work that takes a failure of git's for an
// answer, such as a setting that is absent, calls it before it keeps its result.
func (r *Repo) CheckPinned(ctx context.Context) error {
	if r.pinned == "" {
		return nil
	}
	return CheckCommit(ctx, r.Dir, r.pinned)
}

// CheckCommit returns an error that pauses a run if git, the repository in dir, or a commit that it once had is gone.
// It takes one short process.
func CheckCommit(ctx context.Context, dir, commit string) error {
	// Asking for the tree makes git read objects. Its cache of the history may outlive them.
	_, err := (&Repo{Dir: dir}).Output(ctx, "cat-file", "-e", commit+"^{tree}")
	if err == nil || ctx.Err() != nil {
		return err
	}
	if err := Check(); err != nil {
		return err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fault.Pause(fault.Setup("the repository %s has been moved or deleted; %s", dir, goneCure))
	}
	if !exited(err) {
		return err
	}
	return fault.Pause(fault.Setup("commit %.12s is no longer in %s (%v); %s", commit, dir, err, goneCure))
}

// Explain returns the error of CheckPinned if there is one, since that is then why a command failed, or else err.
func (r *Repo) Explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if gone := r.CheckPinned(ctx); fault.IsPause(gone) {
		return gone
	}
	return err
}

// exited reports whether git ended by itself. One that was killed or never started has said nothing of a repository.
func exited(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.Exited()
}
