package buildtree

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/semaphore"

	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Pool lends out the build trees of a state folder. A tree has one user at a time, among all processes.
type Pool struct {
	dir   state.Dir
	slots *semaphore.Weighted
}

// Unlimited is the number of slots of a pool that never makes one tree wait for another.
const Unlimited = math.MaxInt

// NewPool returns a pool that lends at most so many trees at once.
func NewPool(dir state.Dir, slots int) *Pool {
	return &Pool{dir: dir, slots: semaphore.NewWeighted(int64(slots))}
}

// Lease is sole use of a tree, until Close.
type Lease struct {
	Tree
	// Waited is the time that went by before the tree and a slot were free.
	Waited time.Duration

	pool *Pool
	lock *flock.Flock
}

// Acquire waits for the tree of a name, which must stand for all that the unpatched build depends on.
func (p *Pool) Acquire(ctx context.Context, name string) (*Lease, error) {
	began := time.Now()
	dir := p.dir.Join(state.Trees, name)
	lock, err := state.Lock(ctx, dir)
	if err != nil {
		return nil, err
	}
	// The slot is taken after the lock, so that those who wait for one tree do not hold up the others.
	if err := p.slots.Acquire(ctx, 1); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &Lease{Tree: open(dir), Waited: time.Since(began), pool: p, lock: lock}, nil
}

// Close lets the next user have the tree. It may be called more than once.
func (l *Lease) Close() error {
	if !l.lock.Locked() {
		return nil
	}
	l.pool.slots.Release(1)
	return l.lock.Close()
}

// Yield lets go of the tree for a moment while it holds a fresh build of another patch. Building and
// reproducing are two calls, and a build that came between them would make both patches cost two.
func (l *Lease) Yield(ctx context.Context, patch store.Ref) error {
	const grace, pause = 3 * time.Second, 200 * time.Millisecond
	for {
		info, err := os.Stat(l.stampFile())
		if err != nil || !l.stamp.Built || l.stamp.Patch == "" || l.stamp.Patch == patch || time.Since(info.ModTime()).Abs() > grace {
			return err
		}
		if err := l.Close(); err != nil {
			return err
		}
		time.Sleep(pause)
		again, err := l.pool.Acquire(ctx, filepath.Base(l.dir))
		if err != nil {
			return err
		}
		again.Waited += l.Waited
		*l = *again
	}
}

// RemoveCommit deletes a commit's trees from a state folder, waiting for each to be free.
func (p *Pool) RemoveCommit(ctx context.Context, commit string) error {
	entries, _ := os.ReadDir(p.dir.Join(state.Trees)) // there may be none yet
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), fmt.Sprintf("%.12s-", commit)) {
			continue
		}
		tree, err := p.Acquire(ctx, entry.Name())
		if err != nil {
			return err
		}
		// The stamp goes first, so that a kill cannot leave half a tree that passes for whole.
		if err = os.RemoveAll(tree.stampFile()); err == nil {
			err = RemoveAll(tree.dir)
		}
		if err := errors.Join(err, tree.Close()); err != nil {
			return err
		}
	}
	return nil
}
