package buildtree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
)

// A mode is one of the three kinds of copy.
type mode struct {
	t          *testing.T
	pool       *Pool
	unconfined bool
}

func newPool(t *testing.T) *Pool {
	t.Helper()
	// The comma and the colon mean something in the options of a mount.
	dir, err := state.Open(filepath.Join(t.TempDir(), "a,b:c d"))
	require.NoError(t, err)
	return NewPool(dir, 2)
}

func inEachMode(t *testing.T, test func(*testing.T, mode)) {
	t.Run("overlay", func(t *testing.T) {
		pool := newPool(t)
		if err := pool.CheckOverlays(t.Context()); err != nil {
			t.Skip(err)
		}
		test(t, mode{t: t, pool: pool})
	})
	t.Run("file by file", func(t *testing.T) {
		if err := sandbox.Check(t.Context()); err != nil {
			t.Skip(err)
		}
		pool := newPool(t)
		pool.overlayCheck.Do(func() { pool.overlayTrouble = errors.New("turned off") })
		test(t, mode{t: t, pool: pool})
	})
	t.Run("unconfined", func(t *testing.T) { test(t, mode{t: t, pool: newPool(t), unconfined: true}) })
}

func (m mode) run(files *Copy, script string) string {
	m.t.Helper()
	box := sandbox.Box{
		Disabled: m.unconfined, Place: files.Place,
		Mounts: []sandbox.Mount{{Host: files.Src(), Guest: "/src", Writable: true}},
	}
	command := sandbox.Command{Dir: "/src", Args: sandbox.Shell("set -e; " + script), Timeout: time.Minute}
	result, err := box.Run(m.t.Context(), command)
	require.NoError(m.t, err)
	require.True(m.t, result.OK(), "%s", result.Output)
	return strings.TrimSpace(string(result.Output))
}

func (m mode) recipe() Recipe {
	step := func(script string) func(*Copy) error {
		return func(files *Copy) error {
			m.run(files, script)
			return nil
		}
	}
	return Recipe{
		Name: "0123456789ab-recipe", Unconfined: m.unconfined, KeepSources: true,
		Prepare: step("mkdir lib; echo one >lib/a.c; echo two >b.c; ln -s /etc/passwd link"),
		Build:   step("pwd >built-at; id -u >built-by; head -c 1M /dev/zero >big.o; chmod 555 lib"),
	}
}

func (m mode) open() *Tree {
	m.t.Helper()
	tree, err := m.pool.Open(m.t.Context(), m.recipe())
	require.NoError(m.t, err)
	m.t.Cleanup(func() {
		tree.Close()
		require.NoError(m.t, RemoveAll(tree.dir))
	})
	return tree
}

func (m mode) copyOf(build *Build) *Copy {
	m.t.Helper()
	files, err := build.Copy(m.t.Context())
	require.NoError(m.t, err)
	m.t.Cleanup(files.Close)
	return files
}

const (
	listing = `find . -type f -printf '%p %m %T@\n' -exec cksum {} \; | sort; readlink link`
	// havoc keeps one file's size and time, as `cp -p` may.
	havoc = `chmod 755 lib; rm -r lib; mkdir lib; echo new >lib/new.c; rm link; ln -s /etc link
		cp -p b.c saved; echo TWO >b.c; touch -r saved b.c`
)

func TestCopiesAreIndependent(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		tree := m.open()
		first := m.copyOf(tree.Unpatched())
		second := m.copyOf(tree.Unpatched())
		original := m.run(first, listing)
		m.run(first, havoc)
		require.NotEqual(t, original, m.run(first, listing))
		require.Equal(t, original, m.run(second, listing))
		require.Equal(t, original, m.run(tree.inPlace(tree.Unpatched().Written()), listing))
		m.run(second, `test "$(pwd)" = "$(cat built-at)"; test "$(id -u)" = "$(cat built-by)"`)

		require.FileExists(t, filepath.Join(first.Src(), "lib", "new.c"))
		require.NoFileExists(t, filepath.Join(first.Src(), "lib", "a.c"))
		require.Equal(t, "b.c lib link", m.run(m.copyOf(tree.Sources()), "echo *"))
	})
}

