package tools

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// blameTimeout bounds all of a dossier's blames together. One can take minutes in a long history.
	blameTimeout      = 20 * time.Second
	changesPerSuspect = 3
	// Of the commitsPerFunction nearest commits that mention a function, fixesPerFunction fixes are kept.
	commitsPerFunction = 40
	fixesPerFunction   = 3
	maxPastFixes       = 8
)

var fixWords = regexp.MustCompile(`(?i)\b(fix|bug|crash|leak|overflow|overrun|segfault|oops|avoid|prevent|revert|` +
	`regress|CVE-|after.free|double.free|out.of.bounds|null (pointer|deref)|race\b|deadlock)`)

func changeOf(c Commit) Change { return Change{Commit: c.ID, Date: c.Date, Subject: c.Subject} }

func (r *request) blameSuspects(ctx context.Context, d *Dossier) error {
	if r.repo.Partial(ctx) {
		d.Notes = append(d.Notes, "A partial clone cannot tell which commits last changed these lines.")
		return nil
	}
	blameCtx, cancel := context.WithTimeout(ctx, blameTimeout)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(maxGitProcesses)
	for i := range d.Suspects {
		group.Go(func() error { return r.blameSuspect(blameCtx, &d.Suspects[i]) })
	}
	err := group.Wait()
	if err != nil && blameCtx.Err() != nil && ctx.Err() == nil {
		note := fmt.Sprintf("The search for the last change to some lines was stopped after %v.", blameTimeout)
		d.Notes = append(d.Notes, note)
		return nil
	}
	return err
}

func (r *request) blameSuspect(ctx context.Context, s *Suspect) error {
	commits, err := r.blameLines(ctx, s.File, s.sourceLines)
	if err != nil {
		return err
	}
	ids := make([]string, len(commits))
	for i, commit := range commits {
		ids[i] = commit.ID
	}
	roots, err := r.rootCommits(ctx, ids)
	if err != nil {
		return err
	}
	for _, commit := range commits {
		change := changeOf(commit.Commit)
		change.Lines = commit.formatRuns()
		change.Boundary = slices.Contains(roots, commit.ID)
		if commit.changed(s.Line) {
			s.Commits = slices.Insert(s.Commits, 0, change)
		} else {
			s.Commits = append(s.Commits, change)
		}
	}
	s.Commits = s.Commits[:min(len(s.Commits), changesPerSuspect)]
	return nil
}

func (r *request) findPastFixes(ctx context.Context, d *Dossier) error {
	known, err := r.history.wait(ctx, time.After(historyWait))
	if err != nil {
		return err
	}
	// Every program has the entry points, so a mention of them says nothing.
	searched := []string{"main", "LLVMFuzzerTestOneInput"}
	for _, suspect := range d.Suspects {
		if slices.Contains(searched, suspect.Function) || !identifier.MatchString(suspect.Function) {
			continue
		}
		searched = append(searched, suspect.Function)
		if err := r.addFixesOf(ctx, d, known, suspect.Function); err != nil {
			return err
		}
	}
	note, err := r.coverage(ctx, known)
	if err != nil {
		return err
	}
	if len(d.PastFixes) == 0 {
		note = "No past fix was found that mentions these functions, though other commits may. " + note
	}
	d.Notes = append(d.Notes, note)
	return nil
}

// addFixesOf adds to the dossier the nearest fixes that mention a function, as far as there is room.
func (r *request) addFixesOf(ctx context.Context, d *Dossier, known ancestry, function string) error {
	pattern, err := compile(`\b` + regexp.QuoteMeta(function) + `\b`)
	if err != nil {
		return err
	}
	room := min(fixesPerFunction, maxPastFixes-len(d.PastFixes))
	if room == 0 {
		return nil
	}
	found, err := r.scanCommits(ctx, known.commits, pattern, "")
	if err != nil {
		return err
	}
	var ids []string
	for _, hit := range found.hits {
		message, err := hit.doc.Part(0).Text()
		if err != nil {
			return err
		}
		id := commitID(hit.doc.Key())
		listed := slices.ContainsFunc(d.PastFixes, func(f PastFix) bool { return f.Commit == id })
		if len(ids) < room && !listed && hit.doc.Parts() <= largeCommit && fixWords.Match(message) {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	commits, err := r.summaries(ctx, ids)
	if err != nil {
		return err
	}
	for _, commit := range commits {
		d.PastFixes = append(d.PastFixes, PastFix{changeOf(commit), function})
	}
	return nil
}
