package report

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

func TestOnlyAnUneditedPatchIsRemoved(t *testing.T) {
	blobs, err := store.Open(t.TempDir())
	require.NoError(t, err)
	mail, err := blobs.Put(t.Context(), []byte("the patch\n"))
	require.NoError(t, err)
	dir := t.TempDir()
	patchesAfter := func(result runs.Result) []string {
		require.NoError(t, WriteRun(t.Context(), runs.Ledger{Blobs: blobs, ID: result.Run}, result, dir))
		patches, err := filepath.Glob(filepath.Join(dir, "*.patch"))
		require.NoError(t, err)
		return patches
	}
	accepted := runs.Result{Run: "first", Mail: mail}
	failed := runs.Result{Run: "second"}
	require.Len(t, patchesAfter(accepted), 1)
	require.Empty(t, patchesAfter(failed))

	require.NoError(t, os.WriteFile(patchesAfter(accepted)[0], []byte("signed\n"), 0o644))
	left := patchesAfter(failed)
	require.Len(t, left, 1)
	require.NotEqual(t, PatchFile, filepath.Base(left[0]))
	kept, err := os.ReadFile(left[0])
	require.NoError(t, err)
	require.Equal(t, "signed\n", string(kept))
}
