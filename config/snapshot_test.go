package config

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestACaseFileInItsRepositoryLeavesTheProjectsFilesOut(t *testing.T) {
	_, repo := caseFolder(t, "src/main.c", "src/crash-1", "src/_build/program", "src/Makefile")
	const inside = "# see $CASE_DIR\nrepo: .\ninput: crash-1\nbuild: make\nreproduce: _build/program \"$INPUT\"\n"
	pinned, err := pinText(t, repo.Dir, inside)
	require.NoError(t, err)
	require.Equal(t, []string{"crash-1"}, slices.Sorted(maps.Keys(pinned.Files)))

	require.NoError(t, os.WriteFile(filepath.Join(repo.Dir, "Makefile"), []byte("all: $(CASE_DIR)/main.c"), 0o644))
	pinned, err = pinText(t, repo.Dir, inside)
	require.NoError(t, err)
	require.Contains(t, pinned.Files, "main.c")
}
