package activities

import (
	"context"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
)

// SetupError is the type of the application errors that only the user can cure.
const SetupError = "setup"

// attempt loads the run that an activity works for.
func attempt[T any](ctx context.Context, a *Activities, task Task, body func(context.Context, *work) (T, error)) (result T, err error) {
	w, err := a.begin(ctx, task)
	if err != nil {
		return result, err
	}
	return body(ctx, w)
}

const maxError = 6000

// Owner lets a worker find the task in any input that embeds one.
func (t Task) Owner() Task { return t }

// RetryAnnouncer returns a function that tells the user of a run that one of its activities will be tried again.
func RetryAnnouncer(a *Activities) func(ctx context.Context, task Task, message string, wait time.Duration) {
	return func(ctx context.Context, task Task, message string, wait time.Duration) {
		if task.Run == "" {
			return
		}
		info := activity.GetInfo(ctx)
		step := runs.Step{
			Trajectory: task.Trajectory, Kind: runs.Retry, Ended: time.Now(),
			Summary: fmt.Sprintf("trying again in %s: %s", wait, text.Line(message, maxSummary)),
		}
		// The step is only a notice, and the store may be what has failed.
		_ = runs.Ledger{Blobs: a.blobs, ID: task.Run}.AddStep(ctx, fmt.Sprintf("%s-retry-%d", info.ActivityID, info.Attempt), step)
	}
}
