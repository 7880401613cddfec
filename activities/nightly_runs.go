package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

// CrashInput names a crash by its place in a night's queue.
type CrashInput struct {
	Night
	Place int           `json:"place"`
	Grant backlog.Grant `json:"grant,omitzero"`
}

// CrashResult is how far a crash has got.
type CrashResult struct {
	// Run is set when one has been recorded, and is yet to be started.
	Run     *Enrolled      `json:"run,omitempty"`
	Summary string         `json:"summary"`
	Spent   backlog.Amount `json:"spent,omitzero"`
	// Broke means that the machine or the set-up ended the work.
	Broke bool `json:"broke,omitempty"`
}

// StartCrash claims a crash, fetches what it needs and records its run. A crash that gives no run is no error.
func (a *Activities) StartCrash(ctx context.Context, in CrashInput) (CrashResult, error) {
	return nightly(ctx, a, in.Night, func(ctx context.Context, s *shift) (CrashResult, error) { return s.takeUp(ctx, in) })
}

func (s *shift) takeUp(ctx context.Context, in CrashInput) (CrashResult, error) {
	page, err := store.Read[[]queued](ctx, s.blobs, s.pageKey(in.Place))
	if err != nil {
		return CrashResult{}, err
	}
	item := page[in.Place%pageSize]
	repair := backlog.Repair{Sighting: item.Sighting, Place: in.Place, Why: item.State, Grant: in.Grant, Started: time.Now()}
	if claimed, err := s.claim(ctx, repair); err != nil || !claimed {
		return CrashResult{Summary: "skipped or taken by another night meanwhile"}, err
	}
	job, err := s.job(ctx, &repair.Sighting, item.Report)
	if ctx.Err() != nil {
		return CrashResult{}, ctx.Err()
	} else if err != nil {
		repair.Ended, repair.Outcome, repair.Summary = time.Now(), refusal(err), text.Clip(err.Error(), maxDetail)
		return s.ended(ctx, repair)
	}
	return s.start(ctx, repair, job)
}

func refusal(err error) runs.Outcome {
	if errors.Is(err, errNoReproducer) {
		return backlog.NoReproducer
	} else if fault.IsSetup(err) {
		return runs.OutcomeBadSetup
	}
	return runs.OutcomeFailed
}

func (s *shift) try(repair backlog.Repair) backlog.Try {
	try := repair.Try(s.night.ID, s.night.Deadline.Add(2*backlog.WindUp))
	try.Started = s.night.Started // so that a back-off of whole days ends at the start of a night
	return try
}

func (s *shift) claim(ctx context.Context, repair backlog.Repair) (claimed bool, err error) {
	_, err = s.backlog.Update(ctx, repair.ID, func(e *backlog.Entry) {
		ours := len(e.Tries) > 0 && e.Tries[len(e.Tries)-1].Night == s.night.ID
		if claimed = ours || s.Policy.Judge(repair.Sighting, *e, s.night.Started).State.Due(); claimed {
			e.Requested = false
			e.Record(s.try(repair))
		}
	})
	if err != nil || !claimed {
		return false, err
	}
	return true, store.Write(ctx, s.blobs, s.book.RepairKey(repair.Place), repair)
}

func (s *shift) start(ctx context.Context, repair backlog.Repair, job Job) (CrashResult, error) {
	job.Settings = s.Settings
	job.Settings.MaxTokens, job.Settings.MaxCost = repair.Grant.Budget.Tokens, repair.Grant.Budget.Cost
	repair.Run = fmt.Sprintf("%s-%s-%.8s", runs.Slug(job.Case.Project), s.night.Started.Local().Format("20060102-1504"),
		backlog.Fingerprint([]byte(s.night.ID+repair.ID)))
	repair.Commit, repair.Out = job.Case.Commit, filepath.Join(s.folder(), repair.ID)
	run, err := s.enrol(ctx, runs.Run{
		ID: repair.Run, Started: repair.Started, Parent: s.night.ID, Out: repair.Out, Detached: s.night.Served, Cluster: s.night.Cluster,
	}, job)
	if err != nil {
		return CrashResult{}, err
	}
	return CrashResult{Run: &run, Summary: repair.Title}, cmp.Or(s.note(ctx, repair),
		s.book.Say(ctx, fmt.Sprintf("2-%06d-begin", repair.Place), "%s  %-14s  %s (run %s)", repair.ID, "started", repair.Title, repair.Run))
}

func (s *shift) note(ctx context.Context, repair backlog.Repair) error {
	_, err := s.backlog.Update(ctx, repair.ID, func(e *backlog.Entry) { e.Record(s.try(repair)) })
	return cmp.Or(err, store.Write(ctx, s.blobs, s.book.RepairKey(repair.Place), repair))
}

func (s *shift) ended(ctx context.Context, repair backlog.Repair) (CrashResult, error) {
	result := CrashResult{Summary: text.Line(string(repair.Outcome)+": "+repair.Summary, maxSummary), Spent: backlog.AmountOf(repair.Usage), Broke: repair.Broke()}
	return result, cmp.Or(s.note(ctx, repair), s.book.Say(ctx, fmt.Sprintf("2-%06d-end", repair.Place), "%s  %-14s  %s", repair.ID, repair.Outcome, repair.Title))
}

// SettleCrash enters the end of a crash's run in the backlog, and returns what it spent.
func (a *Activities) SettleCrash(ctx context.Context, in CrashInput) (CrashResult, error) {
	return nightly(ctx, a, in.Night, func(ctx context.Context, s *shift) (CrashResult, error) {
		repair, err := store.Read[backlog.Repair](ctx, s.blobs, s.book.RepairKey(in.Place))
		if err == nil {
			err = s.conclude(ctx, &repair)
		}
		if err != nil {
			return CrashResult{}, err
		}
		return s.ended(ctx, repair)
	})
}

// conclude reads how a run ended. One that left no result is given one, which still accounts for its calls.
func (s *shift) conclude(ctx context.Context, repair *backlog.Repair) error {
	result, err := s.resultOf(ctx, repair.Run)
	if err != nil {
		return err
	} else if result != nil {
		repair.Conclude(*result)
		return nil
	}
	repair.Ended, repair.Outcome, repair.Summary, repair.Out = time.Now(), runs.OutcomeCancelled, "The work was cut off before it had a result.", ""
	if repair.Run == "" {
		return nil
	}
	lost := runs.Ledger{Blobs: s.blobs, ID: repair.Run}
	run, err := lost.Run(ctx)
	exchanges, unreadable := lost.Exchanges(ctx)
	if err := cmp.Or(err, unreadable); err != nil {
		return err
	}
	for _, exchange := range exchanges {
		repair.Usage = repair.Usage.Plus(exchange.Reply.Usage)
	}
	return lost.End(ctx, runs.Result{
		Version: runs.Version, Run: run.ID, Project: run.Project, Commit: run.Commit, Title: repair.Title, Started: run.Started, Ended: repair.Ended,
		Outcome: repair.Outcome, Summary: repair.Summary, Model: s.Settings.Model, Usage: repair.Usage,
		Candidates: []runs.Candidate{}, Trajectories: []runs.Trajectory{},
	})
}
