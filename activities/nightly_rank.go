package activities

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/activities/internal/fuzzdir"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/validator"
)

const (
	// keepEvery bounds the grouping that a kill can lose.
	keepEvery = 10 * time.Second
	// pageSize crashes of a night's queue share a document, so that starting one costs the same in any backlog.
	pageSize = 50
)

// GroupInputs builds the template, and runs each input that has not been run before.
func (a *Activities) GroupInputs(ctx context.Context, n Night) (int, error) {
	return nightly(ctx, a, n, func(ctx context.Context, s *shift) (int, error) {
		found, err := store.Read[findings](ctx, s.blobs, s.book.Key("findings"))
		if err == nil {
			err = s.group(ctx, &found)
		}
		if err != nil {
			return 0, err
		}
		return len(found.Files), store.Write(ctx, s.blobs, s.book.Key("findings"), found)
	})
}

// group leaves in found only the inputs that crash, and says what became of the others.
func (s *shift) group(ctx context.Context, found *findings) error {
	if len(found.Files) == 0 {
		return nil
	}
	groups, err := s.backlog.Groups(ctx)
	build, unnamed := buildOf(*found.Program)
	if err := cmp.Or(err, unnamed); err != nil {
		return err
	}
	failures := map[store.Ref]error{}
	if slices.ContainsFunc(found.Files, func(input backlog.Input) bool { return !groups.Knows(input.Content, build) }) {
		failed := s.screen(ctx, found, groups, build, failures)
		if err := cmp.Or(s.backlog.SaveGroups(context.WithoutCancel(ctx), groups), ctx.Err()); err != nil {
			return err
		} else if failed != nil {
			found.Problems = append(found.Problems, problem("grouping the inputs", failed))
		}
	}
	found.Files = slices.DeleteFunc(found.Files, func(input backlog.Input) bool {
		detail := "not run yet; it waits for the next night"
		if groups.Members[input.Content] != "" {
			return false
		} else if groups.Knows(input.Content, build) {
			detail = "does not crash"
		} else if err := failures[input.Content]; err != nil {
			detail = err.Error()
		}
		found.Unused = append(found.Unused, backlog.Problem{About: input.Path, Detail: detail})
		return true
	})
	return nil
}

// screen takes up to half of the time that the build leaves, so that inputs which hang cannot use up the night.
func (s *shift) screen(ctx context.Context, found *findings, groups *backlog.Groups, build backlog.Build, failures map[store.Ref]error) error {
	v, err := validator.New(ctx, s.state, s.blobs, *found.Program, s.Settings.Checking)
	if err != nil {
		return err
	}
	if s.trees != nil {
		v.UsePool(s.trees)
	}
	return v.RunInputs(ctx, func(screen func(string, []byte) (*crash.Report, error)) error {
		run := func(input backlog.Input) (*crash.Report, error) {
			content, err := s.blobs.Get(ctx, input.Content)
			if err != nil {
				return nil, err
			}
			return screen(inputName(input.Path, content), content)
		}
		name := func(key string) string { return s.backlog.Name(backlog.Inputs, key) }
		until, kept := time.Now().Add(time.Until(s.night.Deadline)/2), time.Now()
		var last error
		for _, input := range found.Files {
			if groups.Knows(input.Content, build) || ctx.Err() != nil || time.Now().After(until) {
				continue
			}
			if err := groups.Add(input, build, run, name); err != nil {
				failures[input.Content], last = err, err
			}
			if time.Since(kept) > keepEvery {
				_, kept = s.backlog.SaveGroups(ctx, groups), time.Now() // the last save reports a failure
			}
		}
		if len(groups.Members) > 0 {
			return nil // the template works, so the fault is those inputs' own
		}
		return last
	})
}

// inputName cannot be a word of the build's command, which would make the input a part of the build.
func inputName(path string, content []byte) string {
	return "input-" + backlog.Fingerprint(content) + "-" + fuzzdir.PlainName(path)
}

