package worker

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/code-researcher/code-researcher/internal/state"
)

// servedLock is held, shared, by every `serve` and `worker` of a state folder. Other releases look for this name.
const servedLock = string(Served) + "-shifts"

var errClaimed = errors.New("another process of this machine has the queues")

// heldLocks are the locks that a set of workers holds while it polls.
type heldLocks []*flock.Flock

func (locks heldLocks) release() {
	for _, lock := range locks {
		_ = lock.Close() // the end of the process frees it too
	}
}

// claim takes a set of queues for sole use, until the lock is closed. The error may be errClaimed.
func (c *Client) claim(queues Queues) (*flock.Flock, error) {
	// It waits a little, because hasWorker holds the lock for a moment.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	lock, err := state.Lock(ctx, c.state.Dir.Join(state.Locks, string(queues)))
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, errClaimed
	}
	return lock, err
}

// lockServed shows hasWorker that this process works on the served queues, until the lock is closed.
func (c *Client) lockServed(ctx context.Context) (*flock.Flock, error) {
	if err := os.MkdirAll(c.state.Dir.Join(state.Locks), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(c.lockFile(servedLock))
	_, err := lock.TryRLockContext(ctx, pollInterval)
	return lock, err
}

// hasWorker reports whether a process of this machine works on a set of queues. It needs no server, and knows
// of no other machine.
func (c *Client) hasWorker(queues Queues) bool {
	// A shared lock is refused only by a claim, and a sole one also by those who share.
	name := string(queues)
	tryLock := (*flock.Flock).TryRLock
	if queues == Served {
		name = servedLock
		tryLock = (*flock.Flock).TryLock
	}
	lock := state.LockOf(c.lockFile(name))
	defer lock.Close()
	free, err := tryLock(lock)
	return err == nil && !free
}

func (c *Client) lockFile(name string) string { return c.state.Dir.Join(state.Locks, name+".lock") }
