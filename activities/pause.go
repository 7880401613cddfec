package activities

import (
	"context"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/code-researcher/code-researcher/activities/internal/conclusion"
	"github.com/code-researcher/code-researcher/activities/internal/nightly"
	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/eval"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
)

// maxRetrySteps keeps hours of waiting out of a run's timeline. Later retries are only shown as progress.
const maxRetrySteps = 10

// PauseInput says that the work which W describes has paused, or goes on.
type PauseInput[W any] struct {
	Pause runs.Pause `json:"pause"`
	Work  W          `json:"work"`
}

// PauseRun records what a paused run has found so far, or else that it goes on.
func (a *Activities) PauseRun(ctx context.Context, in PauseInput[ConcludeInput]) (struct{}, error) {
	run, err := a.openRun(ctx, in.Work.Task)
	if err != nil {
		return struct{}{}, err
	}
	return struct{}{}, conclusion.WritePause(ctx, run, in.Work, in.Pause)
}

// PauseNight writes the digest of a paused night and posts it to the webhook, or else records that the night goes on.
func (a *Activities) PauseNight(ctx context.Context, in PauseInput[CloseInput]) (struct{}, error) {
	runner, err := nightly.Open(ctx, a.env, in.Work.Night)
	if err != nil {
		return struct{}{}, err
	}
	return struct{}{}, runner.Pause(ctx, in.Work, in.Pause)
}

// PauseEvaluation records that the evaluation of an id has paused, or goes on.
func (a *Activities) PauseEvaluation(ctx context.Context, in PauseInput[string]) (struct{}, error) {
	return struct{}{}, eval.Ledger{Blobs: a.env.Blobs, ID: in.Work}.SetPause(ctx, in.Pause)
}

// RetryAnnouncer returns a function that tells the user of a run that one of its activities will be tried again.
func RetryAnnouncer(a *Activities) func(ctx context.Context, task Task, message string, wait time.Duration) {
	return func(ctx context.Context, task Task, message string, wait time.Duration) {
		if task.Run == "" {
			return
		}
		info := activity.GetInfo(ctx)
		ledger := runs.Ledger{Blobs: a.env.Blobs, ID: task.Run}
		step := runs.Step{
			Trajectory: task.Trajectory, Kind: runs.Retry, Ended: time.Now(),
			Summary: fmt.Sprintf("trying again in %s: %s", wait, text.Line(message, work.MaxSummary)),
		}
		// The step is only a notice, and the store may be what has failed.
		if info.Attempt > maxRetrySteps {
			_ = ledger.SetProgress(ctx, step)
			return
		}
		_ = ledger.AddStep(ctx, fmt.Sprintf("%s-retry-%d", task.StepID(info.ActivityID), info.Attempt), step)
	}
}

// WaitRecorder returns a function that records the outage which a run waits for, or its end.
func WaitRecorder(a *Activities) func(ctx context.Context, task Task, wait runs.Wait) {
	return func(ctx context.Context, task Task, wait runs.Wait) {
		if task.Run != "" {
			_ = runs.Ledger{Blobs: a.env.Blobs, ID: task.Run}.SetWait(ctx, wait) // the store may be what is out
		}
	}
}
