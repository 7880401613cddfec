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
			made := gittest.New(t, t.TempDir())
			made.Commit("first", map[string]string{"src/a.c": "int a;\n", "lib/b.c": "int b;\n"})
			for _, command := range commands {
				made.Git(strings.Fields(command)...)
			}
			r, err := Open(t.Context(), made.Dir)
			require.NoError(t, err)
			commit, err := r.Resolve(t.Context(), "HEAD")
			require.NoError(t, err)
			content, err := r.ReadFile(t.Context(), commit, "lib/b.c")
			require.NoError(t, err)
			require.Equal(t, "int b;\n", string(content))
		})
	}
}

// Such an edit is then refused with a reason. Any other error would be retried, and end the run.
func TestAFileInASubmoduleIsNotThereToEdit(t *testing.T) {
	library, made := gittest.New(t, t.TempDir()), gittest.New(t, t.TempDir())
	library.Commit("first", map[string]string{"a.c": "int a;\n"})
	made.Git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library.Dir, "library")
	commit := made.Commit("first", nil)
	r, err := Open(t.Context(), made.Dir)
	require.NoError(t, err)
	_, err = r.ReadFile(t.Context(), commit, "library/a.c")
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestGitIsGivenNoKey(t *testing.T) {
	t.Setenv("GEMINI_API_KEY", "sk-secret")
	out, err := (&Repo{Dir: t.TempDir()}).Output(t.Context(), "-c", "alias.env=!env", "env")
	require.NoError(t, err)
	require.Contains(t, string(out), "LC_ALL=C")
	require.NotContains(t, string(out), "sk-secret")
}
