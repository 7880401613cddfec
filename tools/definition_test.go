package tools

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

func TestDefinitionsAreWholeAndMarked(t *testing.T) {
	s, _, _, _ := ringHistory(t)
	answer := ask(t, s, Scope{Marked: map[string][]int{"src/ring.c": {9}}}, "search_definition", "ring_pop")
	require.Equal(t, []Definition{{
		File: "src/ring.c", Name: "ring_pop", Kind: "function", Line: 5, Start: 4, End: 10,
		Listing: "src/ring.c, lines 4-10: function ring_pop\n4| static int\n5| ring_pop(struct ring *r)\n6| {\n" +
			"7| \tif (!r->count)\n8| \t\tring_free(r);\n9| \treturn r->count--;    <-- in the report\n10| }\n" +
			"The comment above it:\n3| /* ring_free is called once. */",
	}}, answer.Definitions)

	for symbol, want := range map[string]string{"struct ring": "ring", "count": "ring", "RING_FULL": "RING_EMPTY"} {
		found := ask(t, s, Scope{}, "search_definition", "ring.h", symbol).Definitions
		require.Len(t, found, 1, symbol)
		require.Equal(t, want, found[0].Name)
		require.NotContains(t, found[0].Listing, "\r")
	}
	elsewhere := ask(t, s, Scope{}, "search_definition", "src/ring.h", "ring_pop")
	require.Contains(t, elsewhere.Text, "does not define ring_pop")
	require.Contains(t, ask(t, s, Scope{}, "search_definition", "ring_pull").Text, "near names: ring_pop")

	all, err := s.Definitions(t.Context(), "src/ring.h")
	require.NoError(t, err)
	require.Equal(t, []Definition{
		{File: "src/ring.h", Name: "ring", Kind: "struct", Line: 2, Start: 2, End: 4},
		{File: "src/ring.h", Name: "RING_EMPTY", Kind: "enum", Line: 5, Start: 5, End: 5},
	}, all)
	_, err = s.Definitions(t.Context(), "ring.h")
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestOnlyACommentOfItsOwnFollowsADefinition(t *testing.T) {
	s := searcherOf(t, map[string]string{"a.c": `int first;
int n; /* of n */
int bare;
// Hold the lock.
int line;
/*
 * Never 0.
 */
int block;
`})
	for name, want := range map[string]string{
		"first": "",
		"bare":  "",
		"line":  "4| // Hold the lock.",
		"block": "6| /*\n7|  * Never 0.\n8|  */",
	} {
		listing := ask(t, s, Scope{}, "search_definition", name).Definitions[0].Listing
		_, comment, _ := strings.Cut(listing, "The comment above it:\n")
		require.Equal(t, want, comment, name)
	}
}

func TestMissingCtagsIsASetupError(t *testing.T) {
	require.NoError(t, Check(t.Context()))
	t.Setenv("PATH", t.TempDir())
	err := Check(t.Context())
	require.True(t, fault.IsSetup(err))
	require.ErrorContains(t, err, "apt-get install universal-ctags")
}

func TestACtagsThatExitsAtOnceIsNotTrusted(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "ctags"), []byte("#!/bin/sh\n"), 0o755))
	t.Setenv("PATH", dir)
	err := Check(t.Context())
	require.True(t, fault.IsSetup(err), err)
	require.ErrorContains(t, err, "is another ctags")
}

// Left to itself, go-ctags mixes up parallel calls, and loses long tags, files that are not UTF-8,
// and C members named like keywords of C++.
func TestCtagsLosesNoDefinition(t *testing.T) {
	files := map[string]string{
		"latin.c": "/* caf\xe9 */\nint in_latin(void) { return 0; }\n",
		"words.h": "struct words {\n\tint class;\n\tint new;\n};\n",
		"wide.c":  "int wide(" + strings.Repeat("unsigned long parameter, ", 400) + "int last)\n{\n\treturn 0;\n}\n",
	}
	want := map[string]string{"in_latin": "latin.c", "class": "words.h", "new": "words.h", "wide": "wide.c"}
	for i := range 200 { // enough to keep every parser busy at once
		name := fmt.Sprint("f", i)
		files[name+".c"] = "int " + name + "(void) { return 0; }\n"
		want[name] = name + ".c"
	}
	s := searcherOf(t, files)
	for name, file := range want {
		found := ask(t, s, Scope{}, "search_definition", name).Definitions
		require.Len(t, found, 1, name)
		require.Equal(t, file, found[0].File)
	}
}
