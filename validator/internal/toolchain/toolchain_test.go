package toolchain

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/sandbox"
)

// install writes an empty program, and returns its path.
func install(t *testing.T, folder, name string) string {
	t.Helper()
	path := filepath.Join(folder, name)
	require.NoError(t, os.WriteFile(path, nil, 0o755))
	return path
}

func mounting(path string) sandbox.Box {
	return sandbox.Box{Mounts: []sandbox.Mount{{Host: path, Guest: path}}}
}

func TestToolNames(t *testing.T) {
	for _, name := range []string{
		"cc", "g++-12", "clang++", "afl-clang-fast++", "aarch64-linux-gnu-as", "ld.lld-17", "gcc14", "sccache",
	} {
		require.Regexp(t, toolName, name)
	}
	for _, name := range []string{"clangd", "clang-tidy-17", "c++filt", "ld.so", "ldconfig", "alias", "gcov-12"} {
		require.NotRegexp(t, toolName, name)
	}
}

func TestALinkIsFollowed(t *testing.T) {
	mount := t.TempDir()
	link := filepath.Join(mount, "cc")
	require.NoError(t, os.Symlink(install(t, mount, "first"), link))
	before := Identify(mounting(mount), nil)
	require.NoError(t, os.Remove(link))
	require.NoError(t, os.Symlink(install(t, mount, "second"), link))
	require.NotEqual(t, before[link], Identify(mounting(mount), nil)[link])
}

func TestOnlyWhatTheBoxShowsCounts(t *testing.T) {
	folder := t.TempDir()
	compiler := install(t, folder, "cc")
	linker := install(t, folder, "ld")
	require.NotContains(t, Identify(sandbox.Box{}, nil, compiler), compiler)
	require.Contains(t, Identify(sandbox.Box{Disabled: true}, nil, compiler), linker)

	mounted := Identify(mounting(compiler), nil)
	require.Contains(t, mounted, compiler)
	require.NotContains(t, mounted, linker)
}

func TestAnUnconfinedBuildsOwnOutputIsNoTool(t *testing.T) {
	output := install(t, t.TempDir(), "app")
	require.NotContains(t, Identify(sandbox.Box{Disabled: true}, nil, "cc -o "+output+" app.c"), output)
}
