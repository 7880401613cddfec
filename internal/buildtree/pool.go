package buildtree

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/semaphore"

	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Unlimited is the number of slots of a pool that never makes one tree wait for another.
const Unlimited = math.MaxInt

// reservationPoll is how often a caller looks again at a tree that is reserved for another patch.
const reservationPoll = 200 * time.Millisecond

// Pool lends out the build trees of a state folder. A caller gets a tree when three things hold:
//
//   - Nobody else has it, in any process.
//   - It is not reserved for another patch, by a lease of any process.
//   - One of this pool's slots is free.
type Pool struct {
	dir   state.Dir
	slots *semaphore.Weighted
}

// NewPool returns a pool that lends at most so many trees at once.
func NewPool(dir state.Dir, slots int) *Pool {
	return &Pool{dir: dir, slots: semaphore.NewWeighted(int64(slots))}
}

// Acquire waits for the tree of a name, which must stand for all that the unpatched build depends on.
func (p *Pool) Acquire(ctx context.Context, name string) (*Lease, error) {
	return p.AcquireForPatch(ctx, name, "")
}

// AcquireForPatch is Acquire for work on a patch. It does not wait for that patch's own reservation.
func (p *Pool) AcquireForPatch(ctx context.Context, name string, patch store.Ref) (*Lease, error) {
	begin := time.Now()
	tree, lock, err := lockUnreserved(ctx, p.dir.Join(state.Trees, name), patch)
	if err != nil {
		return nil, err
	}
	// The slot is taken last, so that those who wait for one tree do not hold up the others.
	if err := p.slots.Acquire(ctx, 1); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &Lease{Tree: tree, Waited: time.Since(begin), pool: p, lock: lock}, nil
}

// lockUnreserved locks the tree in dir once it is not reserved for another patch.
// It leaves the tree unlocked while it waits, so that the other patch can have it.
func lockUnreserved(ctx context.Context, dir string, patch store.Ref) (Tree, *flock.Flock, error) {
	for {
		lock, err := state.Lock(ctx, dir)
		if err != nil {
			return Tree{}, nil, err
		}
		tree := open(dir)
		if !tree.stamp.Reservation.holds() || tree.stamp.Patch == patch {
			return tree, lock, nil
		}
		if err := lock.Close(); err != nil {
			return Tree{}, nil, err
		}
		select {
		case <-ctx.Done():
			return Tree{}, nil, ctx.Err()
		case <-time.After(reservationPoll):
		}
	}
}

// RemoveCommit deletes a commit's trees, waiting for each to be free.
func (p *Pool) RemoveCommit(ctx context.Context, commit string) error {
	prefix := fmt.Sprintf("%.12s-", commit)
	entries, _ := os.ReadDir(p.dir.Join(state.Trees)) // there may be none yet
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		lease, err := p.Acquire(ctx, entry.Name())
		if err != nil {
			return err
		}
		if err := errors.Join(lease.remove(), lease.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Lease is sole use of a tree, until Close.
type Lease struct {
	Tree
	// Waited is all the time that acquiring took: for other users, for reservations and for a slot.
	Waited time.Duration

	pool *Pool
	lock *flock.Flock
}

// Reserve keeps the build that the tree now holds for its patch's next lease. After Close, all other callers wait
// until that lease has changed the tree, or until limit has passed, since it may never come.
func (l *Lease) Reserve(limit time.Duration) error {
	reserved := l.stamp
	reserved.Reservation = reservation{Start: time.Now(), Limit: limit}
	return l.writeStamp(reserved)
}

// Close lets the next user have the tree. It may be called more than once.
func (l *Lease) Close() error {
	if !l.lock.Locked() {
		return nil
	}
	l.pool.slots.Release(1)
	return l.lock.Close()
}

// reservation is the time for which a tree is kept for the patch in its stamp. The zero value has run out.
type reservation struct {
	Start time.Time     `json:"start"`
	Limit time.Duration `json:"limit_ns"`
}

// holds measures both ways from the start, so that a clock which is set back does not block the tree for long.
func (r reservation) holds() bool { return time.Since(r.Start).Abs() < r.Limit }
