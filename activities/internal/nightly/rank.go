package nightly

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// pageSize crashes of a night's queue share a document, so that starting one costs the same in any backlog.
const pageSize = 50

// queuedCrash is a crash that is due.
type queuedCrash struct {
	backlog.Standing
	// Report holds the crash.Report that its inputs give.
	Report store.Ref `json:"report,omitempty"`
}

func (r *Runner) pageKey(place int) string {
	return r.records.Key(fmt.Sprintf("queue/%d", place/pageSize))
}

// QueueDue brings the backlog up to date, queues the crashes that are due, and returns their number.
func (r *Runner) QueueDue(ctx context.Context) (int, error) {
	found, err := store.Read[survey](ctx, r.Blobs, r.records.Key(surveyKey))
	if err != nil {
		return 0, err
	}
	if err := r.enterFates(ctx, &found); err != nil {
		return 0, err
	}
	summary, err := r.rank(ctx, found)
	if err != nil {
		return 0, err
	}
	if err := r.writeQueue(ctx, summary.Crashes[:summary.Due]); err != nil {
		return 0, err
	}
	if err := store.Write(ctx, r.Blobs, r.records.Key(summaryKey), summary); err != nil {
		return 0, err
	}
	crashes := backlog.CountCrashes(len(summary.Crashes))
	return summary.Due, r.records.AddEvent(ctx, "1-rank", "Found %s, with %d due.", crashes, summary.Due)
}

// enterFates puts into the backlog what the night has found out, except where the user has had a say meanwhile.
func (r *Runner) enterFates(ctx context.Context, found *survey) error {
	findings, err := store.ReadFolder[finding](ctx, r.Blobs, r.records.Folder(fatesFolder), nil)
	if err != nil {
		return err
	}
	for _, f := range findings {
		if f.Problem != nil {
			found.Problems = append(found.Problems, *f.Problem)
		}
		if f.Fate.State == "" {
			continue
		}
		_, err := r.backlog.Update(ctx, f.Crash, func(e *backlog.Entry) {
			e.Title = cmp.Or(e.Title, f.Title)
			e.FirstSeen = cmp.Or(e.FirstSeen, r.night.Started)
			if f.Fate.Closed() || !e.HasDismissed(f.Fate.Run) {
				e.SetFate(f.Fate)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) writeQueue(ctx context.Context, due []backlog.Standing) error {
	groups, err := r.backlog.Groups(ctx)
	if err != nil {
		return err
	}
	for place := 0; place < len(due); place += pageSize {
		var page []queuedCrash
		for _, standing := range due[place:min(place+pageSize, len(due))] {
			queued := queuedCrash{Standing: standing}
			if report := groups.Report(standing.ID); report != nil {
				if queued.Report, err = store.Save(ctx, r.Blobs, report); err != nil {
					return err
				}
			}
			page = append(page, queued)
		}
		if err := store.Write(ctx, r.Blobs, r.pageKey(place), page); err != nil {
			return err
		}
	}
	return nil
}

// rank decides where each of tonight's crashes stands, and puts those that are due first.
func (r *Runner) rank(ctx context.Context, found survey) (backlog.Summary, error) {
	summary := found.Summary
	groups, err := r.backlog.Groups(ctx)
	if err != nil {
		return summary, err
	}
	entries, err := r.backlog.Entries(ctx)
	if err != nil {
		return summary, err
	}
	byHand, err := r.runsByHand(ctx, found.Program, groups)
	if err != nil {
		return summary, err
	}
	summary.Crashes = []backlog.Standing{}
	ranked := map[string]bool{}
	for _, seen := range append(groups.Sightings(found.Files), found.Seen...) {
		if ranked[seen.ID] {
			continue
		}
		ranked[seen.ID] = true
		entry, err := r.refreshEntry(ctx, seen, entries[seen.ID])
		if err != nil {
			return summary, err
		}
		if entry, err = r.adopt(ctx, seen, entry, byHand[seen.ID]); err != nil {
			return summary, err
		}
		standing := r.plan.Policy.Judge(seen, entry, r.night.Started)
		summary.Crashes = append(summary.Crashes, standing)
		if standing.State.Due() {
			summary.Due++
		}
	}
	backlog.Rank(summary.Crashes)
	return summary, nil
}

// refreshEntry enters a new crash in the backlog, and ends a try that its own night never ended.
// It also takes note of a run that has found its patch since, with a larger budget.
func (r *Runner) refreshEntry(ctx context.Context, seen backlog.Sighting, entry backlog.Entry) (backlog.Entry, error) {
	if entry.ID == "" {
		return r.backlog.Update(ctx, seen.ID, func(e *backlog.Entry) {
			e.Title = seen.Title
			e.FirstSeen = r.night.Started
		})
	}
	try := lastTry(entry)
	mayHaveGoneOn := try.Outcome == runs.OutcomeNoPatch
	if len(entry.Tries) == 0 || try.Outcome != "" && !mayHaveGoneOn {
		return entry, nil
	}
	result, err := r.resultOf(ctx, try.Run)
	switch {
	case err != nil:
		return entry, err
	case mayHaveGoneOn && (result == nil || result.Outcome != runs.OutcomeAccepted):
		return entry, nil
	case result != nil:
		try.Outcome = result.Outcome
		try.Usage = result.Usage
	case time.Now().Before(try.Lapses):
		return entry, nil // Its night may still be working on it.
	default:
		try.Outcome = runs.OutcomeCancelled
	}
	return r.backlog.Update(ctx, seen.ID, func(e *backlog.Entry) { e.Record(try) })
}

// lastTry returns the zero Try for a crash that has never been tried.
func lastTry(entry backlog.Entry) backlog.Try {
	if len(entry.Tries) == 0 {
		return backlog.Try{}
	}
	return entry.Tries[len(entry.Tries)-1]
}
