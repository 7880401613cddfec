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
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/workflows"
)

// stopGrace lets activities kill their processes and hand their work back, so that `resume` need not wait
// for time-outs.
const stopGrace = 5 * time.Second

const (
	// Builds are admitted beyond the slots for them, since several may be waiting for one unpatched build.
	admitPerSlot = 8
	admitAll     = 10_000
)

// Queues names a set of task queues.
type Queues string

// Served are the queues of `serve` and `worker`.
const Served Queues = "code-researcher"

// QueuesOf returns a run's queues. A run that is not detached has its own, or its parent's, so it never uses
// another command's key.
func QueuesOf(run Run) Queues {
	if run.Detached {
		return Served
	}
	if run.Reopened > 0 {
		return Queues(run.ID) // it has outlived its parent
	}
	return Queues(cmp.Or(run.Parent, run.ID))
}

func (q Queues) research() string { return string(q) + "-research" }
func (q Queues) build() string    { return string(q) + "-build" }
func (q Queues) model() string    { return string(q) + "-model" }

// Site says where the workflows of a set of queues do their work, when they are started from this host.
// The site is a plain one, for a program that waits for its workflows itself.
func (c *Connection) Site(queues Queues) workflows.Site {
	site := c.clientSite(queues)
	site.Plain = true
	return site
}

// clientSite is the site of the workflows that a Client follows, which can pause.
func (c *Connection) clientSite(queues Queues) workflows.Site {
	site := workflows.Site{
		BuildQueue: queues.build(),
		ModelQueue: queues.model(),
		HomeQueue:  string(queues) + "-home@" + c.dir.Host(),
		Searchable: c.Searchable,
	}
	if queues == Served && c.server == nil {
		site.Home = c.dir.Host()
	}
	return site
}

// workerSpec describes the workers of one set of queues.
type workerSpec struct {
	queues   Queues
	capacity Capacity
	// notice, if set, is told of outages. A command that follows one run learns of them from its steps.
	notice func(format string, args ...any)
}

// startWorkers polls a set of queues until stop is called. It takes over the locks, and releases them when
// the workers have stopped or could not start.
func (c *Client) startWorkers(
	ctx context.Context, connection *Connection, spec workerSpec, llm *model.Client, locks heldLocks,
) (stop func(), err error) {
	acts, closeActivities := activities.New(c.state.Dir, c.state.Blobs, llm)
	stopWorkers, err := patiently(ctx, connection, func() (func(), error) { return connection.work(spec, acts) })
	if err != nil {
		closeActivities()
		locks.release()
		return nil, err
	}
	return func() {
		stopWorkers()
		closeActivities()
		locks.release()
	}, nil
}

// Work polls the queues, in both roles and with the usual limits, until stop is called.
func (c *Connection) Work(queues Queues, acts *activities.Activities) (stop func(), err error) {
	return c.WorkWithin(DefaultCapacity(), queues, acts)
}

// WorkWithin polls the queues for which there is capacity, until stop is called.
func (c *Connection) WorkWithin(
	capacity Capacity, queues Queues, acts *activities.Activities,
) (stop func(), err error) {
	return c.work(workerSpec{queues: queues, capacity: capacity}, acts)
}

func (c *Connection) work(spec workerSpec, acts *activities.Activities) (stop func(), err error) {
	acts = activities.WithBuildSlots(acts, max(1, spec.capacity.Builds))
	retries := &retryInterceptor{
		dir: c.dir, started: time.Now(),
		announce: activities.RetryAnnouncer(acts), showWait: waitShower(acts, spec.notice),
	}
	var workers []sdkworker.Worker
	for _, queue := range c.queuesToPoll(spec.capacity, spec.queues) {
		workers = append(workers, c.newWorker(queue, acts, retries))
	}
	stop = func() {
		var stopping sync.WaitGroup
		for _, w := range workers {
			stopping.Go(w.Stop)
		}
		stopping.Wait()
	}
	for _, w := range workers {
		if err := w.Start(); err != nil {
			stop()
			return nil, err
		}
	}
	return stop, nil
}

