package starter

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/tools"
)

func TestIndexThenSearch(t *testing.T) {
	m := newTestMachine(t)
	repo := gittest.New(t, t.TempDir())
	first := repo.Commit("Add a counter", map[string]string{"a.c": "int\ncount(void)\n{\n\treturn 1;\n}\n"})
	repo.Commit("Call it", map[string]string{"b.c": "int b(void) { return count(); }\n"})

	index := m.run("index", "--repo", repo.Dir, "--commit", "HEAD~1", "--json")
	require.JSONEq(t, `{"commit": "`+first+`", "files": 1}`, index.stdout.String())
	const progress = "Indexing code: 1 file\nIndexing definitions: 1 file\nIndexing history: 1 commit\n"
	require.Equal(t, progress, index.stderr.String())

	search := func(args ...string) tools.SearchResult {
		args = append([]string{"search", "--repo", repo.Dir, "--json"}, args...)
		return decodeOutput[tools.SearchResult](m.run(args...))
	}
	want := tools.Hit{File: "a.c", Line: 4, Text: "\treturn 1;", Within: "count"}
	require.Equal(t, []tools.Hit{want}, search("code", `return \d`).Results)
	require.Len(t, search("code", "count").Results, 2)
	require.Len(t, search("code", "count", "--commit", first).Results, 1)
	require.Len(t, search("code", "count", "--path", "b").Results, 1)
	require.True(t, search("code", "count", "--limit", "1").More)
	require.Equal(t, []tools.Hit{}, search("code", "absent").Results)
	require.Equal(t, first, search("commits", "counter").Results[0].Commit)
	got := search("definition", "count").Results[0]
	want = tools.Hit{File: "a.c", Line: 2, Text: got.Text, Name: "count", Kind: "function", StartLine: 1, EndLine: 5}
	require.Equal(t, want, got)

	forPeople := m.run("search", "definition", "b", "--repo", repo.Dir)
	const listing = "b.c, lines 1-1: function b\n1| int b(void) { return count(); }\n\nFound function b at b.c:1.\n"
	require.Equal(t, listing, forPeople.stdout.String())
	require.Empty(t, forPeople.stderr.String())
}

func TestSearchRefusesBadUsage(t *testing.T) {
	m := newTestMachine(t)
	for want, args := range map[string][]string{
		"say definition, code or commits": {"files", "a"},
		`write free\(`:                    {"code", "free("},
		"--limit is 0":                    {"code", "a", "--limit", "0"},
		"is not in the repository":        {"code", "a", "--commit", "v9"},
		"is not a git repository":         {"code", "a", "--repo", t.TempDir()},
		"no path starts with":             {"code", "a", "--path", "net/"},
	} {
		m.start(append([]string{"search", "--repo", "case/src"}, args...)...).requireRefusal(want)
	}
}
