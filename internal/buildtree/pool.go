package buildtree

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/code-researcher/code-researcher/internal/state"
)

// memoryPerCore is what the work on one core is taken to need. It is also what a guest has by default.
const memoryPerCore = 2 << 30

// Pool holds the build trees of a state folder, and shares the machine among all the processes that use them.
type Pool struct {
	dir           state.Dir
	builds, cores *slots

	expected expectations

	overlayCheck   sync.Once
	overlayTrouble error
}

// DefaultBuilds is how many builds suit this machine at once. A build uses every core, but not all the time.
func DefaultBuilds() int {
	const coresPerBuild = 8
	return max(2, runtime.GOMAXPROCS(0)/coresPerBuild)
}

// NewPool returns a pool that compiles in at most so many trees and copies at once.
func NewPool(dir state.Dir, builds int) *Pool {
	cores := max(1, min(runtime.GOMAXPROCS(0), int(HostMemory()/memoryPerCore)))
	return &Pool{
		dir:    dir,
		builds: &slots{path: dir.Join(state.Locks, "builds"), count: builds},
		cores:  &slots{path: dir.Join(state.Locks, "cores"), count: cores},
	}
}

// Need is what a piece of work takes of the machine.
type Need struct {
	Cores int
	// Memory is in bytes. It may be left out if it is small.
	Memory int64
}

// Reserve waits until the machine has room for some work. Work that needs more than there is gets all of it.
// A caller must not hold another reservation, or two could wait for each other.
func (t *Tree) Reserve(ctx context.Context, need Need) (release func(), err error) {
	defer t.countWait(time.Now())
	byMemory := int((need.Memory + memoryPerCore - 1) / memoryPerCore)
	return t.pool.cores.acquire(ctx, max(need.Cores, byMemory))
}

// ReserveBuild is Reserve for a build.
func (t *Tree) ReserveBuild(ctx context.Context) (release func(), err error) {
	t.pool.expected.arrive()
	begin := time.Now()
	releaseBuild, err := t.pool.builds.acquire(ctx, 1)
	if err != nil {
		return nil, err
	}
	t.countWait(begin)
	releaseCore, err := t.Reserve(ctx, Need{Cores: 1})
	if err != nil {
		releaseBuild()
		return nil, err
	}
	return func() {
		releaseCore()
		releaseBuild()
	}, nil
}

// RemoveCommit deletes a commit's trees, waiting for each to be free.
func (p *Pool) RemoveCommit(ctx context.Context, commit string) error {
	prefix := fmt.Sprintf("%.12s-", commit)
	entries, _ := os.ReadDir(p.dir.Join(state.Trees)) // there may be none yet
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if err := removeTree(ctx, p.dir.Join(state.Trees, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}
