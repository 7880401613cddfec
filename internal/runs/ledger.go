// Package runs defines what a run leaves behind, and keeps it in the store, where it outlives Temporal's history.
// The JSON names are stored and printed, so add to them, and never rename or remove one.
//
//	runs/ID/run.json               Run
//	runs/ID/result.json            Result, once the run has ended
//	runs/ID/pause.json             Result: what the run has found so far, while it is paused
//	runs/ID/wait.json              Wait, while it waits out an outage
//	runs/ID/checkpoint.json        Checkpoint, if it has stopped at its budget
//	runs/ID/steps/NAME.json        Step
//	runs/ID/progress/T.json        Step: the latest notice of trajectory T
//	runs/ID/calls/T-N.json         Exchange: call N of trajectory T
//	runs/ID/candidates/T-R.json    Candidate: round R of trajectory T
//	runs/ID/verdicts/PATCH.json    Judgement
//
// Every write is safe to repeat.
package runs

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Ledger is the records of one run.
type Ledger struct {
	Blobs *store.Store
	ID    string
}

// IDs lists the runs.
func IDs(ctx context.Context, blobs *store.Store) ([]string, error) {
	ids, err := blobs.List(ctx, "runs/")
	if err != nil {
		return nil, err
	}
	for i, key := range ids {
		ids[i] = path.Base(key)
	}
	return ids, nil
}

// Find returns the ledger of the one run whose id is query, or else contains it.
func Find(ctx context.Context, blobs *store.Store, query string) (Ledger, error) {
	ids, err := IDs(ctx, blobs)
	if err != nil {
		return Ledger{}, err
	}
	if slices.Contains(ids, query) {
		return Ledger{blobs, query}, nil
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return !strings.Contains(id, query) })
	switch len(ids) {
	case 0:
		return Ledger{}, fault.Setup("there is no run %q; `code-researcher runs` lists them", query)
	case 1:
		return Ledger{blobs, ids[0]}, nil
	}
	return Ledger{}, fault.Setup("%q matches %d runs, such as %s and %s; give the whole id",
		query, len(ids), ids[0], ids[1])
}

func (l Ledger) key(format string, args ...any) string {
	return "runs/" + l.ID + "/" + fmt.Sprintf(format, args...) + ".json"
}

func (l Ledger) folder(name string) string { return "runs/" + l.ID + "/" + name + "/" }

// Begin records the start of the run, or a change to it.
func (l Ledger) Begin(ctx context.Context, run Run) error {
	return store.Write(ctx, l.Blobs, l.key("run"), run)
}

// Forget undoes Begin, for a run that could not be started.
func (l Ledger) Forget(ctx context.Context) error { return l.Blobs.Delete(ctx, l.key("run")) }

// Run returns what Begin recorded.
func (l Ledger) Run(ctx context.Context) (Run, error) {
	run, err := store.Read[Run](ctx, l.Blobs, l.key("run"))
	if err != nil {
		return run, err
	}
	if run.Version > Version {
		return run, fault.Setup("the run %s was stored by a newer code-researcher, in format %d; upgrade to read it",
			l.ID, run.Version)
	}
	return run, nil
}

// End records the result.
func (l Ledger) End(ctx context.Context, result Result) error {
	return store.Write(ctx, l.Blobs, l.key("result"), result)
}

// Result returns the result, or nil if the run has not ended.
func (l Ledger) Result(ctx context.Context) (*Result, error) {
	return store.ReadOrZero[*Result](ctx, l.Blobs, l.key("result"))
}

// AddStep records a step under a name that is the same each time that step is tried.
func (l Ledger) AddStep(ctx context.Context, name string, step Step) error {
	return store.Write(ctx, l.Blobs, l.key("steps/%d-%s", step.Trajectory, name), step)
}

// Steps returns the steps in order of time. It skips those in seen, which may be nil, and adds the rest to it.
func (l Ledger) Steps(ctx context.Context, seen map[string]bool) ([]Step, error) {
	steps, err := store.ReadFolder[Step](ctx, l.Blobs, l.folder("steps"), seen)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return a.Ended.Compare(b.Ended) })
	return steps, nil
}

// SetProgress replaces the notice of a step's trajectory.
func (l Ledger) SetProgress(ctx context.Context, notice Step) error {
	return store.Write(ctx, l.Blobs, l.key("progress/%d", notice.Trajectory), notice)
}

// Progress returns the notices that are not in seen, and adds them to it. It leaves out those from before since.
func (l Ledger) Progress(ctx context.Context, since time.Time, seen map[string]bool) ([]Step, error) {
	notices, err := store.ReadFolder[Step](ctx, l.Blobs, l.folder("progress"), nil)
	var fresh []Step
	for _, notice := range notices {
		key := fmt.Sprint(notice.Trajectory, "-", notice.Ended.UnixNano())
		if notice.Ended.After(since) && !seen[key] {
			seen[key] = true
			fresh = append(fresh, notice)
		}
	}
	return fresh, err
}

// Call returns a trajectory's numbered model call, and makes it only if it has not been made before.
func (l Ledger) Call(ctx context.Context, trajectory, call int, ask func() (Exchange, error)) (Exchange, error) {
	return store.Once(ctx, l.Blobs, l.key("calls/%03d-%04d", trajectory, call), ask)
}

// Exchanges returns the model calls, by trajectory and then by number.
func (l Ledger) Exchanges(ctx context.Context) ([]Exchange, error) {
	return store.ReadFolder[Exchange](ctx, l.Blobs, l.folder("calls"), nil)
}

// Propose records a candidate, or what has been learnt about it since.
func (l Ledger) Propose(ctx context.Context, candidate Candidate) error {
	return store.Write(ctx, l.Blobs, l.candidateKey(candidate.Trajectory, candidate.Round), candidate)
}

// Candidate returns one candidate.
func (l Ledger) Candidate(ctx context.Context, trajectory, round int) (Candidate, error) {
	return store.Read[Candidate](ctx, l.Blobs, l.candidateKey(trajectory, round))
}

func (l Ledger) candidateKey(trajectory, round int) string {
	return l.key("candidates/%03d-%03d", trajectory, round)
}

// Candidates returns all the candidates, by trajectory and then by round.
func (l Ledger) Candidates(ctx context.Context) ([]Candidate, error) {
	return store.ReadFolder[Candidate](ctx, l.Blobs, l.folder("candidates"), nil)
}

// Judged returns the run's judgement of a patch, or nil if there is none yet.
func (l Ledger) Judged(ctx context.Context, patch store.Ref) (*Judgement, error) {
	return store.ReadOrZero[*Judgement](ctx, l.Blobs, l.key("verdicts/%s", patch))
}

// Judge records the run's judgement of a patch.
func (l Ledger) Judge(ctx context.Context, patch store.Ref, judgement Judgement) error {
	return store.Write(ctx, l.Blobs, l.key("verdicts/%s", patch), judgement)
}
