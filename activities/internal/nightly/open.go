package nightly

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/report"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// openPatch is an open patch with all that the digest needs to know of it.
type openPatch struct {
	backlog.OpenPatch
	proposal
	fate backlog.Fate
	// changes is empty if the repository cannot be read.
	changes []patch.Change
}

// addPatches gives a digest tonight's changes and every open patch. It writes the earlier patches into the night's
// folder too, so that the latest digest needs no older one.
func (r *Runner) addPatches(ctx context.Context, digest *backlog.Digest) error {
	entries, err := r.backlog.Entries(ctx)
	if err != nil {
		return err
	}
	var all []*openPatch
	var unread []error
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		entry := entries[id]
		if fate := entry.Fate; fate != nil && fate.Since.After(r.night.Started) {
			digest.Changes = append(digest.Changes, backlog.Change{Crash: id, Title: entry.Title, Fate: *fate})
		}
		if entry.CurrentFate().State != backlog.Proposed {
			continue
		}
		open, err := r.describeOpen(ctx, entry)
		if err != nil {
			unread = append(unread, err)
			continue
		}
		all = append(all, open)
	}
	all = foldShared(all, entries)
	slices.SortStableFunc(all, func(a, b *openPatch) int {
		return cmp.Or(runs.CompareEvidence(a.best, b.best), int(b.Severity-a.Severity))
	})
	for _, open := range all {
		for _, other := range all {
			if other != open && conflict(ctx, open.changes, other.changes) {
				open.Conflicts = append(open.Conflicts, other.Crash)
			}
		}
		if r.writeOpen(ctx, open) != nil {
			open.Out = "" // `show RUN --out DIR` still writes it.
		}
		digest.Open = append(digest.Open, open.OpenPatch)
	}
	return errors.Join(unread...)
}

func (r *Runner) describeOpen(ctx context.Context, entry backlog.Entry) (*openPatch, error) {
	fate := entry.CurrentFate()
	p, err := r.loadProposal(ctx, fate.Run)
	if err != nil {
		return nil, err
	}
	last := lastTry(entry)
	open := &openPatch{proposal: p, fate: fate}
	open.OpenPatch = backlog.OpenPatch{
		Crash: entry.ID, Title: entry.Title, Severity: crash.RateTitle(entry.Title).Severity, Run: fate.Run,
		Subject: p.best.Subject, Evidence: runs.Evidence(p.best.Judgement, p.best.Review), Concerns: p.best.Concerns,
		New: last.Night == r.night.ID, Commit: cmp.Or(fate.Commit, p.result.Commit), Rebased: fate.Rebased != "",
		Out: filepath.Join(r.folder(), entry.ID),
	}
	// Without the repository, the patch is listed all the same, and only its conflicts go unseen.
	if repo, err := r.Repository(ctx, p.job.Case); err == nil {
		open.changes, _ = r.changesAt(ctx, repo, open.Commit, cmp.Or(fate.Rebased, p.best.Patch))
	}
	return open, nil
}

// foldShared lists a patch that ends several crashes once, under the crash that it was written for.
func foldShared(all []*openPatch, entries map[string]backlog.Entry) []*openPatch {
	isOwn := func(open *openPatch) bool { return lastTry(entries[open.Crash]).Run == open.Run }
	own := slices.DeleteFunc(slices.Clone(all), func(open *openPatch) bool { return !isOwn(open) })
	for _, open := range slices.DeleteFunc(all, isOwn) {
		if i := slices.IndexFunc(own, func(first *openPatch) bool { return first.Run == open.Run }); i >= 0 {
			own[i].AlsoEnds = append(own[i].AlsoEnds, open.Crash)
		} else {
			own = append(own, open)
		}
	}
	return own
}

// conflict reports whether one patch cannot be merged once the other has been.
func conflict(ctx context.Context, changes, others []patch.Change) bool {
	for _, other := range others {
		i := slices.IndexFunc(changes, func(change patch.Change) bool { return change.Path == other.Path })
		if i < 0 {
			continue
		}
		_, err := patch.Merge(ctx, changes[i:i+1], func(string) ([]byte, error) {
			if other.After == nil {
				return nil, fs.ErrNotExist
			}
			return other.After, nil
		})
		if isRefusal(err) {
			return true
		}
	}
	return false
}

// writeOpen writes an earlier night's patch and report. Tonight's have been written already.
func (r *Runner) writeOpen(ctx context.Context, open *openPatch) error {
	if open.New {
		return nil
	}
	if err := report.WriteRun(ctx, runs.Ledger{Blobs: r.Blobs, ID: open.Run}, open.result, open.Out); err != nil {
		return err
	}
	if !open.Rebased {
		return nil
	}
	mail, err := r.Blobs.Get(ctx, open.result.Mail)
	if err != nil {
		return err
	}
	diff, err := r.Blobs.Get(ctx, open.fate.Rebased)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(open.Out, report.RebasedFile), withDiff(mail, diff, open.Commit), 0o644)
}
