package config

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/store"
)

// pinnedTip returns a case at the second commit of a repository.
func pinnedTip(t *testing.T) (State, Pinned, *gittest.Repo) {
	t.Helper()
	opened, err := Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, opened.Close()) })
	_, repo := caseFolder(t)
	repo.Commit("Go on", map[string]string{"b.c": "b"})
	pinned, err := Case{Repo: repo.Dir}.Pin(t.Context(), opened.Dir, opened.Blobs)
	require.NoError(t, err)
	return opened, pinned, repo
}

func requirePause(t *testing.T, err error) {
	t.Helper()
	require.True(t, fault.IsPause(err) && fault.IsSetup(err), "%v", err)
	require.ErrorContains(t, err, "`resume RUN --repo PATH`")
	require.NotErrorIs(t, err, fs.ErrNotExist)
}

func TestARepositoryThatHasGonePausesEveryRead(t *testing.T) {
	for name, lose := range map[string]func(*testing.T, *gittest.Repo){
		"moved":   func(t *testing.T, r *gittest.Repo) { require.NoError(t, os.Rename(r.Dir, r.Dir+"-moved")) },
		"emptied": func(t *testing.T, r *gittest.Repo) { require.NoError(t, os.RemoveAll(r.Dir+"/.git")) },
		"replaced": func(t *testing.T, r *gittest.Repo) {
			require.NoError(t, os.RemoveAll(r.Dir+"/.git"))
			gittest.New(t, r.Dir).Commit("Another", nil)
		},
		"pruned": func(_ *testing.T, r *gittest.Repo) {
			r.Git("reset", "--hard", "HEAD^")
			r.Git("reflog", "expire", "--expire=now", "--all")
			r.Git("prune", "--expire=now")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			opened, pinned, origin := pinnedTip(t)
			require.NoError(t, opened.CheckRepository(t.Context(), pinned))
			repo, err := opened.Repository(t.Context(), pinned)
			require.NoError(t, err)
			lose(t, origin)

			requirePause(t, opened.CheckRepository(t.Context(), pinned))
			_, err = opened.Repository(t.Context(), pinned)
			requirePause(t, err)
			_, err = repo.ReadFile(t.Context(), pinned.Commit, "b.c")
			requirePause(t, err)
			_, _, err = repo.Find(t.Context(), pinned.Commit)
			requirePause(t, err)

			_, err = pinned.Pin(t.Context(), opened.Dir, opened.Blobs)
			require.True(t, fault.IsSetup(err) && !fault.IsPause(err), "a new case: %v", err)
		})
	}
}

func TestAMissingGitPauses(t *testing.T) {
	opened, pinned, _ := pinnedTip(t)
	t.Setenv("PATH", t.TempDir())
	err := opened.CheckRepository(t.Context(), pinned)
	require.True(t, fault.IsPause(err))
	require.ErrorContains(t, err, "git is not on PATH")
}

func TestTheCheckOfAFleetsCopyDoesNotAskTheStore(t *testing.T) {
	shared := t.TempDir()
	t.Setenv(store.Variable, shared)
	opened, pinned, origin := pinnedTip(t)
	require.NoError(t, pinned.Share(t.Context(), opened.Blobs))
	require.NoError(t, os.RemoveAll(origin.Dir))
	require.NoError(t, opened.CheckRepository(t.Context(), pinned))

	require.NoError(t, os.RemoveAll(filepath.Join(shared, "repos")))
	require.NoError(t, opened.CheckRepository(t.Context(), pinned))
	require.NoError(t, os.RemoveAll(string(opened.Dir)))
	requirePause(t, opened.CheckRepository(t.Context(), pinned))
}

func TestARemoteIsWaitedForOnlyOnceTheCaseIsPinned(t *testing.T) {
	t.Parallel()
	opened, pinned, _ := pinnedTip(t)
	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer busy.Close()
	pinned.Repo = busy.URL + "/project.git"
	err := opened.CheckRepository(t.Context(), pinned)
	_, isOutage := fault.AsOutage(err)
	require.True(t, isOutage && !fault.IsSetup(err), "%v", err)
	_, err = pinned.Pin(t.Context(), opened.Dir, opened.Blobs)
	require.True(t, fault.IsSetup(err) && !fault.IsPause(err), "%v", err)

	deleted := httptest.NewServer(http.NotFoundHandler())
	defer deleted.Close()
	pinned.Repo = deleted.URL + "/project.git"
	requirePause(t, opened.CheckRepository(t.Context(), pinned))
}

func TestRelocateChangesOnlyTheRepository(t *testing.T) {
	opened, pinned, origin := pinnedTip(t)
	t.Chdir(filepath.Dir(origin.Dir))
	require.NoError(t, os.Rename("src", "moved"))
	relocated, err := opened.Relocate(t.Context(), pinned, "moved/")
	require.NoError(t, err)
	pinned.Repo = filepath.Join(filepath.Dir(origin.Dir), "moved")
	require.Equal(t, pinned, relocated)

	for _, wrong := range []string{"", "src", "moved/sub", gittest.New(t, t.TempDir()).Dir} {
		_, err := opened.Relocate(t.Context(), pinned, wrong)
		require.True(t, fault.IsSetup(err) && !fault.IsPause(err), "%s: %v", wrong, err)
	}
}
