// Package eval keeps the records of evaluations in the store, in the format score.Version.
//
//	evaluations/ID/plan.json           Plan, which never changes
//	evaluations/ID/progress.json       Progress
//	evaluations/ID/pause.json          runs.Pause: the last pause or resume
//	evaluations/ID/trials/B-A.json     Outcome: bug B in arm A
//	evaluations/ID/grades/B-PATCH.json Grading
//	evaluations/ID/judged/…            baselines and judgements of trials that have no run
//	evaluations/ID/notes/NAME.json     Note
//	evaluation-plans/KEY.json          the id of the latest evaluation with that plan
//
// Every write is safe to repeat.
package eval

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Ledger reads and writes the records of one evaluation.
type Ledger struct {
	Blobs *store.Store
	ID    string
}

// Find returns the ledger of the one evaluation whose id is, or else contains, what the user typed.
func Find(ctx context.Context, blobs *store.Store, typed string) (Ledger, error) {
	ids, err := blobs.List(ctx, "evaluations/")
	if err != nil {
		return Ledger{}, err
	}
	for i, key := range ids {
		ids[i] = path.Base(key)
	}
	if slices.Contains(ids, typed) {
		return Ledger{blobs, typed}, nil
	}
	slices.Reverse(ids)
	matching := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !strings.Contains(id, typed) })
	switch len(matching) {
	case 0:
		return Ledger{}, fault.Setup("there is no evaluation %q; %s", typed, text.Suggest(typed, ids))
	case 1:
		return Ledger{blobs, matching[0]}, nil
	}
	return Ledger{}, fault.Setup("%q matches %d evaluations, the newest being %s; give the whole id",
		typed, len(matching), matching[0])
}

func (l Ledger) key(format string, args ...any) string {
	return "evaluations/" + l.ID + "/" + fmt.Sprintf(format, args...) + ".json"
}

func (l Ledger) folder(name string) string { return "evaluations/" + l.ID + "/" + name + "/" }

func latestKey(planHash string) string { return "evaluation-plans/" + planHash + ".json" }

// Begin records a new evaluation. planHash is equal for evaluations that are asked to do the same.
func (l Ledger) Begin(ctx context.Context, plan Plan, planHash string) error {
	if err := store.Write(ctx, l.Blobs, l.key("plan"), plan); err != nil {
		return err
	}
	return store.Write(ctx, l.Blobs, latestKey(planHash), l.ID)
}

// Unfinished returns the latest evaluation that was begun with a planHash, if it has more to do.
func Unfinished(ctx context.Context, blobs *store.Store, planHash string) (l Ledger, found bool, err error) {
	id, err := store.ReadOrZero[string](ctx, blobs, latestKey(planHash))
	if err != nil || id == "" {
		return l, false, err
	}
	l = Ledger{blobs, id}
	progress, err := l.Progress(ctx)
	if err != nil {
		return l, false, err
	}
	return l, !progress.Ended || progress.Halted != "", nil
}

// Plan returns what Begin recorded.
func (l Ledger) Plan(ctx context.Context) (Plan, error) {
	plan, err := store.Read[Plan](ctx, l.Blobs, l.key("plan"))
	// The version is checked before err, because a newer format may be why the rest could not be decoded.
	if plan.Version > score.Version {
		return plan, fault.Setup("the evaluation %s was stored by a newer code-researcher, in format %d; "+
			"upgrade to read it", l.ID, plan.Version)
	}
	return plan, err
}

// Progress returns what Advance last recorded.
func (l Ledger) Progress(ctx context.Context) (Progress, error) {
	return store.ReadOrZero[Progress](ctx, l.Blobs, l.key("progress"))
}

// SaveProgress records the progress.
func (l Ledger) SaveProgress(ctx context.Context, progress Progress) error {
	return store.Write(ctx, l.Blobs, l.key("progress"), progress)
}

// SetPause records that the evaluation has paused, or goes on.
func (l Ledger) SetPause(ctx context.Context, pause runs.Pause) error {
	return store.Write(ctx, l.Blobs, l.key("pause"), pause)
}

// Pause returns what SetPause last recorded.
func (l Ledger) Pause(ctx context.Context) (runs.Pause, error) {
	return store.ReadOrZero[runs.Pause](ctx, l.Blobs, l.key("pause"))
}

// Outcome returns how a bug went in an arm, or nil if that trial has not ended.
func (l Ledger) Outcome(ctx context.Context, bug, arm int) (*Outcome, error) {
	return store.ReadOrZero[*Outcome](ctx, l.Blobs, l.key("trials/%d-%d", bug, arm))
}

// End records a trial's outcome.
func (l Ledger) End(ctx context.Context, bug, arm int, outcome Outcome) error {
	return store.Write(ctx, l.Blobs, l.key("trials/%d-%d", bug, arm), outcome)
}

// Baseline returns how a bug's unpatched build behaves, and measures that only once in a pass.
func (l Ledger) Baseline(
	ctx context.Context, bug, pass int, measure func() (runs.Baseline, error),
) (runs.Baseline, error) {
	return store.Once(ctx, l.Blobs, l.key("judged/%d-baseline-%d", bug, pass), measure)
}

// Judgement returns the judgement of another agent's patch, and judges it only once.
func (l Ledger) Judgement(
	ctx context.Context, bug int, patch store.Ref, judge func() (runs.Judgement, error),
) (runs.Judgement, error) {
	return store.Once(ctx, l.Blobs, l.key("judged/%d-%s", bug, patch), judge)
}

// Grade pays for a patch's grade, unless that has been done.
func (l Ledger) Grade(ctx context.Context, bug int, patch store.Ref, ask func() (Grading, error)) error {
	_, err := store.Once(ctx, l.Blobs, l.key("grades/%d-%s", bug, patch), ask)
	return err
}

// Note records a line of progress. A second line of the same name replaces the first.
func (l Ledger) Note(ctx context.Context, name, line string) error {
	return store.Write(ctx, l.Blobs, l.key("notes/%s", name), Note{time.Now(), line})
}

// Notes returns, in order of time, the notes that are not in seen, and adds them to it.
func (l Ledger) Notes(ctx context.Context, seen map[string]bool) ([]Note, error) {
	notes, err := store.ReadFolder[Note](ctx, l.Blobs, l.folder("notes"), seen)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(notes, func(a, b Note) int { return a.At.Compare(b.At) })
	return notes, nil
}
