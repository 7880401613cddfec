package tools

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git/gittest"
)

func TestHistoryActions(t *testing.T) {
	s, first, second, _ := ringHistory(t)
	answer := ask(t, s, Scope{}, "search_commits", `^\s+ring_free\(`)
	require.Equal(t, []Commit{{second, "2020-09-19", "Ada", "Plug a leak"}}, answer.Commits)
	for _, want := range []string{
		"commit " + second[:12], "    An empty ring stayed", "+\t\tring_free(r);", "Searched all 2 commits.",
	} {
		require.Contains(t, answer.Text, want)
	}
	require.Equal(t, first, ask(t, s, Scope{}, "search_commits", "ring", "src/ring.h").Commits[0].ID)

	blamed := ask(t, s, Scope{Marked: map[string][]int{"src/ring.c": {8}}}, "blame", "src/ring.c", "ring_pop").Text
	require.Contains(t, blamed, second[:12]+" 2020-09-19 Plug a leak\n    lines 7-8    <-- in the report\n"+
		first[:12]+" 2020-09-16 Add the ring\n    lines 4-6, 9-10\n")

	shown := ask(t, s, Scope{}, "show_commit", first[:8], "src/ring.h").Text
	require.Contains(t, shown, "+/* café */\n")
	require.NotContains(t, shown, "ring_pop")
}

func TestAPrefixKeepsACommitsOtherFilesOut(t *testing.T) {
	s, _, _, _ := ringHistory(t)
	shown := ask(t, s, Scope{}, "search_commits", "count", "src/ring.h").Text
	require.Contains(t, shown, "diff --git a/src/ring.h")
	require.NotContains(t, shown, "ring.c")
	require.Contains(t, shown, "[1 other file changed")
}

func TestAnImportIsNamedAndNotPrinted(t *testing.T) {
	files := map[string]string{}
	for i := range largeCommit + 1 {
		files[fmt.Sprintf("f%d.c", i)] = ringSource
	}
	answer := ask(t, searcherOf(t, files), Scope{}, "search_commits", "ring_free")
	require.Len(t, answer.Commits, 1)
	require.Contains(t, answer.Text, "an import of 51 files")
	require.NotContains(t, answer.Text, "ring_free")
}

func TestNearCommitsComeBeforeNewOnes(t *testing.T) {
	repo := gittest.New(t, t.TempDir())
	near := repo.Commit("near", map[string]string{"fs/a.c": "needle\n"})
	for i := range 20 {
		repo.Commit("far", map[string]string{"net/b.c": fmt.Sprintln("needle", i)})
	}
	s := openAt(t, repo.Dir, "HEAD", t.TempDir())
	answer := ask(t, s, Scope{Open: []string{"fs/a.c"}}, "search_commits", "needle")
	require.Len(t, answer.Commits, 5)
	require.Equal(t, near, answer.Commits[0].ID)
	require.Equal(t, repo.Git("rev-parse", "HEAD"), answer.Commits[1].ID)
	require.Contains(t, answer.Text, "Farther and older commits match too")
}

func TestShowCommitListsExactlyItsFiles(t *testing.T) {
	s, first, second, _ := ringHistory(t)
	shown := ask(t, s, Scope{}, "show_commit", first).Text
	require.Contains(t, shown, "Files: src/ring.c, src/ring.h. ")
	require.NotContains(t, shown, "other file")
	require.NotContains(t, ask(t, s, Scope{}, "show_commit", second).Text, "Files:")
}

// go-git's log is wrong across merges, and git's own patterns lack \d and (?i).
func TestCommitsAreFoundAcrossAMergeAndWithPerlPatterns(t *testing.T) {
	repo := gittest.New(t, t.TempDir())
	repo.Commit("start", map[string]string{"a.c": "int a;\n", "b.c": "int b;\n"})
	repo.Git("checkout", "--quiet", "-b", "side")
	added := repo.Commit("on the side", map[string]string{"a.c": "int a;\nint needle42;\n"})
	repo.Git("checkout", "--quiet", "main")
	repo.Commit("unrelated", map[string]string{"b.c": "int b, c;\n"})
	repo.Git("merge", "--quiet", "--no-edit", "side")
	s := openAt(t, repo.Dir, "HEAD", t.TempDir())
	for _, action := range []Action{
		{"search_commits", []string{`needle\d+`}},
		{"search_commits", []string{"(?i)NEEDLE"}},
		{"blame", []string{"a.c", "needle42"}},
	} {
		commits := ask(t, s, Scope{}, action.Name, action.Args...).Commits
		require.Len(t, commits, 1, action)
		require.Equal(t, added, commits[0].ID, action)
	}
}
