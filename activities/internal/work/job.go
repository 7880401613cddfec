package work

import (
	"cmp"
	"context"
	"fmt"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Job is all that a run is asked to do. It is stored once, and never changes.
type Job struct {
	Case     config.Pinned   `json:"case"`
	Settings config.Settings `json:"settings"`
	// Replay answers model calls with the demo's recorded replies.
	Replay   bool      `json:"replay,omitempty"`
	Revision *Revision `json:"revision,omitempty"`
	// Patch, if set, holds somebody's diff. The run judges and challenges it, and writes none of its own.
	Patch store.Ref `json:"patch,omitempty"`
	// Cause is the commit at which a bisection found that the crash began.
	Cause *runs.Commit `json:"cause,omitempty"`
	// From is the commit that showed the crash, if the case has been moved on to a branch's tip.
	// Should the crash have gone there, the run finds the commit that ended it.
	From string `json:"from,omitempty"`
	// Backport is the full id of a fix on another branch. A model is asked only if its cherry-pick does not pass.
	Backport string `json:"backport,omitempty"`
	// LookAhead has the user told if the default branch has since changed the crashing code.
	LookAhead bool `json:"look_ahead,omitempty"`
	// WholeIndexes makes the research wait until all of the history is indexed.
	WholeIndexes bool `json:"whole_indexes,omitempty"`
	// GivenFiles are shown to the model at the outset, in place of the dossier.
	// GivenStack adds the files that the report names.
	GivenFiles []string `json:"given_files,omitempty"`
	GivenStack bool     `json:"given_stack,omitempty"`
}

// Revision makes a run go on from a candidate of an earlier one.
type Revision struct {
	Candidate runs.Candidate `json:"candidate"`
	Comment   string         `json:"comment"`
	// First is the run that the line of revisions began with. Earlier releases stored none of the fields from here on.
	First string `json:"first,omitempty"`
	// Version numbers the patch that the run is to write. Read it with Job.Version.
	Version int `json:"version,omitempty"`
	// Previous holds the diff of the version before, where that is not the candidate's.
	Previous store.Ref `json:"previous,omitempty"`
}

// Version numbers the patch that the job is to write, from 1.
func (j Job) Version() int {
	if j.Revision == nil {
		return 1
	}
	return cmp.Or(j.Revision.Version, 2)
}

// Task says whose work an activity is.
type Task struct {
	Run string    `json:"run"`
	Job store.Ref `json:"job"`
	// Trajectory is 0 for work that all trajectories share.
	Trajectory int `json:"trajectory,omitempty"`
	// Reopened is the count in the run's record, which tells its workflows apart.
	Reopened int `json:"reopened,omitempty"`
}

// Owner lets a worker find the task in any input that embeds one.
func (t Task) Owner() Task { return t }

// StepID names the step of an activity within its trajectory. Each of a run's workflows numbers its activities anew.
func (t Task) StepID(activityID string) string {
	if t.Reopened == 0 {
		return activityID
	}
	return fmt.Sprintf("pass%d-%s", t.Reopened+1, activityID)
}

// Enrolled is what a workflow must know of a recorded run in order to start it.
type Enrolled struct {
	Task
	Project    string          `json:"project"`
	Settings   config.Settings `json:"settings"`
	Builds     bool            `json:"builds"`
	Reproduces bool            `json:"reproduces"`
	GivenPatch bool            `json:"given_patch,omitempty"`
	History    History         `json:"history,omitzero"`
}

// Enrolled describes a run of the job.
func (j Job) Enrolled(run runs.Run) Enrolled {
	return Enrolled{
		Task: Task{Run: run.ID, Job: run.Job, Reopened: run.Reopened}, Project: run.Project, Settings: j.Settings,
		Builds: j.Case.Builds(), Reproduces: j.Case.HasReproducer(), GivenPatch: j.Patch != "", History: j.history(),
	}
}

// Enrol stores a job, and records a run of it that is about to start.
// It fills in what the job tells of the run. The run's ID must be the same on every attempt.
func Enrol(ctx context.Context, blobs *store.Store, run runs.Run, job Job) (_ runs.Run, err error) {
	run.Version = runs.Version
	run.Project = job.Case.Project
	run.Commit = job.Case.Commit
	if run.Job, err = store.Save(ctx, blobs, job); err != nil {
		return run, err
	}
	return run, runs.Ledger{Blobs: blobs, ID: run.ID}.Begin(ctx, run)
}
