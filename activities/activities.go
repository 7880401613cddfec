// Package activities is the shell between Temporal and the packages that do the work.
//
// An activity loads what its input refers to, calls one of those packages, and records the step. Inputs and
// results hold references into the store, and a clipped account for people to read in Temporal's UI. Every
// activity is safe to run twice. Heartbeats and retries are the worker's business.
package activities

import (
	"context"

	"go.temporal.io/sdk/activity"

	"github.com/code-researcher/code-researcher/activities/internal/prompts"
	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// SetupError is the type of the application errors that only the user can cure.
const SetupError = "setup"

// Activities holds what one worker process brings to the work. Each of its methods is an activity.
type Activities struct{ env work.Env }

// New returns the activities, and a function that releases them. client is nil in a process that has no key.
func New(dir state.Dir, blobs *store.Store, client *model.Client) (*Activities, func()) {
	env := work.NewEnv(config.State{Dir: dir, Blobs: blobs}, client)
	return &Activities{env}, env.Release
}

// WithBuildSlots returns activities that run at most so many builds at once.
func WithBuildSlots(a *Activities, slots int) *Activities {
	env := a.env
	env.Trees = buildtree.NewPool(env.Dir, slots)
	return &Activities{env}
}

type (
	// Job is all that a run is asked to do: a case and its settings. It is stored once, and never changes.
	Job = work.Job
	// Revision makes a run go on from a candidate of an earlier one.
	Revision = work.Revision
	// Task says whose work an activity is.
	Task = work.Task
	// Enrolled is what a workflow must know of a recorded run in order to start it.
	Enrolled = work.Enrolled
	// Spent is what an activity took from the budget.
	Spent = work.Spent
)

// Enrol stores a job, and records a run of it that is about to start. It fills in what the job tells of the run.
func Enrol(ctx context.Context, opened config.State, run runs.Run, job Job) (runs.Run, error) {
	return work.Enrol(ctx, opened.Blobs, run, job)
}

// PromptHashes returns the SHA-256 of each prompt, by its name.
func PromptHashes() map[string]string { return prompts.Hashes() }

// openRun loads the run that an activity works for.
func (a *Activities) openRun(ctx context.Context, task Task) (*work.Run, error) {
	return a.env.Open(ctx, task, activity.GetInfo(ctx).ActivityID)
}