// queued is a crash that is due.
type queued struct {
	backlog.Standing
	// Report holds the crash.Report that its inputs give.
	Report store.Ref `json:"report,omitempty"`
}

func (s *shift) pageKey(place int) string { return s.book.Key(fmt.Sprintf("queue/%d", place/pageSize)) }

// RankNight brings the backlog up to date, queues the crashes that are due, and returns their number.
func (a *Activities) RankNight(ctx context.Context, n Night) (int, error) {
	return nightly(ctx, a, n, func(ctx context.Context, s *shift) (int, error) { return s.queueDue(ctx) })
}

func (s *shift) queueDue(ctx context.Context) (int, error) {
	found, err := store.Read[findings](ctx, s.blobs, s.book.Key("findings"))
	if err != nil {
		return 0, err
	}
	stock, err := s.rank(ctx, found)
	if err != nil {
		return 0, err
	}
	return stock.Due, cmp.Or(s.queue(ctx, stock.Crashes[:stock.Due]), store.Write(ctx, s.blobs, s.book.Key("stock"), stock),
		s.book.Say(ctx, "1-rank", "Found %s, with %d due.", backlog.Crashes(len(stock.Crashes)), stock.Due))
}

func (s *shift) queue(ctx context.Context, due []backlog.Standing) error {
	groups, err := s.backlog.Groups(ctx)
	for place := 0; place < len(due) && err == nil; place += pageSize {
		var page []queued
		for _, standing := range due[place:min(place+pageSize, len(due))] {
			item := queued{Standing: standing}
			if report := groups.Report(standing.ID); report != nil {
				if item.Report, err = store.Save(ctx, s.blobs, report); err != nil {
					return err
				}
			}
			page = append(page, item)
		}
		err = store.Write(ctx, s.blobs, s.pageKey(place), page)
	}
	return err
}

func (s *shift) rank(ctx context.Context, found findings) (backlog.Summary, error) {
	stock := found.Stock
	groups, err := s.backlog.Groups(ctx)
	entries, lost := s.backlog.Entries(ctx)
	if err := cmp.Or(err, lost); err != nil {
		return stock, err
	}
	stock.Crashes = []backlog.Standing{}
	judged := map[string]bool{}
	for _, seen := range append(groups.Sightings(found.Files), found.Seen...) {
		if judged[seen.ID] {
			continue
		}
		entry, err := s.refresh(ctx, seen, entries[seen.ID])
		if err != nil {
			return stock, err
		}
		standing := s.Policy.Judge(seen, entry, s.night.Started)
		if stock.Crashes, judged[seen.ID] = append(stock.Crashes, standing), true; standing.State.Due() {
			stock.Due++
		}
	}
	backlog.Rank(stock.Crashes)
	return stock, nil
}

// refresh enters a new crash, and settles a try whose own night never did.
func (s *shift) refresh(ctx context.Context, seen backlog.Sighting, entry backlog.Entry) (backlog.Entry, error) {
	if entry.ID == "" {
		return s.backlog.Update(ctx, seen.ID, func(e *backlog.Entry) { e.Title, e.FirstSeen = seen.Title, s.night.Started })
	} else if len(entry.Tries) == 0 || entry.Tries[len(entry.Tries)-1].Outcome != "" {
		return entry, nil
	}
	try := entry.Tries[len(entry.Tries)-1]
	result, err := s.resultOf(ctx, try.Run)
	switch {
	case err != nil || result == nil && time.Now().Before(try.Lapses):
		return entry, err
	case result == nil:
		try.Outcome = runs.OutcomeCancelled
	default:
		try.Outcome, try.Usage = result.Outcome, result.Usage
	}
	return s.backlog.Update(ctx, seen.ID, func(e *backlog.Entry) { e.Record(try) })
}

func (s *shift) resultOf(ctx context.Context, run string) (*runs.Result, error) {
	if run == "" {
		return nil, nil
	}
	return runs.Ledger{Blobs: s.blobs, ID: run}.Result(ctx)
}
