package gc

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/state"
)

const itemSize = 256 << 10

// layOut makes folders of equal size, the first of them the least recently used.
func layOut(t *testing.T, dir state.Dir, names ...string) {
	for i, name := range names {
		require.NoError(t, os.MkdirAll(dir.Join(state.Folder(name)), 0o755))
		require.NoError(t, os.WriteFile(dir.Join(state.Folder(name), "file"), []byte(strings.Repeat("x", itemSize)), 0o444))
		require.NoError(t, os.Chtimes(dir.Join(state.Folder(name)), time.Time{}, time.Now().Add(time.Duration(i-100)*time.Hour)))
	}
}

func removed(t *testing.T, dir state.Dir, options Options, needs ...Need) (names []string) {
	options.Needs = func() (Needs, error) { return needs, nil }
	report, err := Run(t.Context(), dir, options)
	require.NoError(t, err)
	for _, item := range report.Removed {
		_, err := os.Stat(item.Path)
		require.Equal(t, options.DryRun, err == nil, item.Path)
		names = append(names, strings.TrimPrefix(item.Path, string(dir)+"/"))
	}
	for _, item := range report.Kept {
		require.DirExists(t, item.Path)
	}
	return names
}

func TestLeftoversGoFirstAndThenTheLeastRecentlyUsed(t *testing.T) {
	dir := state.Dir(filepath.Join(t.TempDir(), "odd [name]"))
	layOut(t, dir, "store/runs/r", "results/r", "temporal/database", "trees/used-again", "mirrors/m", "indexes/v2/i", "downloads/d", "mirrors/n.draft")
	tree, err := buildtree.NewPool(dir, 1).Acquire(t.Context(), "used-again")
	require.NoError(t, err)
	require.NoError(t, tree.Close())

	want := []string{"mirrors/n.draft", "mirrors/m", "indexes/v2/i"}
	require.Equal(t, want[:1], removed(t, dir, Options{MaxBytes: 1 << 40, DryRun: true}))
	require.Equal(t, want, removed(t, dir, Options{MaxBytes: 5.75 * itemSize, DryRun: true}))
	require.Equal(t, want, removed(t, dir, Options{MaxBytes: 5.75 * itemSize}))
	require.Equal(t, []string{"downloads/d", "trees/used-again"}, removed(t, dir, Options{}))
	for _, name := range []string{"store/runs/r", "results/r", "temporal/database"} {
		require.FileExists(t, dir.Join(state.Folder(name), "file"))
	}
}

func TestWhatAnUnfinishedRunNeedsStays(t *testing.T) {
	dir := state.Dir(t.TempDir())
	layOut(t, dir, "trees/0123456789ab-recipe", "trees/ba9876543210-recipe", "mirrors/repo-shape", "cases/files", "guests/g", "ccache",
		"indexes/v2/"+state.IndexName(dir.Join(state.Mirrors, "repo-shape")), "indexes/v2/"+state.IndexName("/own/.git"),
		"mirrors/linux", "locks/patches/run", "locks/patches/ended")
	need := Need{Run: "run", Commit: "0123456789abcdef", Repo: "repo", Files: "files", CommonDir: "/own/.git", Kernel: true}
	require.Equal(t, []string{"locks/patches/ended", "trees/ba9876543210-recipe"}, removed(t, dir, Options{}, need))
	require.Len(t, removed(t, dir, Options{}), 9)
}

func TestWhatIsInUseStaysThoughNoRunNeedsIt(t *testing.T) {
	dir := state.Dir(t.TempDir())
	index := "indexes/v2/" + state.IndexName(dir.Join(state.Mirrors, "m"))
	layOut(t, dir, "trees/t", "ccache", "mirrors/m", index, "cases/c")
	tree, err := buildtree.NewPool(dir, 1).Acquire(t.Context(), "t")
	require.NoError(t, err)
	closeIndex, err := state.Use(dir.Join(state.Folder(index)))
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	require.NoError(t, state.MakeOnce(ctx, dir.Join(state.Cases, "c"), nil))
	require.NoError(t, state.MakeOnce(ctx, dir.Join(state.Guests, "g"), func(draft string) error {
		require.NoError(t, os.Mkdir(draft, 0o755))
		require.Empty(t, removed(t, dir, Options{}))
		return nil
	}))

	closeIndex()
	require.NoError(t, tree.Close())
	require.ElementsMatch(t, []string{"trees/t", "ccache", "mirrors/m", index}, removed(t, dir, Options{}))
	cancel()
	require.Eventually(t, func() bool { return len(removed(t, dir, Options{DryRun: true})) == 2 }, time.Minute, 10*time.Millisecond)
}
