package git

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git/gittest"
)

func TestLayoutsThatGoGitCannotOpenAreRead(t *testing.T) {
	for name, commands := range map[string][]string{
		"worktreeConfig on":    {"sparse-checkout set src"},
		"worktreeConfig off":   {"config extensions.worktreeConfig false"},
		"packs of other names": {"maintenance run --task=loose-objects", "prune-packed"},
		"split index":          {"update-index --split-index"},
	} {
		t.Run(name, func(t *testing.T) {
			fixture := gittest.New(t, t.TempDir())
			fixture.Commit("first", map[string]string{"src/a.c": "int a;\n", "lib/b.c": "int b;\n"})
			for _, command := range commands {
				fixture.Git(strings.Fields(command)...)
			}
			r, err := Open(t.Context(), fixture.Dir)
			require.NoError(t, err)
			commit, err := r.Resolve(t.Context(), "HEAD")
			require.NoError(t, err)
			content, err := r.ReadFile(t.Context(), commit, "lib/b.c")
			require.NoError(t, err)
			require.Equal(t, "int b;\n", string(content))
		})
	}
}

// With fs.ErrNotExist, an edit of such a file is refused with a reason.
// Any other error would be retried, and end the run.
func TestAFileInASubmoduleIsNotThereToEdit(t *testing.T) {
	library := gittest.New(t, t.TempDir())
	library.Commit("first", map[string]string{"a.c": "int a;\n"})
	fixture := gittest.New(t, t.TempDir())
	fixture.Git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library.Dir, "library")
	commit := fixture.Commit("first", nil)
	r, err := Open(t.Context(), fixture.Dir)
	require.NoError(t, err)
	_, err = r.ReadFile(t.Context(), commit, "library/a.c")
	require.ErrorIs(t, err, fs.ErrNotExist)
}
