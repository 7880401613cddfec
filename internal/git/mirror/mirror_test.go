package mirror

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/state"
)

func TestEveryFetchUsesTheUsersWayToTheRemote(t *testing.T) {
	origin := gittest.New(t, t.TempDir())
	dir := state.Dir(t.TempDir())
	// This stands in for ssh: it drops the host's name, and runs the command here.
	t.Setenv("GIT_SSH_COMMAND", `sh -c 'eval "$2"' ssh`)
	t.Setenv("GIT_SSH_VARIANT", "simple")
	for _, message := range []string{"first", "second"} {
		tip := origin.Commit(message, map[string]string{"a.c": message})
		repo, err := Open(t.Context(), dir, "ssh://127.0.0.1:"+origin.Dir, "HEAD")
		require.NoError(t, err)
		got, err := repo.Resolve(t.Context(), "HEAD")
		require.NoError(t, err)
		require.Equal(t, tip, got)
	}
}
