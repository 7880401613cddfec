package nightly

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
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
	Run     *work.Enrolled `json:"run,omitempty"`
	Summary string         `json:"summary"`
	Spent   backlog.Amount `json:"spent,omitzero"`
	// Broke means that the machine or the set-up ended the work.
	Broke bool `json:"broke,omitempty"`
}

// StartCrash claims a crash, fetches what it needs and records its run. A crash that gives no run is no error.
func (r *Runner) StartCrash(ctx context.Context, in CrashInput) (CrashResult, error) {
	page, err := store.Read[[]queuedCrash](ctx, r.Blobs, r.pageKey(in.Place))
	if err != nil {
		return CrashResult{}, err
	}
	queued := page[in.Place%pageSize]
	repair := backlog.Repair{
		Sighting: queued.Sighting, Place: in.Place, Why: queued.State, Grant: in.Grant, Started: time.Now(),
	}
	entry, claimed, err := r.claim(ctx, repair)
	if err != nil {
		return CrashResult{}, err
	}
	if !claimed {
		return CrashResult{Summary: "skipped or taken by another night meanwhile"}, nil
	}
	job, err := r.makeJob(ctx, &repair.Sighting, queued.Report)
	if ctx.Err() != nil {
		return CrashResult{}, ctx.Err()
	}
	if _, isOutage := fault.AsOutage(err); isOutage || fault.IsPause(err) {
		return CrashResult{}, err // The crash is not at fault.
	}
	if err != nil {
		repair.Ended = time.Now()
		repair.Outcome = outcomeOf(err)
		repair.Summary = text.Clip(err.Error(), work.MaxDetail)
		return r.recordEnd(ctx, repair)
	}
	job.Settings = r.plan.Settings
	job.Settings.Hint = r.hintFor(ctx, entry)
	return r.recordStart(ctx, repair, job)
}

// outcomeOf sorts the failures that leave a crash without a run.
func outcomeOf(err error) runs.Outcome {
	switch {
	case errors.Is(err, errNoReproducer):
		return backlog.NoReproducer
	case fault.IsSetup(err):
		return runs.OutcomeBadSetup
	}
	return runs.OutcomeFailed
}

func (r *Runner) tryOf(repair backlog.Repair) backlog.Try {
	try := repair.Try(r.night.ID, r.night.Deadline.Add(2*backlog.WindUp))
	// This makes a back-off of whole days end at the start of a night.
	try.Started = r.night.Started
	return try
}

// claim takes a crash for this night, unless it has stopped being due since it was queued.
func (r *Runner) claim(ctx context.Context, repair backlog.Repair) (entry backlog.Entry, claimed bool, err error) {
	entry, err = r.backlog.Update(ctx, repair.ID, func(e *backlog.Entry) {
		ours := len(e.Tries) > 0 && lastTry(*e).Night == r.night.ID
		claimed = ours || r.plan.Policy.Judge(repair.Sighting, *e, r.night.Started).State.Due()
		if claimed {
			e.Requested = false
			e.Record(r.tryOf(repair))
		}
	})
	if err != nil || !claimed {
		return entry, false, err
	}
	return entry, true, store.Write(ctx, r.Blobs, r.records.RepairKey(repair.Place), repair)
}

func (r *Runner) recordStart(ctx context.Context, repair backlog.Repair, job work.Job) (CrashResult, error) {
	job.Settings.MaxTokens = repair.Grant.Budget.Tokens
	job.Settings.MaxCost = repair.Grant.Budget.Cost
	started := r.night.Started.Local().Format("20060102-1504")
	suffix := backlog.Fingerprint([]byte(r.night.ID + repair.ID))
	repair.Run = fmt.Sprintf("%s-%s-%.8s", runs.Slug(job.Case.Project), started, suffix)
	repair.Commit = job.Case.Commit
	repair.Out = filepath.Join(r.folder(), repair.ID)
	run, err := work.Enrol(ctx, r.Blobs, runs.Run{
		ID: repair.Run, Started: repair.Started, Out: repair.Out,
		Parent: r.night.ID, Detached: r.night.Served, Cluster: r.night.Cluster,
	}, job)
	if err != nil {
		return CrashResult{}, err
	}
	if err := r.saveRepair(ctx, repair); err != nil {
		return CrashResult{}, err
	}
	event := fmt.Sprintf("2-%06d-begin", repair.Place)
	err = r.records.AddEvent(ctx, event, "%s  %-14s  %s (run %s)", repair.ID, "started", repair.Title, repair.Run)
	return CrashResult{Run: new(job.Enrolled(run)), Summary: repair.Title}, err
}

