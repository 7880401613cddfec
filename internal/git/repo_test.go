package git

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
)

// go-git cannot read SHA-256, so the git program must stand in for it.
func TestReadsBothObjectFormats(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		fixture := gittest.New(t, t.TempDir(), "--object-format="+format)
		want := fixture.Commit("first", map[string]string{"src/a *.c": "caf\xe9\r\n", "empty": ""})
		t.Setenv("GIT_DIR", t.TempDir())

		r, err := Open(t.Context(), filepath.Join(fixture.Dir, "src"))
		require.NoError(t, err)
		require.Equal(t, fixture.Dir, r.Dir)
		for _, rev := range []string{"HEAD", "main", want[:8]} {
			got, err := r.Resolve(t.Context(), rev)
			require.NoError(t, err)
			require.Equal(t, want, got)
		}

		content, err := r.ReadFile(t.Context(), want, "src/a *.c")
		require.NoError(t, err)
		require.Equal(t, "caf\xe9\r\n", string(content))
		for _, absent := range []string{"src", "src/", "src/*.c", "../x", "/etc/passwd", "", "."} {
			_, err = r.ReadFile(t.Context(), want, absent)
			require.ErrorIs(t, err, fs.ErrNotExist, absent)
		}

		entries, err := r.Entries(t.Context(), want)
		require.NoError(t, err)
		require.Len(t, entries, 2)
		require.Equal(t, Entry{"empty", fixture.Git("rev-parse", "HEAD:empty"), filemode.Regular}, entries[0])
		var blobs []string
		require.NoError(t, r.Blobs(t.Context(), []string{entries[1].ID, entries[0].ID}, func(_ int, b []byte) error {
			blobs = append(blobs, string(b))
			return nil
		}))
		require.Equal(t, []string{"caf\xe9\r\n", ""}, blobs)
	}
}

func TestGoGitReadsOrdinaryRepositories(t *testing.T) {
	fixture := gittest.New(t, t.TempDir())
	commit := fixture.Commit("first", map[string]string{"a.c": "int a;\n"})
	fixture.Git("gc", "--quiet")
	r, err := Open(t.Context(), fixture.Dir)
	require.NoError(t, err)
	t.Setenv("PATH", "")

	got, err := r.Resolve(t.Context(), "HEAD")
	require.NoError(t, err)
	require.Equal(t, commit, got)
	content, err := r.ReadFile(t.Context(), commit, "a.c")
	require.NoError(t, err)
	require.Equal(t, "int a;\n", string(content))
}

func TestBadInputIsASetupError(t *testing.T) {
	for _, dir := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent")} {
		_, err := Open(t.Context(), dir)
		require.True(t, fault.IsSetup(err), err)
	}
	fixture := gittest.New(t, t.TempDir())
	fixture.Commit("first", nil)
	r, err := Open(t.Context(), fixture.Dir)
	require.NoError(t, err)
	for _, rev := range []string{"nope", "--all", "", "^HEAD", "HEAD..HEAD", "HEAD^{tree}"} {
		_, err = r.Resolve(t.Context(), rev)
		require.True(t, fault.IsSetup(err), rev)
	}
}
