package buildtree

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/state"
)

func TestSlotsBoundTreesAndAreNotHeldByThoseWhoWait(t *testing.T) {
	const moment = 100 * time.Millisecond
	ctx := t.Context()
	acquire := NewPool(state.Dir(t.TempDir()), 2).Acquire
	first, err := acquire(ctx, "a")
	require.NoError(t, err)
	var waited time.Duration
	behind := make(chan error)
	go func() {
		tree, err := acquire(ctx, "a")
		if err == nil {
			waited = tree.Waited
			err = tree.Close()
		}
		behind <- err
	}()
	time.Sleep(moment)
	second, err := acquire(ctx, "b")
	require.NoError(t, err)
	defer second.Close()

	brief, cancel := context.WithTimeout(ctx, moment)
	defer cancel()
	_, err = acquire(brief, "c")
	require.ErrorIs(t, err, context.DeadlineExceeded)

	require.NoError(t, first.Close())
	require.NoError(t, <-behind)
	require.Positive(t, waited)
	third, err := acquire(ctx, "c")
	require.NoError(t, err)
	require.NoError(t, third.Close())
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
