package worker

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/interceptor"
	sdkworker "go.temporal.io/sdk/worker"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/workflows"
)

// stopGrace lets activities kill their processes and hand their work back, so that `resume` need not wait for time-outs.
const stopGrace = 5 * time.Second

const (
	// Builds are admitted beyond the slots for them, since several may be waiting for one tree while others are free.
	admitPerSlot = 8
	admitAll     = 10_000
)

// Queues names a set of task queues.
type Queues string

// Served are the queues of `serve` and `worker`.
const Served Queues = "code-researcher"

// QueuesOf returns a run's queues. One that is not detached has its own, or its parent's, so it never uses another command's key.
func QueuesOf(run runs.Run) Queues {
	if run.Detached {
		return Served
	}
	return Queues(cmp.Or(run.Parent, run.ID))
}

func (q Queues) research() string { return string(q) + "-research" }
func (q Queues) build() string    { return string(q) + "-build" }
func (q Queues) model() string    { return string(q) + "-model" }

// Site says where the workflows of a set of queues do their work, when they are started from this host.
func (c *Connection) Site(queues Queues) workflows.Site {
	site := workflows.Site{BuildQueue: queues.build(), ModelQueue: queues.model(), HomeQueue: string(queues) + "-home@" + c.dir.Host(), Searchable: c.Searchable}
	if queues == Served && c.server == nil {
		site.Home = c.dir.Host()
	}
	return site
}

// Work polls the queues, in both roles and with the usual limits, until stop is called.
func (c *Connection) Work(queues Queues, with *activities.Activities) (stop func(), err error) {
	return c.WorkWithin(DefaultCapacity(), queues, with)
}

// WorkWithin polls the queues for which there is capacity, until stop is called.
func (c *Connection) WorkWithin(capacity Capacity, queues Queues, with *activities.Activities) (stop func(), err error) {
	with = activities.WithBuildSlots(with, max(1, capacity.Builds))
	workers := c.workers(capacity, queues, with)
	stop = func() {
		var stopping sync.WaitGroup
		for _, w := range workers {
			stopping.Go(w.Stop)
		}
		stopping.Wait()
	}
	for _, w := range workers {
		w.RegisterActivity(with)
		if err := w.Start(); err != nil {
			stop()
			return nil, err
		}
	}
	return stop, nil
}

func (c *Connection) workers(capacity Capacity, queues Queues, acts *activities.Activities) (workers []sdkworker.Worker) {
	site := c.Site(queues)
	options := sdkworker.Options{
		WorkerStopTimeout: stopGrace, DeadlockDetectionTimeout: time.Minute,
		Interceptors: []interceptor.WorkerInterceptor{&retryInterceptor{dir: c.dir, announce: activities.RetryAnnouncer(acts)}},
		Identity:     fmt.Sprint(os.Getpid(), "@", c.dir.Host()),
	}
	poll := func(name string, admitted int, perMinute float64) sdkworker.Worker {
		options.MaxConcurrentActivityExecutionSize, options.TaskQueueActivitiesPerSecond = admitted, perMinute/60
		options.DisableWorkflowWorker = name != queues.research()
		workers = append(workers, sdkworker.New(c.Client, name, options))
		return workers[len(workers)-1]
	}
	poll(site.HomeQueue, admitAll, 0)
	if capacity.Research > 0 {
		research := poll(queues.research(), capacity.Research, 0)
		research.RegisterWorkflow(workflows.Repair)
		research.RegisterWorkflow(workflows.Trajectory)
		research.RegisterWorkflow(workflows.Nightly)
		research.RegisterWorkflow(workflows.Evaluate)
	}
	if capacity.ModelCalls > 0 {
		poll(site.ModelQueue, capacity.ModelCalls, capacity.ModelRate)
	}
	if capacity.Builds > 0 {
		waiting, next := site.BuildQueues(site.Home)
		poll(waiting, admitPerSlot*capacity.Builds, 0)
		poll(next, admitAll, 0)
	}
	if capacity.Builds > 0 && site.Home != "" {
		// What any host could do is not hoarded.
		waiting, next := site.BuildQueues("")
		poll(waiting, capacity.Builds, 0)
		poll(next, admitAll, 0)
	}
	return workers
}

// Start starts a run's workflow. If it has been started before, even if it has ended, that one is returned.
func (c *Connection) Start(ctx context.Context, run runs.Run, job activities.Job) (client.WorkflowRun, error) {
	queues := QueuesOf(run)
	return c.Client.ExecuteWorkflow(ctx, once(run.ID, queues), workflows.Repair, c.Site(queues).RepairInput(job.Enrolled(run)))
}

// once makes a second start of a workflow return the first.
func once(id string, queues Queues) client.StartWorkflowOptions {
	return client.StartWorkflowOptions{ID: id, TaskQueue: queues.research(), WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE}
}
