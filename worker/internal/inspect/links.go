package inspect

import (
	"fmt"
	"slices"
	"strings"

	"go.temporal.io/sdk/interceptor"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// Prefix starts the path of every page. Links name no host, so they hold on another port or through a tunnel.
	Prefix = "/inspect/"
	// maxLabel is where the UI's timeline cuts an activity's name and summary, before it reads them as Markdown.
	maxLabel = 120
	// shortID is how much of an execution's UUID goes into a link. That is 60 bits, and leaves room for a summary.
	shortID = 18
)

func workflowPath(execution string) string { return fmt.Sprintf("%s%.*s", Prefix, shortID, execution) }

func stepPath(execution string, number int) string {
	return fmt.Sprint(workflowPath(execution), "/", number)
}

// withLink puts a link before a summary and not around it, where a model's brackets could end it.
// The summary is a code span. It is shortened to fit, since a span that lost its end would be read as Markdown.
func withLink(activity, summary, path string) string {
	link := "[Full text](" + path + ") "
	room := maxLabel - len(activity+" • "+link+"``")
	return link + "`" + text.Clip(strings.Trim(summary, "`"), room) + "`"
}

// Linker starts the summary of each of a run's activities with a link to its page.
// It belongs only on a client of a server that has these pages. Replay takes no notice of summaries.
type Linker struct{ interceptor.InterceptorBase }

// InterceptWorkflow is called for each execution of a workflow, and again when that is replayed.
func (*Linker) InterceptWorkflow(
	_ workflow.Context, next interceptor.WorkflowInboundInterceptor,
) interceptor.WorkflowInboundInterceptor {
	return &linkedWorkflow{interceptor.WorkflowInboundInterceptorBase{Next: next}}
}

type linkedWorkflow struct {
	interceptor.WorkflowInboundInterceptorBase
}

func (w *linkedWorkflow) Init(next interceptor.WorkflowOutboundInterceptor) error {
	steps := &linkedSteps{}
	steps.Next = next
	return w.Next.Init(steps)
}

// linkedSteps numbers a workflow's activities as its history will, since a workflow cannot know their ids.
type linkedSteps struct {
	interceptor.WorkflowOutboundInterceptorBase
	scheduled int
}

// ExecuteActivity has the signature that the SDK gives it.
func (s *linkedSteps) ExecuteActivity(ctx workflow.Context, name string, args ...any) workflow.Future {
	s.scheduled++
	if slices.ContainsFunc(args, belongsToRun) {
		path := stepPath(workflow.GetInfo(ctx).WorkflowExecution.RunID, s.scheduled)
		options := workflow.GetActivityOptions(ctx)
		options.Summary = withLink(name, options.Summary, path)
		ctx = workflow.WithActivityOptions(ctx, options)
	}
	return s.Next.ExecuteActivity(ctx, name, args...)
}

func belongsToRun(input any) bool {
	_, owned := input.(interface{ Owner() activities.Task })
	return owned
}
