package forge

import (
	"cmp"
	"context"
	"slices"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// findPlace asks the forge about both repositories, and reads what the series has sent there before.
func (p *publisher) findPlace(ctx context.Context, client client) (at place, err error) {
	at.branch = p.out.Branch
	if at.target, err = client.project(ctx, p.route.target); err != nil {
		return at, err
	}
	at.source = at.target
	if p.route.source != p.route.target {
		if at.source, err = client.project(ctx, p.route.source); err != nil {
			return at, err
		}
	}
	p.out.Project = at.target.path
	p.out.PushedTo = at.source.path
	if p.record, err = store.ReadOrZero[record](ctx, p.run.Ledger.Blobs, p.recordKey(at)); err != nil {
		return at, err
	}
	switch {
	case p.record.URL == "":
		return at, nil
	case p.record.Source != at.source.id:
		return at, fault.Setup("this patch has a request already, %s, whose branch is not in %s; "+
			"leave out --push-to to update it", p.record.URL, at.source.path)
	case p.record.Started.After(p.result.Started):
		return at, fault.Setup("%s holds a later version, from the run %s; publish or revise that run",
			p.record.URL, p.record.Run)
	}
	return at, nil
}

// checkDisclosure keeps a bug that may be a vulnerability, and private code, out of public repositories.
func (p *publisher) checkDisclosure(ctx context.Context, at place) error {
	exposed := at.target
	if exposed.private {
		exposed = at.source
	}
	if exposed.private {
		return nil
	}
	sensitive, err := mayBeMemorySafety(ctx, p.run.Ledger.Blobs, p.result)
	if err != nil {
		return err
	}
	var danger string
	switch {
	case sensitive:
		danger = "this may be a memory-safety bug, and " + exposed.path + " is not known to be private, " +
			"so anyone could learn of it before a fix is released"
	case at.target.private:
		danger = "a push would show the code of " + at.target.path + ", which is private, in " + exposed.path +
			", which is not known to be"
	default:
		return nil
	}
	switch {
	case p.options.AllowPublic:
		p.warn("%s", danger)
	case p.options.DryRun:
		p.warn("%s; publishing it needs --allow-public", danger)
	default:
		return fault.Setup("%s; nothing was pushed. Follow the project's security policy, "+
			"publish to a private repository, or add --allow-public", danger)
	}
	return nil
}

// mayBeMemorySafety is false only for the kinds of crash that are known not to be.
// An assertion counts, since a release build leaves it out and goes on to whatever it guarded.
func mayBeMemorySafety(ctx context.Context, blobs *store.Store, result runs.Result) (bool, error) {
	// The evidence tells of what a counterexample showed, which may be a bug of any kind.
	showsABug := func(r runs.Replay) bool { return r.Holds() || r.Effect == runs.OldBug }
	if result.Baseline.Report == "" || slices.ContainsFunc(result.Candidates[0].Replays, showsABug) {
		return true, nil
	}
	report, err := store.Load[crash.Report](ctx, blobs, result.Baseline.Report)
	if err != nil {
		return true, err
	}
	harmlessKinds := []string{"out-of-memory", "divide-by-zero", "FPE", "uncaught exception"}
	// A kernel's report of a bad lock often comes from freed memory.
	deadlock := report.Class == crash.Deadlock && !report.Kernel
	harmless := report.IsLeak() || report.IsHang() || deadlock || slices.Contains(harmlessKinds, report.Kind)
	return !harmless, nil
}

// findRequest returns the branch's open request, or nil if it has never had one.
func (p *publisher) findRequest(ctx context.Context, client client, at place) (*request, error) {
	requests, err := client.requests(ctx, at)
	if err != nil {
		return nil, err
	}
	for _, r := range requests {
		if r.state == stateOpen {
			p.out.Number = r.number
			p.out.URL = r.url
			return &r, nil
		}
	}
	switch {
	case len(requests) > 0 && requests[0].state == stateMerged:
		return nil, fault.Setup("%s has been merged, so there is nothing to update; "+
			"for a further change, run `fix` at the new commit", requests[0].url)
	case len(requests) > 0:
		return nil, fault.Setup("%s has been closed; reopen it there if it is to be updated", requests[0].url)
	case p.record.URL != "":
		return nil, fault.Setup("this patch was published as %s, which the forge no longer lists; "+
			"check that the token can read it, or run `fix` again for a new request", p.record.URL)
	}
	return nil, nil
}

// checkBase settles the base branch. It must hold the case's commit, or the push would carry other commits along.
func (p *publisher) checkBase(ctx context.Context, at place, existing *request) error {
	base := cmp.Or(p.options.Base, at.target.defaultBranch)
	if existing != nil {
		if p.options.Base != "" && p.options.Base != existing.base {
			p.warn("the request keeps its base, %s; change that on its page", existing.base)
		}
		base = existing.base
	}
	p.out.Base = base
	tip, err := p.clone.tip(ctx, at.target, base)
	if err != nil {
		return err
	}
	if tip == "" {
		return fault.Setup("%s has no branch %q; name one with --base", at.target.path, base)
	}
	found, err := p.clone.branchHolds(ctx, at.target, base, p.result.Commit)
	if err != nil {
		return err
	}
	if !found {
		return fault.Setup("the run's commit %.12s is not in the branch %s of %s, so the request would publish "+
			"other commits too; push those first, name their branch with --base, or run `fix` at a published commit",
			p.result.Commit, base, at.target.path)
	}
	return nil
}

// ownTip returns the commit at the tip of the branch, which may be replaced, or nothing if there is no branch yet.
func (p *publisher) ownTip(ctx context.Context, at place) (string, error) {
	tip, err := p.clone.tip(ctx, at.source, at.branch)
	if err != nil {
		return "", err
	}
	if tip != "" && tip != p.out.Commit && !slices.Contains(p.record.Commits, tip) {
		return "", fault.Setup("somebody else has pushed %.12s to the branch %s of %s, so nothing was changed; "+
			"apply the run's fix.patch there yourself with `git am`", tip, at.branch, at.source.path)
	}
	return tip, nil
}
