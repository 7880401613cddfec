package buildtree

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/state"
)

func TestSlotsBoundTreesAndAreNotHeldByThoseWhoWait(t *testing.T) {
	const moment = 100 * time.Millisecond
	ctx, root := WithSlots(t.Context(), 2), t.TempDir()
	acquire := func(ctx context.Context, name string) (*Tree, error) { return Acquire(ctx, filepath.Join(root, name)) }
	first, err := acquire(ctx, "a")
	require.NoError(t, err)
	behind := make(chan error)
	go func() {
		tree, err := acquire(ctx, "a")
		if err == nil {
			err = tree.Close()
		}
		behind <- err
	}()
	time.Sleep(moment)
	second, err := acquire(ctx, "b")
	require.NoError(t, err)
	defer second.Close()

	var waited time.Duration
	brief, cancel := context.WithTimeout(WithClock(ctx, &waited), moment)
	defer cancel()
	_, err = acquire(brief, "c")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.Positive(t, waited)

	require.NoError(t, first.Close())
	require.NoError(t, <-behind)
	third, err := acquire(ctx, "c")
	require.NoError(t, err)
	require.NoError(t, third.Close())
}

func TestRemoveCommitLeavesOtherCommits(t *testing.T) {
	dir := state.Dir(t.TempDir())
	for _, name := range []string{"0123456789ab-recipe", "ba9876543210-recipe"} {
		require.NoError(t, os.MkdirAll(dir.Join(state.Trees, name, "work"), 0o755))
	}
	require.NoError(t, RemoveCommit(t.Context(), dir, "0123456789abcdef"))
	require.NoDirExists(t, dir.Join(state.Trees, "0123456789ab-recipe"))
	require.DirExists(t, dir.Join(state.Trees, "ba9876543210-recipe"))
}
