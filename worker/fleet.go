package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/store"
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

func (s Serving) hasBothRoles() bool { return s.Research && s.Build }

// Serving asks Temporal who is polling.
func (c *Connection) Serving(ctx context.Context) (Serving, error) {
	// A worker polls these two queues however busy it is.
	research, err := c.pollers(ctx, Served.research(), enumspb.TASK_QUEUE_TYPE_WORKFLOW)
	if err != nil {
		return Serving{}, err
	}
	_, next := c.Site(Served).BuildQueues("")
	build, err := c.pollers(ctx, next, enumspb.TASK_QUEUE_TYPE_ACTIVITY)
	if err != nil {
		return Serving{}, err
	}
	all := maps.Clone(research)
	maps.Copy(all, build)
	return Serving{Research: len(research) > 0, Build: len(build) > 0, Hosts: slices.Sorted(maps.Keys(all))}, nil
}

// ModelRates returns each host's Capacity.ModelRate. The server applies that of whichever polled last.
func (c *Connection) ModelRates(ctx context.Context) (map[string]float64, error) {
	const unlimited = 100_000 // what the SDK sends for no limit
	pollers, err := c.pollers(ctx, Served.model(), enumspb.TASK_QUEUE_TYPE_ACTIVITY)
	if err != nil {
		return nil, err
	}
	rates := map[string]float64{}
	for host, poller := range pollers {
		rates[host] = 0
		if poller.GetRatePerSecond() < unlimited {
			rates[host] = poller.GetRatePerSecond() * 60
		}
	}
	return rates, nil
}

// pollers returns one live poller for each host that has any.
func (c *Connection) pollers(
	ctx context.Context, queue string, kind enumspb.TaskQueueType,
) (map[string]*taskqueue.PollerInfo, error) {
	description, err := c.Client.DescribeTaskQueue(ctx, queue, kind)
	if err != nil {
		return nil, fmt.Errorf("ask Temporal for its workers: %w", err)
	}
	live := map[string]*taskqueue.PollerInfo{}
	for _, poller := range description.GetPollers() {
		if time.Since(poller.GetLastAccessTime().AsTime()) < pollerLife {
			_, host, _ := strings.Cut(poller.GetIdentity(), "@")
			live[host] = poller
		}
	}
	return live, nil
}

// workerKey names the document that a worker leaves in its store. Whoever finds it has the same store.
func workerKey(host string) string { return "workers/" + host + ".json" }

// checkServed goes before work is handed to the served queues. It warns if the work will have to wait.
func (c *Client) checkServed(ctx context.Context, connection *Connection) error {
	serving, err := connection.Serving(ctx)
	if err != nil {
		return err
	}
	if err := c.checkSameStore(ctx, serving.Hosts); err != nil {
		return err
	}
	const waits = "%s, so the work waits until you start `code-researcher %s`"
	switch {
	case serving.hasBothRoles():
	case serving.Research:
		c.warnf(waits, "no worker builds", "worker --role build")
	case serving.Build:
		c.warnf(waits, "no worker researches", "worker --role research")
	case Cluster() == "":
		c.warnf(waits, "nothing is serving", "serve")
	default:
		c.warnf(waits, "nothing is serving", "worker")
		if !store.Shared() {
			c.warnf("only a worker with this state folder can see the store %s; for others, set %s",
				c.state.Blobs, store.Variable)
		}
	}
	return nil
}

// checkSameStore returns an error of set-up if the worker on any of the hosts has another store.
func (c *Client) checkSameStore(ctx context.Context, hosts []string) error {
	var others []string
	for _, host := range hosts {
		_, err := store.Read[time.Time](ctx, c.state.Blobs, workerKey(host))
		if errors.Is(err, fs.ErrNotExist) {
			others = append(others, host)
		} else if err != nil {
			return err
		}
	}
	if len(others) == 0 {
		return nil
	}
	return fault.Setup("the store %s is not that of the worker on %s; "+
		"set %s to one bucket or shared folder, for this command and for every worker",
		c.state.Blobs, strings.Join(others, " and "), store.Variable)
}

// compareWithFleet looks for settings that must be the same on all workers, and are not.
func (c *Client) compareWithFleet(ctx context.Context, connection *Connection, own Capacity) error {
	serving, err := connection.Serving(ctx)
	if err != nil {
		return err
	}
	err = c.checkSameStore(ctx, serving.Hosts)
	if fault.IsSetup(err) && store.Shared() {
		c.warnf("%v", err) // it may be the others who are wrong
	} else if err != nil {
		return err
	}
	rates, err := connection.ModelRates(ctx)
	if err != nil {
		return err
	}
	for host, rate := range rates {
		const rounding = 1e-6
		if own.ModelCalls > 0 && host != c.state.Dir.Host() && math.Abs(rate-own.ModelRate) > rounding {
			c.warnf("the worker on %s has --model-rate %.6g; "+
				"give all research workers the same, or neither limit holds", host, rate)
		}
	}
	return nil
}
