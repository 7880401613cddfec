package nightly

import (
	"context"

	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/forge"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// publishPatches opens a draft request for each new patch, and for each that an earlier night could not publish.
// A patch from before the plan asked for this, or from a `fix` by hand, stays on the machine.
func (r *Runner) publishPatches(ctx context.Context, digest *backlog.Digest) {
	for i := range digest.Open {
		open := &digest.Open[i]
		if err := r.publishPatch(ctx, open, digest.Ending != backlog.Cancelled && digest.Pause == nil); err != nil {
			problem := newProblem("publishing the patch for the crash "+open.Crash, err)
			problem.Setup = false // The night's own work is sound.
			digest.Problems = append(digest.Problems, problem)
		}
	}
}

func (r *Runner) publishPatch(ctx context.Context, open *backlog.OpenPatch, maySend bool) (err error) {
	run := forge.Run{Ledger: runs.Ledger{Blobs: r.Blobs, ID: open.Run}}
	if open.Request, err = forge.RequestOf(ctx, run); err != nil || open.Request != "" || r.plan.Publish == nil {
		return err
	}
	owedKey := "publications/" + open.Run + ".owed.json"
	if open.New {
		if err := store.Write(ctx, r.Blobs, owedKey, true); err != nil {
			return err
		}
	}
	owed, err := store.ReadOrZero[bool](ctx, r.Blobs, owedKey)
	if err != nil || !owed || !maySend {
		return err
	}
	p, err := r.loadProposal(ctx, open.Run)
	if err != nil {
		return err
	}
	run.Origin = p.job.Case.Repo
	if run.Repo, err = r.Repository(ctx, p.job.Case); err != nil {
		return err
	}
	publication, err := forge.Publish(ctx, run, *r.plan.Publish)
	open.Request = publication.URL
	return err
}
