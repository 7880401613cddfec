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
	// The worker counts an activity's failures itself. maxAttempts only ends a loop of processes that die.
	maxAttempts = 100
	// indexTimeout allows for the first index of a kernel on a slow machine.
	indexTimeout = 2 * time.Hour
	// buildTimeout is long because a build may wait for its tree behind any number of others.
	// Each of its commands has a limit of its own.
	buildTimeout = 7 * 24 * time.Hour
)

// acts is nil: Temporal needs only the names of its methods.
var acts *activities.Activities

// call runs an activity, with its input and result checked by the compiler.
func call[Result, Input any](
	ctx workflow.Context, activity func(context.Context, Input) (Result, error), in Input,
) (result Result, err error) {
	err = workflow.ExecuteActivity(ctx, activity, in).Get(ctx, &result)
	return result, err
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
		RetryPolicy: &temporal.RetryPolicy{
			InitialInterval: time.Second, BackoffCoefficient: 1, MaximumAttempts: maxAttempts,
		},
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
