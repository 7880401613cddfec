package agent

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/protocol"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/memory"
)

const ringPatch = `<patch><symbol file="ring.c" name="pop">
int pop(void) { return 1; }
</symbol></patch>`

// ringAgent has a repository of one commit.
func ringAgent(t *testing.T) *Agent {
	repo := gittest.New(t, t.TempDir())
	a := newAgent(t, "")
	a.Case.Repo = repo.Dir
	a.Case.Commit = repo.Commit("add", map[string]string{"ring.c": "int pop(void) { return 0; }\n"})
	return a
}

// readRepository takes each kind of step that reads the repository, and returns their errors.
func readRepository(t *testing.T, a *Agent) []error {
	_, searchErr := a.Search(t.Context(), SearchInput{
		Action: protocol.Action{Name: "show_commit", Args: []string{a.Case.Commit}},
	})
	reply := model.Reply{Text: "<hypothesis>A bound.</hypothesis>" + ringPatch}
	_, proposeErr := a.propose(t.Context(), 1, reply, &memory.Memory{})
	_, subjectsErr := a.recentSubjects(t.Context(), []string{"ring.c"})
	return []error{searchErr, proposeErr, subjectsErr}
}

func TestAMovedRepositoryPausesAWorkerUntilItIsBack(t *testing.T) {
	t.Parallel()
	a := ringAgent(t)
	require.NoError(t, errors.Join(readRepository(t, a)...))

	elsewhere := filepath.Join(t.TempDir(), "moved")
	require.NoError(t, os.Rename(a.Case.Repo, elsewhere))
	for _, err := range readRepository(t, a) {
		require.True(t, fault.IsPause(err) && fault.IsSetup(err), "%v", err)
		require.NotErrorAs(t, err, new(*patch.Refusal))
		require.NotErrorIs(t, err, fs.ErrNotExist)
	}

	require.NoError(t, os.Rename(elsewhere, a.Case.Repo))
	require.NoError(t, errors.Join(readRepository(t, a)...))
}

func TestAWorkerMakesADeletedMirrorAgain(t *testing.T) {
	t.Parallel()
	a := ringAgent(t)
	a.Case.Repo = "file://" + a.Case.Repo
	require.NoError(t, errors.Join(readRepository(t, a)...))
	require.NoError(t, os.RemoveAll(a.Dir.Join(state.Mirrors)))
	require.NoError(t, errors.Join(readRepository(t, a)...))
}
