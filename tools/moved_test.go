package tools

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
)

func TestASearcherBlamesNoActionForAMovedRepository(t *testing.T) {
	t.Parallel()
	s, first, _, _ := ringHistory(t)
	elsewhere := filepath.Join(t.TempDir(), "moved")
	actions := []Action{
		{"show_commit", []string{first}},
		{"search_commits", []string{"ring_free"}},
		{"blame", []string{"src/ring.c", "ring_pop"}},
	}
	require.NoError(t, os.Rename(s.repo.Dir, elsewhere))
	for _, action := range actions {
		_, err := s.Do(t.Context(), action, Scope{})
		require.True(t, fault.IsPause(err), "%s: %v", action.Name, err)
	}
	require.NoError(t, os.Rename(elsewhere, s.repo.Dir))
	for _, action := range actions {
		require.NotEmpty(t, ask(t, s, Scope{}, action.Name, action.Args...).Commits)
	}
}

func TestAMovedRepositoryKeepsItsIndexes(t *testing.T) {
	t.Parallel()
	repo := gittest.New(t, t.TempDir())
	commit := repo.Commit("Add the ring", map[string]string{"ring.c": ringSource})
	indexes := t.TempDir()
	require.NoError(t, openAt(t, repo.Dir, commit, indexes).Index(t.Context()))
	elsewhere := filepath.Join(t.TempDir(), "moved")
	require.NoError(t, os.Rename(repo.Dir, elsewhere))

	indexed := func(what string, _, _ int) { t.Errorf("the %s is indexed again", what) }
	s, err := Open(t.Context(), Options{Repo: elsewhere, IndexDir: indexes, Progress: indexed})
	require.NoError(t, err)
	defer s.Close()
	require.Len(t, ask(t, s, Scope{}, "search_commits", "ring_free").Commits, 1)
}
