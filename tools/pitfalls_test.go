package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
)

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
		{"search_commits", []string{`needle\d+`}}, {"search_commits", []string{"(?i)NEEDLE"}}, {"blame", []string{"a.c", "needle42"}},
	} {
		commits := ask(t, s, Scope{}, action.Name, action.Args...).Commits
		require.Len(t, commits, 1, action)
		require.Equal(t, added, commits[0].ID, action)
	}
}

func TestCtagsLosesNoDefinition(t *testing.T) {
	files := map[string]string{
		"latin.c": "/* caf\xe9 */\nint in_latin(void) { return 0; }\n",
		"words.h": "struct words {\n\tint class;\n\tint new;\n};\n",
		"wide.c":  "int wide(" + strings.Repeat("unsigned long parameter, ", 400) + "int last)\n{\n\treturn 0;\n}\n",
	}
	want := map[string]string{"in_latin": "latin.c", "class": "words.h", "new": "words.h", "wide": "wide.c"}
	for i := range 200 { // enough to keep every parser busy at once
		name := fmt.Sprint("f", i)
		files[name+".c"], want[name] = "int "+name+"(void) { return 0; }\n", name+".c"
	}
	s := searcherOf(t, files)
	for name, file := range want {
		found := ask(t, s, Scope{}, "search_definition", name).Definitions
		require.Len(t, found, 1, name)
		require.Equal(t, file, found[0].File)
	}
}

func TestACtagsThatExitsAtOnceIsNotTrusted(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ctags"), []byte("#!/bin/sh\n"), 0o755))
	t.Setenv("PATH", dir)
	err := Check(t.Context())
	require.True(t, fault.IsSetup(err), err)
	require.ErrorContains(t, err, "is another ctags")
}
