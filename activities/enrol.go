package activities

import (
	"context"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Enrolled is what a workflow must know of a recorded run in order to start it.
type Enrolled struct {
	Task
	Project    string          `json:"project"`
	Settings   config.Settings `json:"settings"`
	Builds     bool            `json:"builds"`
	Reproduces bool            `json:"reproduces"`
}

// Enrolled describes a run of the job.
func (j Job) Enrolled(run runs.Run) Enrolled {
	return Enrolled{
		Task: Task{Run: run.ID, Job: run.Job}, Project: run.Project, Settings: j.Settings,
		Builds: j.Case.Builds(), Reproduces: j.Case.HasReproducer(),
	}
}

// enrol records a run that another workflow is about to start. The caller gives what the job does not tell:
// an ID that is the same on every attempt, Started, Parent, Out, Detached and Cluster.
func (a *Activities) enrol(ctx context.Context, run runs.Run, job Job) (_ Enrolled, err error) {
	run.Version, run.Project, run.Commit = runs.Version, job.Case.Project, job.Case.Commit
	if run.Job, err = store.Save(ctx, a.blobs, job); err != nil {
		return Enrolled{}, err
	}
	return job.Enrolled(run), runs.Ledger{Blobs: a.blobs, ID: run.ID}.Begin(ctx, run)
}
