package starter

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/worker"
)

// shiftLock is held, shared, by every `serve` and `worker` of a state folder.
const shiftLock = string(worker.Served) + "-shifts"

// signature is the document that a worker leaves in its store, by which others can tell that it is theirs too.
func signature(host string) string { return "workers/" + host + ".json" }

// takeShift polls the served queues until stop is called.
func (a *app) takeShift(ctx context.Context, connection *worker.Connection, s shift, asked *model.Client) (stop func(), err error) {
	if err := store.Write(ctx, a.blobs, signature(a.state.Host()), time.Now()); err != nil {
		return nil, fault.Setup("the store %s cannot be written: %v; check %s and your access", a.blobs, err, store.Variable)
	}
	if err := a.compareWithOthers(ctx, connection, s.capacity); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(a.state.Join(state.Locks), 0o700); err != nil {
		return nil, err
	}
	present := flock.New(a.state.Join(state.Locks, shiftLock+".lock"))
	if _, err := present.TryRLockContext(ctx, refresh); err != nil {
		return nil, err
	}
	with, release := activities.New(a.state, a.blobs, asked)
	stopWorkers, err := connection.WorkWithin(s.capacity, worker.Served, with)
	return func() {
		stopWorkers()
		release()
		_ = present.Close() // the process is ending, which frees it too
	}, err
}

// compareWithOthers looks for settings that must be the same on all workers, and are not.
func (a *app) compareWithOthers(ctx context.Context, connection *worker.Connection, own worker.Capacity) error {
	if _, err := a.serving(ctx, connection); fault.IsSetup(err) && store.Shared() {
		a.warn(err.Error()) // it may be the others who are wrong
	} else if err != nil {
		return err
	}
	rates, err := connection.ModelRates(ctx)
	for host, rate := range rates {
		const rounding = 1e-6
		if own.ModelCalls > 0 && host != a.state.Host() && math.Abs(rate-own.ModelRate) > rounding {
			a.warn(fmt.Sprintf("the worker on %s has --model-rate %.6g; give all research workers the same, or neither limit holds", host, rate))
		}
	}
	return err
}

// serving says who works on the served queues. It is an error of set-up if one of them has another store.
func (a *app) serving(ctx context.Context, connection *worker.Connection) (worker.Serving, error) {
	serving, err := connection.Serving(ctx)
	var strangers []string
	for _, host := range serving.Hosts {
		if _, err := store.Read[time.Time](ctx, a.blobs, signature(host)); errors.Is(err, fs.ErrNotExist) {
			strangers = append(strangers, host)
		} else if err != nil {
			return serving, err
		}
	}
	if len(strangers) > 0 {
		err = fault.Setup("the store %s is not that of the worker on %s; set %s to one bucket or shared folder, for this command and for every worker",
			a.blobs, strings.Join(strangers, " and "), store.Variable)
	}
	return serving, err
}

// checkServed goes before work is handed to the served queues. It warns if the work will have to wait.
func (a *app) checkServed(ctx context.Context, connection *worker.Connection) error {
	serving, err := a.serving(ctx, connection)
	switch {
	case err != nil:
		return err
	case serving.Research && serving.Build:
	case serving.Research:
		a.warn("no worker builds, so the work waits until you start `code-researcher worker --role build`")
	case serving.Build:
		a.warn("no worker researches, so the work waits until you start `code-researcher worker --role research`")
	case worker.Cluster() == "":
		a.warn("nothing is serving, so the work waits until you start `code-researcher serve`")
	default:
		a.warn("nothing is serving, so the work waits until you start `code-researcher worker`")
		if !store.Shared() {
			a.warn(fmt.Sprintf("only a worker with this state folder can see the store %s; for others, set %s", a.blobs, store.Variable))
		}
	}
	return nil
}
