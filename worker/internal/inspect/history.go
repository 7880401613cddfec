package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"strings"

	commonpb "go.temporal.io/api/common/v1"
	enumspb "go.temporal.io/api/enums/v1"
	failurepb "go.temporal.io/api/failure/v1"
	historypb "go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	workflowpb "go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
)

// markup matches what makes a summary Markdown: its link, and the marks around its words.
var markup = regexp.MustCompile("^(\\[Full text\\]\\(\\S*\\) )?`|`$")

var startOfUUID = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){2}(-[0-9a-f]{4}-[0-9a-f]{12})?$`)

// history is what Temporal knows of one execution of a workflow.
type history struct {
	id, execution string
	info          *workflowpb.WorkflowExecutionInfo
	// call is the workflow's own, and steps are its activities in the order in which they were scheduled.
	call
	steps    []*step
	children []*commonpb.WorkflowExecution
	// hindrance is the latest reason for a pause or a wait: a step's failure, or what a signal has told of another's.
	hindrance string
}

// call is the input and the result of a workflow or an activity, as JSON.
type call struct {
	kind          string
	input, result []byte
	// failure is the last one, also of an activity that is being tried again.
	failure *failurepb.Failure
	ended   bool
}

type step struct {
	call
	summary string
}

// find takes the start of an execution's UUID, or else a workflow's id, which stands for its latest execution.
func find(ctx context.Context, temporal client.Client, name string) (*commonpb.WorkflowExecution, error) {
	if !startOfUUID.MatchString(name) {
		return &commonpb.WorkflowExecution{WorkflowId: name}, nil
	}
	request := &workflowservice.ListWorkflowExecutionsRequest{Query: "RunId STARTS_WITH '" + name + "'", PageSize: 1}
	found, err := temporal.ListWorkflow(ctx, request)
	if err != nil {
		return nil, err
	}
	if len(found.GetExecutions()) == 0 {
		return nil, serviceerror.NewNotFound("no workflow has the execution " + name)
	}
	return found.GetExecutions()[0].GetExecution(), nil
}

func readHistory(ctx context.Context, temporal client.Client, name string) (*history, error) {
	found, err := find(ctx, temporal, name)
	if err != nil {
		return nil, err
	}
	id := found.GetWorkflowId()
	described, err := temporal.DescribeWorkflowExecution(ctx, id, found.GetRunId())
	if err != nil {
		return nil, err
	}
	h := &history{id: id, info: described.GetWorkflowExecutionInfo()}
	h.execution = h.info.GetExecution().GetRunId()
	h.kind = h.info.GetType().GetName()
	lastFailures := map[string]*failurepb.Failure{}
	for _, pending := range described.GetPendingActivities() {
		lastFailures[pending.GetActivityId()] = pending.GetLastFailure()
	}
	scheduledBy := map[int64]*step{}
	events := temporal.GetWorkflowHistory(ctx, id, h.execution, false, enumspb.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT)
	for events.HasNext() {
		event, err := events.Next()
		if err != nil {
			return nil, err
		}
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
			s := newStep(event)
			s.failure = lastFailures[scheduled.GetActivityId()]
			scheduledBy[event.GetEventId()] = s
			h.steps = append(h.steps, s)
		}
		h.note(event, scheduledBy)
	}
	return h, nil
}

func newStep(event *historypb.HistoryEvent) *step {
	scheduled := event.GetActivityTaskScheduledEventAttributes()
	return &step{
		call:    call{kind: scheduled.GetActivityType().GetName(), input: firstOf(scheduled.GetInput())},
		summary: markup.ReplaceAllString(stringOf(event.GetUserMetadata().GetSummary()), ""),
	}
}

// note takes from an event what it tells of the workflow, or of the end of a step.
func (h *history) note(event *historypb.HistoryEvent, scheduledBy map[int64]*step) {
	switch event.GetEventType() {
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_STARTED:
		h.input = firstOf(event.GetWorkflowExecutionStartedEventAttributes().GetInput())
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED:
		h.end(event.GetWorkflowExecutionCompletedEventAttributes().GetResult(), nil)
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED:
		// A workflow that fails can hand back a result only as the details of its error.
		failure := event.GetWorkflowExecutionFailedEventAttributes().GetFailure()
		h.end(failure.GetApplicationFailureInfo().GetDetails(), failure)
	case enumspb.EVENT_TYPE_CHILD_WORKFLOW_EXECUTION_STARTED:
		h.children = append(h.children, event.GetChildWorkflowExecutionStartedEventAttributes().GetWorkflowExecution())
	case enumspb.EVENT_TYPE_ACTIVITY_TASK_COMPLETED:
		completed := event.GetActivityTaskCompletedEventAttributes()
		scheduledBy[completed.GetScheduledEventId()].end(completed.GetResult(), nil)
	case enumspb.EVENT_TYPE_ACTIVITY_TASK_FAILED:
		failed := event.GetActivityTaskFailedEventAttributes()
		scheduledBy[failed.GetScheduledEventId()].end(nil, failed.GetFailure())
		h.hindrance = failed.GetFailure().GetMessage()
	case enumspb.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED:
		signal := firstOf(event.GetWorkflowExecutionSignaledEventAttributes().GetInput())
		news, _ := decode[struct{ Reason string }](signal) // A signal of another form gives no reason.
		h.hindrance = cmp.Or(news.Reason, h.hindrance)
	case enumspb.EVENT_TYPE_ACTIVITY_TASK_TIMED_OUT:
		timedOut := event.GetActivityTaskTimedOutEventAttributes()
		scheduledBy[timedOut.GetScheduledEventId()].end(nil, timedOut.GetFailure())
	case enumspb.EVENT_TYPE_ACTIVITY_TASK_CANCELED:
		cancelled := event.GetActivityTaskCanceledEventAttributes()
		scheduledBy[cancelled.GetScheduledEventId()].end(nil, &failurepb.Failure{Message: "The step was cancelled."})
	}
}

func (c *call) end(result *commonpb.Payloads, failure *failurepb.Failure) {
	c.result = firstOf(result)
	c.failure = failure
	c.ended = true
}

// problem words the failure and its causes.
func (c *call) problem() string {
	var messages []string
	for failure := c.failure; failure != nil; failure = failure.GetCause() {
		messages = append(messages, failure.GetMessage())
	}
	return strings.Join(messages, "\n")
}

// firstOf returns the JSON of the first payload. Our workflows and activities have no second.
func firstOf(payloads *commonpb.Payloads) []byte {
	if len(payloads.GetPayloads()) == 0 {
		return nil
	}
	return payloads.GetPayloads()[0].GetData()
}

// stringOf returns nothing for a payload that is absent, or is no string.
func stringOf(payload *commonpb.Payload) string {
	value, _ := decode[string](payload.GetData())
	return value
}

// decode returns the zero value for an input or a result that is not there.
func decode[T any](encoded []byte) (value T, err error) {
	if len(encoded) == 0 {
		return value, nil
	}
	err = json.Unmarshal(encoded, &value)
	return value, err
}
