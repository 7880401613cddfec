package buildtree

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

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
		name := strings.TrimPrefix(path, dir)
		switch entry.Type() {
		case fs.ModeDir:
			found[name] = "folder"
		case fs.ModeSymlink:
			target, err := os.Readlink(path)
			require.NoError(t, err)
			found[name] = "link to " + target
		default:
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
	require.NoError(t, tree.Warm(script(tree, `
		mkdir -p sub/deep
		echo one >a; echo two >b; echo three >sub/deep/c; echo o >../out/o
		ln -s a link
		touch -d 2020-01-01 a b
		sleep 0.05`)))
	return tree
}

func TestATreeIsPutBackExactly(t *testing.T) {
	tree := warm(t)
	outside := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(outside, "kept"), nil, 0o644))
	want := describe(t, string(tree.Work()))
	wantOutside := describe(t, outside)
	for _, damage := range []string{
		"echo eno >a", "rm b", "chmod +x a", "touch b", "echo new >sub/new",
		"rm -r sub; echo file >sub", "rm a; mkdir -p a/b", "rm -r ../out",
		"ln -sf b link", "rm -r sub; ln -s " + outside + " sub", "rm a; ln -s " + outside + "/kept a",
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
	before, err := file.Stat()
	require.NoError(t, err)
	after, err := os.Stat(file.Name())
	require.NoError(t, err)
	require.True(t, os.SameFile(before, after))
}

func TestTheStampOutlivesItsUser(t *testing.T) {
	tree := warm(t)
	builds := 0
	want := describe(t, string(tree.Work()))
	count := func() error {
		builds++
		return script(tree, "true")()
	}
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
