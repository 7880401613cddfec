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

// openState returns a new state folder, whose name would be misread as a pattern.
func openState(t *testing.T) state.Dir {
	t.Helper()
	dir, err := state.Open(filepath.Join(t.TempDir(), "odd [name]"))
	require.NoError(t, err)
	return dir
}

// makeFolders makes folders of equal size, the first of them the least recently used.
func makeFolders(t *testing.T, paths ...string) {
	t.Helper()
	for i, path := range paths {
		require.NoError(t, os.MkdirAll(path, 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(path, "file"), []byte(strings.Repeat("x", itemSize)), 0o444))
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Duration(i-100)*time.Hour)))
	}
}

// sweep calls Run, checks its report against the disk, and returns the paths that it removed.
func sweep(t *testing.T, dir state.Dir, options Options, needs ...Need) (removed []string) {
	t.Helper()
	options.Needs = func() (Needs, error) { return needs, nil }
	report, err := Run(t.Context(), dir, options)
	require.NoError(t, err)
	for _, item := range report.Removed {
		_, err := os.Stat(item.Path)
		require.Equal(t, options.DryRun, err == nil, item.Path)
		removed = append(removed, item.Path)
	}
	for _, item := range report.Kept {
		require.DirExists(t, item.Path)
	}
	return removed
}

func indexOf(dir state.Dir, gitDir string) string {
	return dir.Join(state.Indexes, "v2", state.IndexName(gitDir))
}

// openTree opens a folder that is there already as a finished tree.
func openTree(t *testing.T, dir state.Dir, name string) *buildtree.Tree {
	t.Helper()
	require.NoError(t, os.WriteFile(dir.Join(state.Trees, name, "stamp.json"), []byte(`{"saved":true}`), 0o600))
	tree, err := buildtree.NewPool(dir, 1).Open(t.Context(), buildtree.Recipe{Name: name})
	require.NoError(t, err)
	return tree
}

func TestLeftoversGoFirstAndThenTheLeastRecentlyUsed(t *testing.T) {
	dir := openState(t)
	permanent := []string{
		dir.Join(state.Store, "runs", "r"), dir.Join(state.Results, "r"), dir.Join(state.Temporal, "database"),
	}
	treePath := dir.Join(state.Trees, "used-again")
	mirrorPath := dir.Join(state.Mirrors, "m")
	indexPath := dir.Join(state.Indexes, "v2", "i")
	downloadPath := dir.Join(state.Downloads, "d")
	draftPath := dir.Join(state.Mirrors, "n.draft")
	makeFolders(t, append(permanent, treePath, mirrorPath, indexPath, downloadPath, draftPath)...)
	openTree(t, dir, "used-again").Close()

	want := []string{draftPath, mirrorPath, indexPath}
	require.Equal(t, want[:1], sweep(t, dir, Options{MaxBytes: 1 << 40, DryRun: true}))
	require.Equal(t, want, sweep(t, dir, Options{MaxBytes: 5.75 * itemSize, DryRun: true}))
	require.Equal(t, want, sweep(t, dir, Options{MaxBytes: 5.75 * itemSize}))
	require.Equal(t, []string{downloadPath, treePath}, sweep(t, dir, Options{}))
	for _, path := range permanent {
		require.FileExists(t, filepath.Join(path, "file"))
	}
}

func TestAnImageGoesUnlessItIsInUseOrNeeded(t *testing.T) {
	dir := openState(t)
	unused := dir.Join(state.Images, "unused")
	open := dir.Join(state.Images, "open")
	half := dir.Join(state.Images, "half.draft")
	makeFolders(t, unused, open, dir.Join(state.Images, "needed"), half)
	release, err := state.Use(open)
	require.NoError(t, err)
	defer release()
	require.Equal(t, []string{half, unused}, sweep(t, dir, Options{}, Need{Run: "run", Image: "needed"}))
}

func TestWhatAnUnfinishedRunNeedsStays(t *testing.T) {
	dir := openState(t)
	need := Need{
		Run: "run", Commit: "0123456789abcdef", Repo: "repo", Files: "files", CommonDir: "/own/.git", Kernel: true,
	}
	needed := []string{
		dir.Join(state.Trees, "0123456789ab-recipe"),
		dir.Join(state.Mirrors, "repo-shape"),
		dir.Join(state.Mirrors, "linux"),
		indexOf(dir, dir.Join(state.Mirrors, "repo-shape")),
		indexOf(dir, "/own/.git"),
		dir.Join(state.Cases, "files"),
		dir.Join(state.Guests, "g"),
		dir.Join(state.CompilerCache),
		dir.Join(state.PatchLocks, "run"),
	}
	unneeded := []string{dir.Join(state.PatchLocks, "ended"), dir.Join(state.Trees, "ba9876543210-recipe")}
	makeFolders(t, needed...)
	makeFolders(t, unneeded...)
	require.Equal(t, unneeded, sweep(t, dir, Options{}, need))
	require.ElementsMatch(t, needed, sweep(t, dir, Options{}))
}

func TestWhatIsInUseStaysThoughNoRunNeedsIt(t *testing.T) {
	dir := openState(t)
	mirrorPath := dir.Join(state.Mirrors, "m")
	indexPath := indexOf(dir, mirrorPath)
	held := []string{dir.Join(state.Trees, "t"), dir.Join(state.CompilerCache), mirrorPath, indexPath}
	makeFolders(t, append(held, dir.Join(state.Cases, "c"))...)
	tree := openTree(t, dir, "t")
	closeIndex, err := state.Use(indexPath)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	require.NoError(t, state.MakeOnce(ctx, dir.Join(state.Cases, "c"), nil))
	require.NoError(t, state.MakeOnce(ctx, dir.Join(state.Guests, "g"), func(draft string) error {
		require.NoError(t, os.Mkdir(draft, 0o755))
		require.Empty(t, sweep(t, dir, Options{}))
		return nil
	}))

	closeIndex()
	tree.Close()
	require.ElementsMatch(t, held, sweep(t, dir, Options{}))
	cancel()
	bothFree := func() bool { return len(sweep(t, dir, Options{DryRun: true})) == 2 }
	require.Eventually(t, bothFree, time.Minute, 10*time.Millisecond)
}
