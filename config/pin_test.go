package config

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// caseFolder holds a repository named src, and files that each contain their own name.
func caseFolder(t *testing.T, names ...string) (string, *gittest.Repo) {
	t.Helper()
	dir := t.TempDir()
	for _, name := range append(names, "src/sub/a.c") {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o644))
	}
	repo := gittest.New(t, filepath.Join(dir, "src"))
	repo.Commit("Start", nil)
	return dir, repo
}

func pinText(t *testing.T, dir, content string, args ...string) (Pinned, error) {
	t.Helper()
	stateDir := state.Dir(t.TempDir())
	blobs, err := store.Open(stateDir.Join(state.Store))
	require.NoError(t, err)
	defer blobs.Close()
	return mustLoad(t, dir, content, args...).Pin(t.Context(), stateDir, blobs)
}

func TestTheSnapshotLeavesOutFixesSecretsAndTheRepository(t *testing.T) {
	dir, _ := caseFolder(t, "harness.c", "input", "fix.patch", "other.diff", "result.json", ".env", "private/key",
		"include/a.h", "include/fix.patch", "data/table", "seeds/one", "needed.patch")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "build.sh"), []byte(`cp "$CASE_DIR"/data/table .`), 0o755))
	pinned, err := pinText(t, dir, `repo: src
input: input
corpus: seeds/
build: $CASE_DIR/build.sh -I"$CASE_DIR/include" $CASE_DIR/harness.c
  $CASE_DIR/needed.patch $CASE_DIR/fix.patch src/sub/a.c
reproduce: ./run "$INPUT"
`)
	require.NoError(t, err)
	want := []string{"build.sh", "data/table", "harness.c", "include/a.h", "input", "needed.patch", "seeds/one"}
	require.Equal(t, want, slices.Sorted(maps.Keys(pinned.Files)))
	require.Equal(t, File{Content: store.Hash([]byte("input"))}, pinned.Files["input"])
	require.True(t, pinned.Files["build.sh"].Executable)
	require.Equal(t, "seeds", pinned.Corpus)
	require.Contains(t, pinned.Harness(), "harness.c")
}

func TestInputsFromElsewhereKeepTheirNamesApart(t *testing.T) {
	dir, _ := caseFolder(t)
	elsewhere, _ := caseFolder(t, "a/crash", "b/crash", "secret")
	pinned, err := pinText(t, dir, plainCase,
		"--input", filepath.Join(elsewhere, "a/crash"), "--input", filepath.Join(elsewhere, "b/crash"))
	require.NoError(t, err)
	require.Len(t, pinned.Files, 2)
	require.Equal(t, store.Hash([]byte("b/crash")), pinned.Files[pinned.Input[1]].Content)
}

func TestPinFixesTheCommit(t *testing.T) {
	dir, repo := caseFolder(t)
	first := repo.Git("rev-parse", "HEAD")
	repo.Git("tag", "--annotate", "--message=One", "1.10")
	repo.Commit("Go on", nil)
	require.NoError(t, os.WriteFile(filepath.Join(repo.Dir, "sub/a.c"), nil, 0o644))
	pinned, err := pinText(t, dir, plainCase+"commit: 1.10")
	require.NoError(t, err)
	require.Equal(t, first, pinned.Commit)
	require.Len(t, pinned.Warnings, 1)
	require.Contains(t, pinned.Warnings[0], "uncommitted")
}

func TestWhatCannotBePinnedIsTheUsersToMend(t *testing.T) {
	dir, _ := caseFolder(t, "log.txt", "folder/file")
	for flag, want := range map[string]string{
		"--commit=nowhere":            "nowhere",
		"--repo=" + dir + "/folder":   "folder",
		"--repo=" + dir + "/src/sub":  "a folder inside",
		"--input=" + dir + "/absent":  "absent",
		"--input=" + dir + "/folder":  "is not a file",
		"--corpus=" + dir + "/absent": "absent",
		"--crash=" + dir + "/log.txt": "no crash report",
		"--mounts=" + dir + "/absent": "`mounts`",
	} {
		_, err := pinText(t, dir, plainCase, flag)
		require.ErrorContains(t, err, want, flag)
		require.True(t, fault.IsSetup(err), "%v", err)
	}
}
