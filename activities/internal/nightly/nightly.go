// Package nightly does a night's work: it reads the sources of crashes, groups and ranks what it finds,
// records a run for each crash that is due, and writes the digest.
//
// Each exported method of Runner is one step, and is safe to run twice. The Nightly workflow decides their order.
package nightly

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Night says whose work an activity is.
type Night struct {
	ID string `json:"night"`
	// Name is the plan's.
	Name     string    `json:"name"`
	Started  time.Time `json:"started"`
	Deadline time.Time `json:"deadline"`
	// Served means that the night is on the queues of `serve`, on the outside cluster if Cluster names one.
	Served  bool   `json:"served,omitempty"`
	Cluster string `json:"cluster,omitempty"`
}

// Runner takes the steps of one night.
type Runner struct {
	work.Env
	plan    Plan
	night   Night
	records backlog.Records
	backlog backlog.Backlog
	// onProgress is set for a preview, which has no records.
	onProgress func(line string)
}

// Open loads a night's plan. A night keeps its own copy of the plan, whatever becomes of the schedule.
func Open(ctx context.Context, env work.Env, night Night) (*Runner, error) {
	plan, err := store.Once(ctx, env.Blobs, backlog.Records{ID: night.ID}.Key("plan"), func() (Plan, error) {
		return store.Read[Plan](ctx, env.Blobs, backlog.PlanKey(night.Name))
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Setup(
			"this worker's store has no plan %q; use the store that `nightly add` used, or add it again", night.Name)
	}
	if err != nil {
		return nil, err
	}
	if err := backlog.CheckVersion(plan.Version); err != nil {
		return nil, err
	}
	return newRunner(env, night, plan), nil
}

func newRunner(env work.Env, night Night, plan Plan) *Runner {
	return &Runner{
		Env: env, plan: plan, night: night,
		records: backlog.Records{Blobs: env.Blobs, ID: night.ID},
		backlog: backlog.Backlog{State: env.Dir, Blobs: env.Blobs, Key: plan.backlogKey()},
	}
}

// folder holds the night's digest, and a folder of results for each crash.
func (r *Runner) folder() string {
	started := r.night.Started.Local().Format("2006-01-02-150405")
	return filepath.Join(r.plan.Out, fmt.Sprintf("%s-%.4s", started, backlog.Fingerprint([]byte(r.night.ID))))
}

// announce tells the user how far a long step has got. The work does not depend on it.
func (r *Runner) announce(ctx context.Context, name, format string, args ...any) {
	if r.onProgress != nil {
		r.onProgress(fmt.Sprintf(format, args...))
		return
	}
	_ = r.records.AddEvent(ctx, name, format, args...)
}

// resultOf returns nil for a run that has not ended, and for no run.
func (r *Runner) resultOf(ctx context.Context, run string) (*runs.Result, error) {
	if run == "" {
		return nil, nil
	}
	return runs.Ledger{Blobs: r.Blobs, ID: run}.Result(ctx)
}
