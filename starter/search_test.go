package starter

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/tools"
)

// runSearching runs search or index, and returns what it printed as a result and as progress.
func runSearching(t *testing.T, args ...string) (printed, progress string, failed error) {
	var streams [2]*os.File
	for i := range streams {
		file, err := os.Create(filepath.Join(t.TempDir(), "stream"))
		require.NoError(t, err)
		defer file.Close()
		streams[i] = file
	}
	command := root(&app{stdout: streams[0], stderr: streams[1]})
	command.SetArgs(args)
	failed = command.ExecuteContext(t.Context())
	var texts [2]string
	for i, file := range streams {
		content, err := os.ReadFile(file.Name())
		require.NoError(t, err)
		texts[i] = string(content)
	}
	return texts[0], texts[1], failed
}

func TestIndexThenSearch(t *testing.T) {
	t.Setenv("CODE_RESEARCHER_STATE", t.TempDir())
	repo := gittest.New(t, t.TempDir())
	first := repo.Commit("Add a counter", map[string]string{"a.c": "int\ncount(void)\n{\n\treturn 1;\n}\n"})
	repo.Commit("Call it", map[string]string{"b.c": "int b(void) { return count(); }\n"})

	printed, progress, err := runSearching(t, "index", "--repo", repo.Dir, "--commit", "HEAD~1", "--json")
	require.NoError(t, err)
	require.JSONEq(t, `{"commit": "`+first+`", "files": 1}`, printed)
	require.Equal(t, "Indexing code: 1 file\nIndexing definitions: 1 file\nIndexing history: 1 commit\n", progress)

	found := func(args ...string) (result tools.SearchResult) {
		printed, _, err := runSearching(t, append([]string{"search", "--repo", repo.Dir, "--json"}, args...)...)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal([]byte(printed), &result))
		return result
	}
	require.Equal(t, []tools.Hit{{File: "a.c", Line: 4, Text: "\treturn 1;", Within: "count"}}, found("code", `return \d`).Results)
	require.Len(t, found("code", "count").Results, 2)
	require.Len(t, found("code", "count", "--commit", first).Results, 1)
	require.Len(t, found("code", "count", "--path", "b").Results, 1)
	require.True(t, found("code", "count", "--limit", "1").More)
	require.Equal(t, []tools.Hit{}, found("code", "absent").Results)
	require.Equal(t, first, found("commits", "counter").Results[0].Commit)
	d := found("definition", "count").Results[0]
	require.Equal(t, tools.Hit{File: "a.c", Line: 2, Text: d.Text, Name: "count", Kind: "function", StartLine: 1, EndLine: 5}, d)

	printed, progress, err = runSearching(t, "search", "definition", "b", "--repo", repo.Dir)
	require.NoError(t, err)
	require.Equal(t, "b.c, lines 1-1: function b\n1| int b(void) { return count(); }\n\nFound function b at b.c:1.\n", printed)
	require.Empty(t, progress)
}

func TestSearchRefusesBadUsage(t *testing.T) {
	t.Setenv("CODE_RESEARCHER_STATE", t.TempDir())
	repo := gittest.New(t, t.TempDir())
	repo.Commit("Start", map[string]string{"a.c": "int a;\n"})
	for want, args := range map[string][]string{
		"say definition, code or commits": {"files", "a"},
		`write free\(`:                    {"code", "free("},
		"--limit is 0":                    {"code", "a", "--limit", "0"},
		"is not in the repository":        {"code", "a", "--commit", "v9"},
		"is not a git repository":         {"code", "a", "--repo", t.TempDir()},
		"no path starts with":             {"code", "a", "--path", "net/"},
	} {
		_, _, err := runSearching(t, append([]string{"search", "--repo", repo.Dir}, args...)...)
		require.ErrorContains(t, err, want)
		require.True(t, fault.IsSetup(err), want)
	}
}