func TestAKeptBuildGoesWholeToOneTaker(t *testing.T) {
	inEachMode(t, func(t *testing.T, m mode) {
		tree := m.open()
		files := m.copyOf(tree.Unpatched())
		m.run(files, havoc)
		changed := m.run(files, listing)
		require.NoError(t, files.Freeze().Keep("patch"))

		taken := m.open().Take("patch")
		require.NotNil(t, taken)
		require.Nil(t, tree.Take("patch"))
		for range 2 {
			files := m.copyOf(taken)
			require.Equal(t, changed, m.run(files, listing))
			m.run(files, "rm b.c")
			files.Close()
		}
		taken.Close()
		left, err := os.ReadDir(string(tree.path(copiesName)))
		require.NoError(t, err)
		require.Empty(t, left)
	})
}

func TestAnOverlayCopiesNoFile(t *testing.T) {
	m := mode{t: t, pool: newPool(t)}
	if err := m.pool.CheckOverlays(t.Context()); err != nil {
		t.Skip(err)
	}
	tree := m.open()
	m.run(m.copyOf(tree.Unpatched()), "test -s big.o")
	require.NoError(t, filepath.WalkDir(string(tree.path(copiesName)), func(name string, _ fs.DirEntry, _ error) error {
		require.NotEqual(t, "big.o", filepath.Base(name))
		return nil
	}))
}

func TestWithoutTheToolsForAnOverlayTheCauseIsGiven(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	require.ErrorContains(t, newPool(t).CheckOverlays(t.Context()), "nsenter")
}

func TestOnlyWhatWasAbandonedLongAgoIsSwept(t *testing.T) {
	m := mode{t: t, pool: newPool(t), unconfined: true}
	tree := m.open()
	inUse := m.copyOf(tree.Unpatched())
	for _, name := range []string{"old", "recent"} {
		require.NoError(t, m.copyOf(tree.Unpatched()).Freeze().Keep(name))
	}
	longAgo := time.Now().Add(-2 * keepTime)
	require.NoError(t, os.Chtimes(filepath.Join(string(tree.path(copiesName)), "old"), longAgo, longAgo))
	require.NoError(t, os.Chtimes(inUse.build.folder.path, longAgo, longAgo))
	m.open()
	require.Nil(t, tree.Take("old"))
	require.NotNil(t, tree.Take("recent"))
	m.run(inUse, "test -s big.o")
}

func TestATreeIsBuiltOnceAndAFailedBuildStartsAgainFromNothing(t *testing.T) {
	m := mode{t: t, pool: newPool(t), unconfined: true}
	failing := m.recipe()
	failing.Build = func(*Copy) error { return fs.ErrInvalid }
	_, err := m.pool.Open(t.Context(), failing)
	require.ErrorIs(t, err, fs.ErrInvalid)

	first := m.open() // its mkdir would fail among the remains
	again, err := m.pool.Open(t.Context(), failing)
	require.NoError(t, err)
	again.Close()
	require.Equal(t, first.ID, again.ID)
}

// A kernel's build takes hours, so one that an earlier release made is used as it is.
func TestATreeOfTheEarlierLayoutIsKept(t *testing.T) {
	m := mode{t: t, pool: newPool(t)}
	dir := m.pool.dir.Join(state.Trees, m.recipe().Name)
	for _, name := range []string{"work", "unpatched"} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, name, "out", "kernel"), 0o755))
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "stamp.json"), []byte(`{"saved":true,"built":true}`), 0o600))
	tree := m.open()
	require.DirExists(t, filepath.Join(tree.Unpatched().Written().Out(), "kernel"))
	require.NoDirExists(t, filepath.Join(dir, "work"))
	require.NotEmpty(t, tree.ID)
	require.Equal(t, tree.ID, m.open().ID)
}

const moment = 100 * time.Millisecond

// shortly returns a context that ends in a moment, for showing that a call waits.
func shortly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), moment)
	t.Cleanup(cancel)
	return ctx
}

func TestRemoveCommitWaitsForUsersAndLeavesOtherCommits(t *testing.T) {
	m := mode{t: t, pool: newPool(t), unconfined: true}
	other := m.pool.dir.Join(state.Trees, "ba9876543210-recipe")
	require.NoError(t, os.MkdirAll(other, 0o755))
	tree := m.open()
	require.ErrorIs(t, m.pool.RemoveCommit(shortly(t), "0123456789abcdef"), context.DeadlineExceeded)
	tree.Close()
	require.NoError(t, m.pool.RemoveCommit(t.Context(), "0123456789abcdef"))
	require.NoDirExists(t, tree.dir)
	require.DirExists(t, other)
}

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
