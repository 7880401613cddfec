package buildtree

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/image/imagetest"
	"github.com/code-researcher/code-researcher/internal/sandbox"
)

func (m mode) runInImage(files *Copy, script string) string {
	m.t.Helper()
	box := sandbox.Box{Image: true, Root: files.Root(), Place: files.Place}
	command := sandbox.Command{Dir: "/opt", Args: sandbox.Shell("set -e; " + script), Timeout: time.Minute}
	result, err := box.Run(m.t.Context(), command)
	require.NoError(m.t, err)
	require.True(m.t, result.OK(), "%s", result.Output)
	return strings.TrimSpace(string(result.Output))
}

func TestAnImageIsPartOfTheBuildAndIsNeverWrittenTo(t *testing.T) {
	unpacked := imagetest.Unpack(t, imagetest.New(t, nil, imagetest.Programs(t, "rm", "mkdir"), imagetest.Layer{
		imagetest.File("opt/kept", "image\n"), imagetest.File("opt/edited", "image\n"),
		imagetest.File("opt/deleted", ""), imagetest.File("opt/dir/old", ""),
	}))
	const (
		look     = `read -r line <edited; echo $line * dir/*`
		pristine = "image deleted dir edited kept dir/old"
		prepared = "image dir edited kept dir/*"
		built    = "build dir edited kept dir/new"
	)
	inEachMode(t, func(t *testing.T, m mode) {
		if m.unconfined {
			t.Skip("an image needs the sandbox")
		}
		step := func(script string) func(*Copy) error {
			return func(files *Copy) error {
				m.runInImage(files, script)
				return nil
			}
		}
		tree, err := m.pool.Open(t.Context(), Recipe{
			Name: "recipe", Image: Dirs(unpacked), KeepSources: true,
			Prepare: step("rm -r deleted dir; mkdir dir"), Build: step("echo build >edited; : >dir/new"),
		})
		require.NoError(t, err)
		defer func() {
			tree.Close()
			require.NoError(t, RemoveAll(string(m.pool.dir)))
		}()
		inCopy := func(build *Build, script string) string {
			files, err := build.Copy(t.Context())
			require.NoError(t, err)
			defer files.Close()
			require.True(t, files.Inherited("root/opt/kept"))
			require.Equal(t, build.top == tree.Sources().top, files.Inherited("root/opt/edited"))
			return m.runInImage(files, script)
		}
		files, err := tree.Unpatched().Copy(t.Context())
		require.NoError(t, err)
		m.runInImage(files, "echo patch >edited; rm dir/new")
		patched := files.Freeze()
		defer patched.Close()
		require.Equal(t, "patch dir edited kept dir/*", inCopy(patched, look+"; rm kept"))
		require.Equal(t, built, inCopy(tree.Unpatched(), look))
		require.Equal(t, prepared, inCopy(tree.Sources(), look))

		source := gittest.New(t, t.TempDir())
		commit := source.Commit("Start", map[string]string{"a.c": ""})
		repo, err := git.Open(t.Context(), source.Dir)
		require.NoError(t, err)
		bench, err := m.pool.OpenWorkbench(t.Context(), "bench", Dirs(unpacked))
		require.NoError(t, err)
		require.NoError(t, bench.Seed(t.Context(), tree, commit))
		require.Equal(t, built, m.runInImage(bench.Copy, look+"; echo bench >edited"))
		bench.Close()
		bench, err = m.pool.OpenWorkbench(t.Context(), "bench", Dirs(unpacked))
		require.NoError(t, err)
		defer bench.Close()
		require.Equal(t, "bench dir edited kept dir/new", m.runInImage(bench.Copy, look))
		require.NoError(t, bench.Reset(t.Context(), repo, commit))
		require.Equal(t, pristine, m.runInImage(bench.Copy, look))

		// The sandbox's mount points are not made in the image either.
		require.NoDirExists(t, filepath.Join(unpacked.Root(), "proc"))
		content, err := os.ReadFile(filepath.Join(unpacked.Root(), "opt/edited"))
		require.NoError(t, err)
		require.Equal(t, "image\n", string(content))
	})
}
