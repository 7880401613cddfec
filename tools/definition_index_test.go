package tools

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/outline"
	"github.com/code-researcher/code-researcher/tools/internal/textindex"
)

var wrappedSources = map[string]string{
	"a.c": "int (is_digit)(int c) { return c; }\nvoid WRAP(put)(int c) { }\nint (only_declared)(int c);\n",
	"b.c": "int plain;\n",
}

func TestFunctionsWithBracketsAroundTheirNamesAreFound(t *testing.T) {
	s := searcherOf(t, wrappedSources)
	require.Contains(t, ask(t, s, Scope{}, "search_definition", "is_digit").Text, "function is_digit at a.c:1")
	require.Contains(t, ask(t, s, Scope{}, "search_definition", "put").Text, "function put at a.c:2")
	require.Empty(t, ask(t, s, Scope{}, "search_definition", "only_declared").Definitions)
}

func TestOnlyStoredOutlinesThatMayBeWrongAreMadeAgain(t *testing.T) {
	repo := gittest.New(t, t.TempDir())
	commit := repo.Commit("start", wrappedSources)
	index := t.TempDir()
	s := openAt(t, repo.Dir, commit, index)
	texts := s.tree.Load().texts
	for _, pattern := range []string{"../definitions/*.segment", "../definitions/views/*"} {
		for _, file := range indexFiles(t, index, pattern) {
			require.NoError(t, os.RemoveAll(file))
		}
	}
	// This is how the first release stored outlines. No parser would find the second name.
	keys := []string{texts[0].Key() + "c", texts[1].Key() + "c"}
	names := []string{"WRAP", "carried_over"}
	docs, err := s.outlineStore.Build(t.Context(), textindex.Job{
		Keys: keys, Batch: len(keys), Progress: func(int, int) {},
		Add: func(_ context.Context, w *textindex.Writer, files []int) error {
			for _, file := range files {
				symbol := outline.Symbol{Name: names[file], Kind: outline.Function, Line: 1, Start: 1, End: 1}
				if err := writeOutline(w, keys[file], []outline.Symbol{symbol}); err != nil {
					return err
				}
			}
			return nil
		},
	})
	require.NoError(t, err)
	require.NoError(t, s.outlineStore.SaveView(commit, textindex.View{Docs: docs}))

	s = openAt(t, repo.Dir, commit, index)
	require.Len(t, ask(t, s, Scope{}, "search_definition", "put").Definitions, 1)
	require.Empty(t, ask(t, s, Scope{}, "search_definition", "WRAP").Definitions)
	require.Len(t, ask(t, s, Scope{}, "search_definition", "carried_over").Definitions, 1)
}
