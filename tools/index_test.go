package tools

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/code-researcher/code-researcher/tools/internal/textindex"
)

// build indexes a commit, and returns how many documents each index lacked.
func build(t *testing.T, repo, commit, index string) map[string]int {
	lacked := map[string]int{}
	progress := func(what string, _, total int) { lacked[what] = total }
	s, err := Open(t.Context(), Options{Repo: repo, Commit: commit, IndexDir: index, Progress: progress})
	require.NoError(t, err)
	require.NoError(t, s.Index(t.Context()))
	require.NoError(t, s.Close())
	return lacked
}

func indexFiles(t *testing.T, index, pattern string) []string {
	files, err := filepath.Glob(filepath.Join(index, indexVersion, "*", "*", pattern))
	require.NoError(t, err)
	return files
}

func TestAnotherCommitCostsOnlyItsDifferences(t *testing.T) {
	repo, _ := origin(t)
	index := t.TempDir()
	require.Equal(t, map[string]int{"code": 2, "definitions": 1, "history": 3}, build(t, repo.Dir, "HEAD", index))
	require.Empty(t, build(t, repo.Dir, "HEAD~1", index))
	repo.Commit("fourth", map[string]string{"src/b.c": "int b;\n", "src/copy.c": "int b;\n"})
	require.Equal(t, map[string]int{"code": 1, "definitions": 1, "history": 1}, build(t, repo.Dir, "HEAD", index))
}

func TestDamagedIndexesAreRebuilt(t *testing.T) {
	repo, added := origin(t)
	for _, pattern := range []string{"*.segment", "views/*"} {
		for _, inUse := range []bool{false, true} {
			index := t.TempDir()
			s := openAt(t, repo.Dir, "HEAD", index)
			require.NoError(t, s.Index(t.Context()))
			files := indexFiles(t, index, pattern)
			require.Len(t, files, 3)
			for _, file := range files {
				data, err := os.ReadFile(file)
				require.NoError(t, err)
				data[5] ^= 1
				require.NoError(t, os.WriteFile(file, data, 0o600))
			}
			if !inUse {
				s = openAt(t, repo.Dir, "HEAD", index)
			}
			requireAllIsFound(t, s, added)
		}
	}
}

// TestKilledBuildIsResumed runs itself as a process that dies with a segment half written.
func TestKilledBuildIsResumed(t *testing.T) {
	if repo := os.Getenv("KILLED_REPO"); repo != "" {
		die := func(what string, done, _ int) {
			if what == "history" && done == 1 {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
				select {}
			}
		}
		s, err := Open(t.Context(), Options{Repo: repo, IndexDir: os.Getenv("KILLED_INDEX"), Progress: die})
		require.NoError(t, err)
		require.NoError(t, s.Index(t.Context()))
		return
	}
	repo, added := origin(t)
	index := t.TempDir()
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "KILLED_REPO="+repo.Dir, "KILLED_INDEX="+index)
	require.EqualError(t, cmd.Run(), "signal: killed")
	require.Len(t, indexFiles(t, index, ".*"), 1)

	require.Equal(t, map[string]int{"history": 3}, build(t, repo.Dir, "HEAD", index))
	require.Empty(t, indexFiles(t, index, ".*"))
	requireAllIsFound(t, openAt(t, repo.Dir, "HEAD", index), added)
}

func TestSearchersOpenedTogetherBuildOnce(t *testing.T) {
	repo, added := origin(t)
	index := t.TempDir()
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			// History must outlive the context that Open was given.
			ctx, cancel := context.WithCancel(t.Context())
			s, err := Open(ctx, Options{Repo: repo.Dir, IndexDir: index})
			cancel()
			if err != nil {
				return err
			}
			defer s.Close()
			return s.Index(t.Context())
		})
	}
	require.NoError(t, group.Wait())
	require.Len(t, indexFiles(t, index, "*.segment"), 3)
	requireAllIsFound(t, openAt(t, repo.Dir, "HEAD", index), added)
}

func TestUnfinishedHistorySaysHowFarItReaches(t *testing.T) {
	repo, added := origin(t)
	s := openAt(t, repo.Dir, "HEAD", t.TempDir())
	known, err := s.history.wait(t.Context(), nil)
	require.NoError(t, err)
	// This is how the history looks while its oldest commit is still being indexed.
	s.history.attempt.known.commits = append(slices.Clone(known.commits[:2]), textindex.Doc{})

	answer := ask(t, s, Scope{}, "search_commits", "needle|first")
	require.Len(t, answer.Commits, 1)
	require.Equal(t, added, answer.Commits[0].ID)
	require.Contains(t, answer.Text, "Searched the newest 2 of 3 commits, back to "+answer.Commits[0].Date)
}