// polledQueue is one task queue, with the limits on what is taken from it.
type polledQueue struct {
	name string
	// atOnce bounds the activities of this worker. perMinute, unless zero, bounds those that all workers start.
	atOnce       int
	perMinute    float64
	hasWorkflows bool
}

func (c *Connection) queuesToPoll(capacity Capacity, queues Queues) []polledQueue {
	site := c.Site(queues)
	all := []polledQueue{{name: site.HomeQueue, atOnce: admitAll}}
	if capacity.Research > 0 {
		all = append(all, polledQueue{name: queues.research(), atOnce: capacity.Research, hasWorkflows: true})
	}
	if capacity.ModelCalls > 0 {
		all = append(all, polledQueue{
			name: site.ModelQueue, atOnce: capacity.ModelCalls, perMinute: capacity.ModelRate,
		})
	}
	if capacity.Builds > 0 {
		all = append(all, buildQueues(site, site.Home, admitPerSlot*capacity.Builds)...)
	}
	if capacity.Builds > 0 && site.Home != "" {
		// Of the builds that any host could do, this one takes no more than it has slots for.
		all = append(all, buildQueues(site, "", capacity.Builds)...)
	}
	return all
}

func buildQueues(site workflows.Site, host string, atOnce int) []polledQueue {
	waiting, next := site.BuildQueues(host)
	return []polledQueue{{name: waiting, atOnce: atOnce}, {name: next, atOnce: admitAll}}
}

func (c *Connection) newWorker(
	queue polledQueue, acts *activities.Activities, retries *retryInterceptor,
) sdkworker.Worker {
	w := sdkworker.New(c.Client, queue.name, sdkworker.Options{
		Identity:                           fmt.Sprint(os.Getpid(), "@", c.dir.Host()),
		Interceptors:                       []interceptor.WorkerInterceptor{retries},
		WorkerStopTimeout:                  stopGrace,
		DeadlockDetectionTimeout:           time.Minute,
		MaxConcurrentActivityExecutionSize: queue.atOnce,
		TaskQueueActivitiesPerSecond:       queue.perMinute / 60,
		DisableWorkflowWorker:              !queue.hasWorkflows,
	})
	w.RegisterActivity(acts)
	if queue.hasWorkflows {
		w.RegisterWorkflow(workflows.Repair)
		w.RegisterWorkflow(workflows.Trajectory)
		w.RegisterWorkflow(workflows.Nightly)
		w.RegisterWorkflow(workflows.Evaluate)
		w.RegisterWorkflow(workflows.Bisect)
	}
	return w
}

// Start starts a run's workflow, at a plain [Connection.Site]. If it has been started before, even if it has ended,
// that one is returned.
func (c *Connection) Start(ctx context.Context, run Run, job activities.Job) (client.WorkflowRun, error) {
	return c.startRepair(ctx, run, c.Site(QueuesOf(run)).RepairInput(job.Enrolled(run)))
}

func (c *Connection) startRepair(ctx context.Context, run Run, in workflows.RepairInput) (client.WorkflowRun, error) {
	return startOnce(ctx, c, workflowID(run), QueuesOf(run), workflows.Repair, in)
}

func workflowID(run Run) string { return runs.WorkflowID(run.ID, run.Reopened) }

// startOnce starts a workflow. A second start returns the first.
func startOnce[Function, Input any](
	ctx context.Context, c *Connection, id string, queues Queues, function Function, in Input,
) (client.WorkflowRun, error) {
	options := client.StartWorkflowOptions{
		ID:                    id,
		TaskQueue:             queues.research(),
		WorkflowIDReusePolicy: enumspb.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
	}
	return patiently(ctx, c, func() (client.WorkflowRun, error) {
		return c.Client.ExecuteWorkflow(ctx, options, function, in)
	})
}
