package worker

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
)

// pollerLife is how long a worker counts as there after its last poll, which lasts a minute.
// The server itself remembers one that was killed for five.
const pollerLife = 90 * time.Second

// Serving says which roles have a worker on the queues of `serve` and `worker`. A run needs both.
type Serving struct {
	Research, Build bool
	// Hosts names those workers' hosts.
	Hosts []string
}

// Serving asks Temporal who is polling.
func (c *Connection) Serving(ctx context.Context) (Serving, error) {
	// A worker polls these two queues however busy it is.
	research, err := c.pollers(ctx, Served.research(), enumspb.TASK_QUEUE_TYPE_WORKFLOW)
	if err != nil {
		return Serving{}, err
	}
	_, next := c.Site(Served).BuildQueues("")
	build, err := c.pollers(ctx, next, enumspb.TASK_QUEUE_TYPE_ACTIVITY)
	serving := Serving{Research: len(research) > 0, Build: len(build) > 0}
	maps.Copy(research, build)
	serving.Hosts = slices.Sorted(maps.Keys(research))
	return serving, err
}

// ModelRates returns each host's Capacity.ModelRate. The server applies that of whichever polled last.
func (c *Connection) ModelRates(ctx context.Context) (map[string]float64, error) {
	const unlimited = 100_000 // what the SDK sends for no limit
	pollers, err := c.pollers(ctx, Served.model(), enumspb.TASK_QUEUE_TYPE_ACTIVITY)
	rates := map[string]float64{}
	for host, poller := range pollers {
		if rates[host] = 0; poller.GetRatePerSecond() < unlimited {
			rates[host] = poller.GetRatePerSecond() * 60
		}
	}
	return rates, err
}

// pollers returns one live poller for each host that has any.
func (c *Connection) pollers(ctx context.Context, name string, kind enumspb.TaskQueueType) (map[string]*taskqueue.PollerInfo, error) {
	described, err := c.Client.DescribeTaskQueue(ctx, name, kind)
	if err != nil {
		return nil, fmt.Errorf("ask Temporal for its workers: %w", err)
	}
	live := map[string]*taskqueue.PollerInfo{}
	for _, poller := range described.GetPollers() {
		if time.Since(poller.GetLastAccessTime().AsTime()) < pollerLife {
			_, host, _ := strings.Cut(poller.GetIdentity(), "@")
			live[host] = poller
		}
	}
	return live, nil
}
