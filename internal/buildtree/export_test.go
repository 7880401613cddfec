package buildtree

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/state"
)

func export(t *testing.T, source *gittest.Repo) (string, error) {
	t.Helper()
	repo, err := git.Open(t.Context(), source.Dir)
	require.NoError(t, err)
	target := t.TempDir()
	return target, Export(t.Context(), state.Dir(t.TempDir()), repo, source.Git("rev-parse", "HEAD"), target)
}

func TestExportWritesTheStoredBytes(t *testing.T) {
	repo := gittest.New(t, t.TempDir())
	require.NoError(t, os.WriteFile(filepath.Join(repo.Dir, "run"), nil, 0o755))
	require.NoError(t, os.Symlink("run", filepath.Join(repo.Dir, "link")))
	repo.Commit("Start", map[string]string{"sub/a.c": "caf\xe9\n", ".gitattributes": "*.c eol=crlf export-ignore\n"})
	require.NoError(t, os.WriteFile(filepath.Join(repo.Dir, "sub/a.c"), []byte("uncommitted"), 0o644))
	target, err := export(t, repo)
	require.NoError(t, err)
	found := describe(t, target)
	require.Regexp(t, `^-rwx`, found["/run"])
	require.Equal(t, "link to run", found["/link"])
	require.Contains(t, found["/sub/a.c"], "caf\xe9\n")
	require.NotContains(t, found, "/.git")
}

func TestASubmoduleThatIsNotCheckedOutComesFromItsAddress(t *testing.T) {
	library := gittest.New(t, t.TempDir())
	repo := gittest.New(t, t.TempDir())
	library.Commit("Start", map[string]string{"lib.c": "pinned"})
	repo.Git("-c", "protocol.file.allow=always", "submodule", "add", "../"+filepath.Base(library.Dir), "lib")
	repo.Commit("Start", nil)
	repo.Git("submodule", "deinit", "--force", "lib")
	require.NoError(t, os.RemoveAll(filepath.Join(repo.Dir, ".git", "modules")))
	library.Commit("Go on", map[string]string{"lib.c": "later"})
	target, err := export(t, repo)
	require.NoError(t, err)
	require.Contains(t, describe(t, target)["/lib/lib.c"], "pinned")

	require.NoError(t, os.RemoveAll(library.Dir))
	_, err = export(t, repo)
	require.True(t, fault.IsSetup(err), "%v", err)
	require.ErrorContains(t, err, "git submodule update")
}