func (r *Runner) recordEnd(ctx context.Context, repair backlog.Repair) (CrashResult, error) {
	if err := r.saveRepair(ctx, repair); err != nil {
		return CrashResult{}, err
	}
	result := CrashResult{
		Summary: text.Line(string(repair.Outcome)+": "+repair.Summary, work.MaxSummary),
		Spent:   backlog.AmountOf(repair.Usage),
		Broke:   repair.Failed(),
	}
	event := fmt.Sprintf("2-%06d-end", repair.Place)
	return result, r.records.AddEvent(ctx, event, "%s  %-14s  %s", repair.ID, repair.Outcome, repair.Title)
}

// saveRepair records how far a repair has got, both in the backlog and in the night's own records.
func (r *Runner) saveRepair(ctx context.Context, repair backlog.Repair) error {
	if _, err := r.backlog.Update(ctx, repair.ID, func(e *backlog.Entry) { e.Record(r.tryOf(repair)) }); err != nil {
		return err
	}
	return store.Write(ctx, r.Blobs, r.records.RepairKey(repair.Place), repair)
}

// SettleCrash enters the end of a crash's run in the backlog, and returns what it spent.
func (r *Runner) SettleCrash(ctx context.Context, in CrashInput) (CrashResult, error) {
	repair, err := store.Read[backlog.Repair](ctx, r.Blobs, r.records.RepairKey(in.Place))
	if err != nil {
		return CrashResult{}, err
	}
	if err := r.readOutcome(ctx, &repair); err != nil {
		return CrashResult{}, err
	}
	return r.recordEnd(ctx, repair)
}

// readOutcome fills in how a repair's run ended.
func (r *Runner) readOutcome(ctx context.Context, repair *backlog.Repair) error {
	result, err := r.resultOf(ctx, repair.Run)
	if err != nil {
		return err
	}
	if result != nil {
		repair.Conclude(*result)
		return nil
	}
	repair.Ended = time.Now()
	repair.Outcome = runs.OutcomeCancelled
	repair.Summary = "The work was cut off before it had a result."
	repair.Out = ""
	if repair.Run == "" {
		return nil
	}
	return r.endLostRun(ctx, repair)
}

// endLostRun gives a result to a run that left none, so that its calls are still accounted for.
func (r *Runner) endLostRun(ctx context.Context, repair *backlog.Repair) error {
	ledger := runs.Ledger{Blobs: r.Blobs, ID: repair.Run}
	run, err := ledger.Run(ctx)
	if err != nil {
		return err
	}
	if repair.Usage, err = r.usageOf(ctx, repair.Run); err != nil {
		return err
	}
	return ledger.End(ctx, runs.Result{
		Version: runs.Version, Run: run.ID, Project: run.Project, Commit: run.Commit, Title: repair.Title,
		Started: run.Started, Ended: repair.Ended, Outcome: repair.Outcome, Summary: repair.Summary,
		Model: r.plan.Settings.Model, Usage: repair.Usage,
		Candidates: []runs.Candidate{}, Trajectories: []runs.Trajectory{},
	})
}

// usageOf adds up the calls of a run that has no result.
func (r *Runner) usageOf(ctx context.Context, run string) (usage model.Usage, err error) {
	exchanges, err := runs.Ledger{Blobs: r.Blobs, ID: run}.Exchanges(ctx)
	for _, exchange := range exchanges {
		usage = usage.Plus(exchange.Reply.Usage)
	}
	return usage, err
}
