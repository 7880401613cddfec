package nightly

import (
	"context"
	"time"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// byHandLife is how long a night leaves a crash to a run of `fix` that has not ended, and so how far back it looks.
const byHandLife = 48 * time.Hour

// runsByHand returns, by the id of a bug, the latest recent run that somebody has started on one of its inputs.
func (r *Runner) runsByHand(
	ctx context.Context, program *config.Pinned, groups *backlog.Groups,
) (map[string]runs.Run, error) {
	latest := map[string]runs.Run{}
	if program == nil {
		return latest, nil
	}
	ids, err := runs.IDs(ctx, r.Blobs)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		// A run that cannot be read is no business of the night's.
		run, err := runs.Ledger{Blobs: r.Blobs, ID: id}.Run(ctx)
		if err != nil || run.Parent != "" || time.Since(run.Started) > byHandLife {
			continue
		}
		job, err := store.Load[work.Job](ctx, r.Blobs, run.Job)
		if err != nil || job.Patch != "" || job.Case.Repo != program.Repo {
			continue
		}
		for _, input := range job.Case.Input {
			bug := groups.Members[job.Case.Files[input].Content]
			if bug != "" && run.Started.After(latest[bug].Started) {
				latest[bug] = run
			}
		}
	}
	return latest, ctx.Err()
}

// adopt makes somebody's run a try at a crash that is due, if it is under way or has a patch.
// The night then neither repeats its work nor loses sight of its patch.
func (r *Runner) adopt(
	ctx context.Context, seen backlog.Sighting, entry backlog.Entry, run runs.Run,
) (backlog.Entry, error) {
	standing := r.plan.Policy.Judge(seen, entry, r.night.Started)
	isNews := run.ID != "" && run.Started.After(lastTry(entry).Started)
	if !isNews || !standing.State.Due() || standing.State == backlog.Requested {
		return entry, nil
	}
	result, err := r.resultOf(ctx, run.ID)
	if err != nil || result != nil && result.Outcome != runs.OutcomeAccepted {
		return entry, err
	}
	try := backlog.Try{
		Night: run.ID, Run: run.ID, Started: run.Started, Lapses: run.Started.Add(byHandLife),
		Reproducer: seen.Reproducer,
	}
	if result != nil {
		try.Outcome = result.Outcome
		try.Usage = result.Usage
	}
	return r.backlog.Update(ctx, seen.ID, func(e *backlog.Entry) { e.Record(try) })
}
