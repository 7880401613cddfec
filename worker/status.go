package worker

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// RunState says whether a run is being worked on.
type RunState string

// The states of a run. A queued run waits for a call of Serve, and one that is interrupted or paused for a call
// of Resume.
const (
	StateRunning     RunState = "running"
	StateQueued      RunState = "queued"
	StateInterrupted RunState = "interrupted"
	StatePaused      RunState = "paused"
	StateEnded       RunState = "ended"
)

// Status is how a run stands.
type Status struct {
	Run   Run
	State RunState
	// Result is nil until the run has ended.
	Result *Result
	// Paused is what a paused run has found so far. Its Pause says why it stands still.
	Paused *Result
	// Wait is the outage that an unfinished run is waiting out, if there is one.
	Wait *Wait
}

// Status says how one run stands. It starts no server.
func (c *Client) Status(ctx context.Context, id string) (Status, error) {
	run, result, err := c.load(ctx, id)
	if err != nil {
		return Status{}, err
	}
	return c.status(ctx, run, result, func() bool { return c.fleetIsWorking(ctx) })
}

// Runs says how all runs stand, newest first. It starts no server, and warns of a run that it cannot read.
func (c *Client) Runs(ctx context.Context) ([]Status, error) {
	ids, err := runs.IDs(ctx, c.state.Blobs)
	if err != nil {
		return nil, err
	}
	fleetIsWorking := sync.OnceValue(func() bool { return c.fleetIsWorking(ctx) })
	var all []Status
	for _, id := range ids {
		var status Status
		run, result, err := c.read(ctx, id)
		if err == nil {
			status, err = c.status(ctx, run, result, fleetIsWorking)
		}
		switch {
		case err == nil:
			all = append(all, status)
		case !errors.Is(err, fs.ErrNotExist): // a run that is being recorded has only its folder
			c.warnf("the run %s cannot be read: %v", id, err)
		}
	}
	slices.SortFunc(all, func(a, b Status) int { return b.Run.Started.Compare(a.Run.Started) })
	return all, nil
}

// status calls fleetIsWorking only for an unfinished run on the outside cluster.
func (c *Client) status(ctx context.Context, run Run, result *Result, fleetIsWorking func() bool) (Status, error) {
	if result != nil {
		return Status{Run: run, State: StateEnded, Result: result}, nil
	}
	soFar, err := c.ledger(run.ID).Paused(ctx)
	if err != nil || soFar != nil {
		return Status{Run: run, State: StatePaused, Paused: soFar}, err
	}
	status := Status{Run: run, State: StateInterrupted}
	if status.Wait, err = c.ledger(run.ID).Waiting(ctx); err != nil {
		return Status{}, err
	}
	inFleet := run.Detached && run.Cluster != "" && run.Cluster == Cluster()
	switch {
	case inFleet && fleetIsWorking(), c.hasWorker(QueuesOf(run)):
		status.State = StateRunning
	case run.Detached:
		status.State = StateQueued
	}
	return status, nil
}

// fleetIsWorking asks the outside cluster whether it has workers in both roles.
func (c *Client) fleetIsWorking(ctx context.Context) bool {
	const unknown = "runs shown as queued may be running: %v"
	connection, err := c.connect(ctx)
	if err != nil {
		c.warnf(unknown, err)
		return false
	}
	serving, err := connection.Serving(ctx)
	if err != nil {
		c.warnf(unknown, err)
		return false
	}
	return serving.hasBothRoles()
}

// load is read for an id that the caller gave.
func (c *Client) load(ctx context.Context, id string) (Run, *Result, error) {
	run, result, err := c.read(ctx, id)
	if errors.Is(err, fs.ErrNotExist) {
		return Run{}, nil, fault.Setup("there is no run %q; `code-researcher runs` lists them", id)
	}
	return run, result, err
}

// read returns a run's record, and its result if it has ended.
func (c *Client) read(ctx context.Context, id string) (Run, *Result, error) {
	run, err := c.ledger(id).Run(ctx)
	if err != nil {
		return Run{}, nil, err
	}
	result, err := c.ledger(id).Result(ctx)
	return run, result, err
}

func (c *Client) ledger(id string) runs.Ledger { return runs.Ledger{Blobs: c.state.Blobs, ID: id} }

func (c *Client) jobOf(ctx context.Context, run Run) (activities.Job, error) {
	return store.Load[activities.Job](ctx, c.state.Blobs, run.Job)
}
