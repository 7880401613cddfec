package workflows

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/runs"
)

const (
	// heartbeatTimeout is how long work that was killed waits to be taken up again.
	heartbeatTimeout = 15 * time.Second
	// indexTimeout allows for the first index of a kernel on a slow machine.
	indexTimeout = 2 * time.Hour
	// buildTimeout is long because a build may wait for its tree behind any number of others.
	// Each of its commands has a limit of its own.
	buildTimeout = 7 * 24 * time.Hour
)

// acts is nil: Temporal needs only the names of its methods.
var acts *activities.Activities

// call runs an activity, with its input and result checked by the compiler.
// If a person must cure its failure, the workflow pauses, and runs it again once resumed.
func call[Result, Input any](
	ctx workflow.Context, activity func(context.Context, Input) (Result, error), in Input,
) (Result, error) {
	return start(ctx, activity, in)()
}

// start is call for activities that run side by side. It returns a function that waits for the result.
func start[Result, Input any](
	ctx workflow.Context, activity func(context.Context, Input) (Result, error), in Input,
) func() (Result, error) {
	b := brakeOf(ctx)
	known := b.latest.At
	future := workflow.ExecuteActivity(ctx, activity, in)
	return func() (result Result, err error) {
		err = future.Get(ctx, &result)
		pause, pauses := pauseOf(err)
		if !pauses || b.plain {
			return result, err
		}
		pause.Run = b.run
		if pause.At.Before(known) {
			pause.At = known // The worker's clock is behind.
		}
		if !b.latest.Holds() {
			b.learn(pause)
		}
		if err := b.awaitRelease(ctx); err != nil {
			return result, err
		}
		return call(ctx, activity, in)
	}
}

// ask is call for an activity that may ask the model, which none may while the work is paused.
func ask[Result, Input any](
	ctx workflow.Context, run RepairInput, summary string,
	activity func(context.Context, Input) (Result, error), in Input,
) (result Result, err error) {
	if err := brakeOf(ctx).awaitRelease(ctx); err != nil {
		return result, err
	}
	return call(run.onModelQueue(ctx, summary), activity, in)
}

// try is call for an activity whose failure is not worth a pause.
func try[Result, Input any](
	ctx workflow.Context, activity func(context.Context, Input) (Result, error), in Input,
) error {
	return workflow.ExecuteActivity(ctx, activity, in).Get(ctx, nil)
}

func (in RepairInput) onModelQueue(ctx workflow.Context, summary string) workflow.Context {
	// A prompt that is too long is cut and sent again, and a patch may need the index.
	return withOptions(ctx, in.ModelQueue, 2*in.Settings.ModelTimeout+indexTimeout, summary)
}

// onResearchQueue keeps an activity on the workflow's own queue.
func onResearchQueue(ctx workflow.Context, summary string) workflow.Context {
	return withOptions(ctx, "", indexTimeout, summary)
}

func withOptions(ctx workflow.Context, queue string, timeout time.Duration, summary string) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue:           queue,
		Summary:             codeSpan(summary),
		StartToCloseTimeout: timeout,
		HeartbeatTimeout:    heartbeatTimeout,
		WaitForCancellation: true,
		// The worker decides when an activity has been tried often enough.
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: time.Second, BackoffCoefficient: 1},
	})
}

// explain turns a failure into a run's outcome and the words for it. No error gives no outcome.
func explain(err error) (runs.Outcome, string) {
	if err == nil {
		return "", ""
	}
	if temporal.IsCanceledError(err) {
		return runs.OutcomeCancelled, "The run was cancelled."
	}
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	if !ok {
		return runs.OutcomeFailed, err.Error()
	}
	if failure.Type() == activities.SetupError {
		return runs.OutcomeBadSetup, failure.Message()
	}
	return runs.OutcomeFailed, failure.Message()
}
