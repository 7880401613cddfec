package buildtree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/state"
)

// describe gives all that a build could tell about the files under dir.
func describe(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		info, err := entry.Info()
		require.NoError(t, err)
		if name := path[len(dir):]; entry.IsDir() {
			found[name] = "folder"
		} else if target, err := os.Readlink(path); err == nil {
			found[name] = "link to " + target
		} else {
			content, err := os.ReadFile(path)
			require.NoError(t, err)
			found[name] = fmt.Sprint(info.Mode(), info.ModTime().UnixNano(), string(content))
		}
		return nil
	}))
	return found
}

func script(tree *Lease, commands string) func() error {
	return func() error {
		command := exec.Command("sh", "-ec", commands)
		command.Dir = tree.Work().Src()
		return command.Run()
	}
}

func acquire(t *testing.T, dir string) *Lease {
	t.Helper()
	tree, err := NewPool(state.Dir(dir), 1).Acquire(t.Context(), "tree")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, tree.Close()) })
	return tree
}

func warm(t *testing.T) *Lease {
	t.Helper()
	tree := acquire(t, filepath.Join(t.TempDir(), "tree"))
	require.NoError(t, tree.Warm(script(tree, "mkdir -p sub/deep; echo one >a; echo two >b; echo three >sub/deep/c; ln -s a link; echo o >../out/o; touch -d 2020-01-01 a b; sleep 0.05")))
	return tree
}

func TestATreeIsPutBackExactly(t *testing.T) {
	tree, outside := warm(t), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(outside, "kept"), nil, 0o644))
	want, wantOutside := describe(t, string(tree.Work())), describe(t, outside)
	for _, damage := range []string{
		"echo eno >a", "rm b", "chmod +x a", "touch b", "echo new >sub/new", "rm -r sub; echo file >sub", "rm a; mkdir -p a/b",
		"ln -sf b link", "rm -r sub; ln -s " + outside + " sub", "rm a; ln -s " + outside + "/kept a", "rm -r ../out",
		"mkdir locked; touch locked/x; chmod 0 locked sub", "mkfifo pipe", "mv a b",
		"rm b; ln a b", "cp -p a saved; echo eno >a; touch -r saved a",
	} {
		require.NoError(t, tree.EnsureBuilt("patch", script(tree, damage)), damage)
		require.NoError(t, tree.Restore(), damage)
		require.Equal(t, want, describe(t, string(tree.Work())), damage)
		require.Equal(t, wantOutside, describe(t, outside), damage)
	}
}

func TestUntouchedFilesAreNotCopied(t *testing.T) {
	tree := warm(t)
	file, err := os.Open(filepath.Join(tree.Work().Src(), "b")) // held open, so that its inode is not used again
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, tree.EnsureBuilt("patch", script(tree, "echo eno >a")))
	require.NoError(t, tree.Restore())
	before, beforeErr := file.Stat()
	after, afterErr := os.Stat(file.Name())
	require.NoError(t, errors.Join(beforeErr, afterErr))
	require.True(t, os.SameFile(before, after))
}

func TestTheStampOutlivesItsUser(t *testing.T) {
	tree, builds := warm(t), 0
	want := describe(t, string(tree.Work()))
	count := func() error { builds++; return script(tree, "true")() }
	reopen := func() {
		require.NoError(t, tree.Close())
		tree = acquire(t, string(tree.pool.dir))
		require.NoError(t, tree.Warm(count))
	}
	require.NoError(t, tree.EnsureBuilt("first", count))
	reopen()
	require.NoError(t, tree.EnsureBuilt("first", count))
	require.Equal(t, 1, builds)
	require.NoError(t, tree.MarkDirty())
	reopen()
	require.NoError(t, tree.EnsureBuilt("first", count))
	require.Equal(t, 2, builds)

	require.Error(t, tree.EnsureBuilt("second", script(tree, "echo half >a; kill -9 $$")))
	reopen()
	require.NoError(t, tree.EnsureBuilt("first", count))
	require.Equal(t, 3, builds)
	require.Equal(t, want, describe(t, string(tree.Work())))
}

func TestAFailedFirstBuildStartsAgainFromNothing(t *testing.T) {
	tree := acquire(t, filepath.Join(t.TempDir(), "tree"))
	require.Error(t, tree.Warm(script(tree, "touch half; false")))
	require.NoError(t, tree.Warm(script(tree, "test ! -e half; touch whole")))
	require.FileExists(t, filepath.Join(tree.Unpatched().Src(), "whole"))
}

func TestOneUserAtATime(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := NewPool(warm(t).pool.dir, 1).Acquire(ctx, "tree")
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func export(t *testing.T, from *gittest.Repo) (string, error) {
	t.Helper()
	repo, err := git.Open(t.Context(), from.Dir)
	require.NoError(t, err)
	to := t.TempDir()
	return to, Export(t.Context(), state.Dir(t.TempDir()), repo, from.Git("rev-parse", "HEAD"), to)
}

func TestExportWritesTheStoredBytes(t *testing.T) {
	git := gittest.New(t, t.TempDir())
	require.NoError(t, os.WriteFile(filepath.Join(git.Dir, "run"), nil, 0o755))
	require.NoError(t, os.Symlink("run", filepath.Join(git.Dir, "link")))
	git.Commit("Start", map[string]string{"sub/a.c": "caf\xe9\n", ".gitattributes": "*.c eol=crlf export-ignore\n"})
	require.NoError(t, os.WriteFile(filepath.Join(git.Dir, "sub/a.c"), []byte("uncommitted"), 0o644))
	to, err := export(t, git)
	require.NoError(t, err)
	found := describe(t, to)
	require.Regexp(t, `^-rwx`, found["/run"])
	require.Equal(t, "link to run", found["/link"])
	require.Contains(t, found["/sub/a.c"], "caf\xe9\n")
	require.NotContains(t, found, "/.git")
}

func TestASubmoduleThatIsNotCheckedOutComesFromItsAddress(t *testing.T) {
	library, git := gittest.New(t, t.TempDir()), gittest.New(t, t.TempDir())
	library.Commit("Start", map[string]string{"lib.c": "pinned"})
	git.Git("-c", "protocol.file.allow=always", "submodule", "add", "../"+filepath.Base(library.Dir), "lib")
	git.Commit("Start", nil)
	git.Git("submodule", "deinit", "--force", "lib")
	require.NoError(t, os.RemoveAll(filepath.Join(git.Dir, ".git", "modules")))
	library.Commit("Go on", map[string]string{"lib.c": "later"})
	to, err := export(t, git)
	require.NoError(t, err)
	require.Contains(t, describe(t, to)["/lib/lib.c"], "pinned")

	require.NoError(t, os.RemoveAll(library.Dir))
	_, err = export(t, git)
	require.True(t, fault.IsSetup(err), "%v", err)
	require.ErrorContains(t, err, "git submodule update")
}
