package workflows

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// heartbeatTimeout is how long work that was killed waits to be taken up again.
	heartbeatTimeout = 15 * time.Second
	// Activities count their own failures. maxAttempts only ends a loop of processes that die.
	maxAttempts = 100
	// indexTimeout allows for the first index of a kernel on a slow machine.
	indexTimeout = 2 * time.Hour
	// A build activity may wait for its tree behind any number of others, and each of its commands has a limit of its own.
	buildTimeout = 7 * 24 * time.Hour
)

// do only lends its methods' names.
var do *activities.Activities

var (
	projectKey = temporal.NewSearchAttributeKeyKeyword("Project")
	crashKey   = temporal.NewSearchAttributeKeyKeyword("Crash")
	outcomeKey = temporal.NewSearchAttributeKeyKeyword("Outcome")
)

// SearchAttributes names the keywords by which runs and trajectories can be found.
func SearchAttributes() []string {
	return []string{projectKey.GetName(), crashKey.GetName(), outcomeKey.GetName()}
}

// call runs an activity, with its input and result checked by the compiler.
func call[Result, Input any](ctx workflow.Context, activity func(context.Context, Input) (Result, error), in Input) (result Result, err error) {
	err = workflow.ExecuteActivity(ctx, activity, in).Get(ctx, &result)
	return result, err
}

func (in RepairInput) asking(ctx workflow.Context, summary string) workflow.Context {
	// A prompt that is too long is cut and sent again, and a patch may need the index.
	return withOptions(ctx, in.ModelQueue, 2*in.Settings.ModelTimeout+indexTimeout, summary)
}

func (RepairInput) researching(ctx workflow.Context, summary string) workflow.Context {
	return withOptions(ctx, "", indexTimeout, summary)
}

func withOptions(ctx workflow.Context, queue string, timeout time.Duration, summary string) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: queue, Summary: code(summary),
		StartToCloseTimeout: timeout, HeartbeatTimeout: heartbeatTimeout, WaitForCancellation: true,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: time.Second, BackoffCoefficient: 1, MaximumAttempts: maxAttempts},
	})
}

func (in RepairInput) label(ctx workflow.Context, updates ...temporal.SearchAttributeUpdate) {
	if in.Searchable {
		_ = workflow.UpsertTypedSearchAttributes(ctx, updates...) // it fails only when given nothing
	}
}

// explain turns a failure into a run's outcome and the words for it. No error gives no outcome.
func explain(err error) (runs.Outcome, string) {
	if err == nil {
		return "", ""
	} else if temporal.IsCanceledError(err) {
		return runs.OutcomeCancelled, "The run was cancelled."
	}
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	if !ok {
		return runs.OutcomeFailed, err.Error()
	} else if failure.Type() == activities.SetupError {
		return runs.OutcomeBadSetup, failure.Message()
	}
	return runs.OutcomeFailed, failure.Message()
}

// The UI reads summaries and details as Markdown. code and quote keep text as text, within its limits.

func code(line string) string {
	return "`" + strings.ReplaceAll(text.Line(line, 150), "`", "'") + "`"
}

func quote(block string) string {
	return "    " + strings.ReplaceAll(text.Printable(block), "\n", "\n    ")
}
