package workflows

import (
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
)

// Site says where a workflow, and the runs that it starts, do their work.
type Site struct {
	// BuildQueue takes the builds and reproductions.
	BuildQueue string `json:"build_queue"`
	// HomeQueue reaches only the host that the workflow was started from, which has the user's folders.
	HomeQueue string `json:"home_queue"`
	// ModelQueue takes the model calls.
	ModelQueue string `json:"model_queue,omitempty"`
	// Home is set in a fleet, where there may be several hosts. It names the one that HomeQueue reaches.
	Home string `json:"home,omitempty"`
	// Searchable says that the namespace has our search attributes.
	Searchable bool `json:"searchable"`
	// Plain is for a program that waits for the workflow itself. Nothing pauses, so a fault ends its run, and a
	// run that finds no patch completes, where it would otherwise fail.
	Plain bool `json:"plain,omitempty"`
}

// lane is one of the two queues that builds have, for each host and for no host in particular.
type lane string

const (
	// waitingLane takes new builds. A worker admits only a few, and the rest wait in Temporal at no cost.
	waitingLane lane = ""
	// nextLane takes what follows a build. That is admitted at once, so that begun work ends before new work.
	nextLane lane = "-next"
)

func (l lane) queue(buildQueue, host string) string {
	if host == "" {
		return buildQueue + string(l)
	}
	return buildQueue + string(l) + "@" + host
}

// BuildQueues names the queues that reach a host's builds, or any host's if none is named.
// New builds go to the first, and the work that follows a build to the second.
func (s Site) BuildQueues(host string) (waiting, next string) {
	return waitingLane.queue(s.BuildQueue, host), nextLane.queue(s.BuildQueue, host)
}

// RepairInput places a recorded run at the site.
func (s Site) RepairInput(run activities.Enrolled) RepairInput {
	return RepairInput{
		Task: run.Task, Project: run.Project, Settings: run.Settings, Builds: run.Builds, Reproduces: run.Reproduces,
		BuildQueue: s.BuildQueue, ModelQueue: s.ModelQueue, Fleet: s.Home != "", Home: s.Home, Searchable: s.Searchable,
		GivenPatch: run.GivenPatch, History: run.History, Plain: s.Plain,
	}
}

// startRepair starts a recorded run as a child, which records its own result if it is cancelled or its parent ends.
func (s Site) startRepair(ctx workflow.Context, run activities.Enrolled) workflow.Future {
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:          run.Run,
		WaitForCancellation: true,
		ParentClosePolicy:   enumspb.PARENT_CLOSE_POLICY_REQUEST_CANCEL,
	})
	in := s.RepairInput(run)
	in.Pause = brakeOf(ctx).latest
	child := workflow.ExecuteChildWorkflow(ctx, Repair, in)
	brakeOf(ctx).adopt(ctx, run.Run, child)
	return child
}

// onHomeQueue is for activities that read or write the user's folders.
func (s Site) onHomeQueue(ctx workflow.Context, timeout time.Duration, summary string) workflow.Context {
	return withOptions(ctx, s.HomeQueue, timeout, summary)
}
