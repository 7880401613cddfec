package worker

import (
	"context"
	"errors"
	"time"

	"github.com/gofrs/flock"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/tools"
)

// ServeOptions says how [Client.Serve] works.
type ServeOptions struct {
	// Capacity is usually DefaultCapacity(). If it is zero no work is taken, and only the server is kept up.
	Capacity Capacity
	// Primary makes this the state folder's one `serve`, which gives notice of the web UI's address and
	// refuses to work beside another. Any number of workers that are not primary may join it.
	Primary bool
	// OnReady, if set, is called once the work is being taken.
	OnReady func()
}

// Serve works on detached runs and scheduled nights until ctx ends, and then returns nil.
func (c *Client) Serve(ctx context.Context, options ServeOptions) error {
	connection, err := c.connect(ctx)
	if err != nil {
		return err
	}
	serving, release, err := c.track(ctx)
	if err != nil {
		return err
	}
	defer release()
	if page := connection.UI(""); options.Primary && page != "" {
		c.noticef("Temporal's UI is at %s", page)
	}
	if options.Capacity != (Capacity{}) {
		stop, err := c.joinFleet(serving, connection, options)
		if err != nil {
			return err
		}
		defer stop()
	}
	if options.OnReady != nil {
		options.OnReady()
	}
	<-serving.Done()
	if ctx.Err() == nil {
		return context.Cause(serving) // the client was closed, or has lost its server
	}
	return nil
}

// joinFleet checks that this process can do the work, and polls the served queues until stop is called.
func (c *Client) joinFleet(ctx context.Context, connection *Connection, options ServeOptions) (stop func(), err error) {
	var llm *model.Client
	if options.Capacity.Research > 0 || options.Capacity.ModelCalls > 0 {
		llm, err = c.openModel("")
		if err != nil {
			return nil, err
		}
	}
	if err := tools.Check(ctx); err != nil {
		return nil, err
	}
	var locks heldLocks
	if options.Primary {
		lock, err := c.claim(Served)
		if errors.Is(err, errClaimed) {
			return nil, fault.Setup("another `serve` is using the state folder %s; stop it first, or add a `worker`",
				c.state.Dir)
		}
		if err != nil {
			return nil, err
		}
		locks = append(locks, lock)
	}
	lock, err := c.register(ctx, connection, options.Capacity)
	if err != nil {
		locks.release()
		return nil, err
	}
	spec := workerSpec{queues: Served, capacity: options.Capacity, notice: c.noticef}
	return c.startWorkers(ctx, connection, spec, llm, append(locks, lock))
}

// register makes this worker known: to other machines by a document in the store, and to this one by the lock
// that it returns.
func (c *Client) register(ctx context.Context, connection *Connection, capacity Capacity) (*flock.Flock, error) {
	if err := store.Write(ctx, c.state.Blobs, workerKey(c.state.Dir.Host()), time.Now()); err != nil {
		return nil, fault.Setup("the store %s cannot be written: %v; check %s and your access",
			c.state.Blobs, err, store.Variable)
	}
	if err := c.compareWithFleet(ctx, connection, capacity); err != nil {
		return nil, err
	}
	return c.lockServed(ctx)
}
