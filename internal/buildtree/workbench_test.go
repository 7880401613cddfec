package buildtree

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/state"
)

func TestMoveWritesOnlyWhatDiffers(t *testing.T) {
	t.Parallel()
	source := gittest.New(t, t.TempDir())
	first := source.Commit("First", map[string]string{
		"same": "same", "edited": "pristine", "changed": "old", "gone/file": "x", "becomes-folder": "x",
	})
	source.Git("rm", "--quiet", "gone/file", "becomes-folder")
	second := source.Commit("Second", map[string]string{"changed": "new", "becomes-folder/file": "inside"})
	repo, err := git.Open(t.Context(), source.Dir)
	require.NoError(t, err)
	w, err := NewPool(state.Dir(t.TempDir()), 1).OpenWorkbench(t.Context(), "bench", "")
	require.NoError(t, err)
	defer w.Close()
	path := func(name string) string { return filepath.Join(w.Src(), name) }

	require.NoError(t, w.Reset(t.Context(), repo, first))
	long := time.Unix(1_000_000, 0)
	require.NoError(t, os.Chtimes(path("same"), long, long))
	require.NoError(t, os.WriteFile(path("edited"), []byte("patched"), 0o644))
	require.NoError(t, os.WriteFile(path("object"), []byte("built"), 0o644))
	require.NoError(t, w.SetBuilt(Built{Commit: first}))
	require.NoError(t, w.Move(t.Context(), repo, second, []string{"edited"}))

	require.Zero(t, w.Built(), "the files are no longer those of a finished build")
	want := map[string]string{
		"edited": "pristine", "changed": "new", "becomes-folder/file": "inside", "object": "built",
	}
	for name, content := range want {
		got, err := os.ReadFile(path(name))
		require.NoError(t, err)
		require.Equal(t, content, string(got))
	}
	require.NoDirExists(t, path("gone"))
	info, err := os.Stat(path("same"))
	require.NoError(t, err)
	require.True(t, info.ModTime().Equal(long))

	require.NoError(t, w.Reset(t.Context(), repo, first))
	require.NoFileExists(t, path("object"))
}
