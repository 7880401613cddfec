package buildtree

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

const moment = 100 * time.Millisecond

// requireWait checks that a tree cannot be had for a patch at present.
func requireWait(t *testing.T, pool *Pool, name string, patch store.Ref) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), moment)
	defer cancel()
	_, err := pool.AcquireForPatch(ctx, name, patch)
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestOneUserAtATime(t *testing.T) {
	requireWait(t, NewPool(warm(t).pool.dir, 1), "tree", "")
}

// Slots are what keeps a worker from running a thousand builds at once.
func TestSlotsBoundTreesAndAreNotHeldByThoseWhoWait(t *testing.T) {
	ctx := t.Context()
	pool := NewPool(state.Dir(t.TempDir()), 2)
	first, err := pool.Acquire(ctx, "a")
	require.NoError(t, err)
	var waited time.Duration
	behind := make(chan error)
	go func() {
		tree, err := pool.Acquire(ctx, "a")
		if err == nil {
			waited = tree.Waited
			err = tree.Close()
		}
		behind <- err
	}()
	time.Sleep(moment)
	second, err := pool.Acquire(ctx, "b")
	require.NoError(t, err)
	defer second.Close()

	requireWait(t, pool, "c", "")

	require.NoError(t, first.Close())
	require.NoError(t, <-behind)
	require.Positive(t, waited)
	third, err := pool.Acquire(ctx, "c")
	require.NoError(t, err)
	require.NoError(t, third.Close())
}

// reserve leaves a tree reserved for the patch "first", and returns another pool of the same trees.
func reserve(t *testing.T, limit time.Duration) *Pool {
	t.Helper()
	tree := warm(t)
	require.NoError(t, tree.EnsureBuilt("first", script(tree, "true")))
	require.NoError(t, tree.Reserve(limit))
	require.NoError(t, tree.Close())
	return NewPool(tree.pool.dir, 1)
}

func TestAReservedTreeGoesOnlyToItsPatch(t *testing.T) {
	pool := reserve(t, time.Hour)
	requireWait(t, pool, "tree", "second")
	requireWait(t, pool, "tree", "")

	first, err := pool.AcquireForPatch(t.Context(), "tree", "first")
	require.NoError(t, err)
	require.NoError(t, first.MarkDirty())
	require.NoError(t, first.Close())
	second, err := pool.AcquireForPatch(t.Context(), "tree", "second")
	require.NoError(t, err)
	require.NoError(t, second.Close())
}

func TestAReservationRunsOutAndItsWaitIsCounted(t *testing.T) {
	const limit = time.Second
	pool := reserve(t, limit)
	begin := time.Now()
	second, err := pool.AcquireForPatch(t.Context(), "tree", "second")
	require.NoError(t, err)
	defer second.Close()
	end := second.stamp.Reservation.Start.Add(limit)
	require.WithinRange(t, begin.Add(second.Waited), end.Add(-moment), time.Now())
}

func TestRemoveCommitLeavesOtherCommits(t *testing.T) {
	dir := state.Dir(t.TempDir())
	for _, name := range []string{"0123456789ab-recipe", "ba9876543210-recipe"} {
		require.NoError(t, os.MkdirAll(dir.Join(state.Trees, name, "work"), 0o755))
	}
	require.NoError(t, NewPool(dir, 1).RemoveCommit(t.Context(), "0123456789abcdef"))
	require.NoDirExists(t, dir.Join(state.Trees, "0123456789ab-recipe"))
	require.DirExists(t, dir.Join(state.Trees, "ba9876543210-recipe"))
}
