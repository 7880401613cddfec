package tools

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCodeComesBeforeCommentsAndNamesItsFunction(t *testing.T) {
	s, _, _, _ := ringHistory(t)
	require.Equal(t, "src/ring.c:8, in ring_pop\n"+
		"7| \tif (!r->count)\n8| \t\tring_free(r);\n9| \treturn r->count--;\n\n"+
		"Shown: 1 matching line of 2 in 1 file. Not shown: src/ring.c (1). "+
		"To narrow it, tighten the pattern or give search_code a path prefix as its second argument.",
		ask(t, s, Scope{Results: 1, ContextLines: 1}, "search_code", "ring_free").Text)
	require.Equal(t, "src/ring.c:8, in ring_pop: ring_free(r);\nNo other line matches.",
		ask(t, s, Scope{}, "find_references", "ring_free").Text)
}

func TestNearResultsComeFirst(t *testing.T) {
	files := map[string]string{}
	want := []string{
		"net/x/open.c", "fs/a/reported.c", "fs/a/beside.c", "fs/b/cousin.c", "include/shared.h", "drivers/far.c",
		"tests/t.c", "fs/a/README",
	}
	for _, path := range want {
		files[path] = "int needle; /* " + path + " */\n"
	}
	s := searcherOf(t, files)
	scope := Scope{Open: want[:1], Marked: map[string][]int{want[1]: {900}}, Results: len(want)}
	var code, definitions []string
	for _, m := range ask(t, s, scope, "search_code", "needle").Matches {
		code = append(code, m.File)
	}
	for _, d := range ask(t, s, scope, "search_definition", "needle").Definitions {
		definitions = append(definitions, d.File)
	}
	require.Equal(t, want, code)
	require.Equal(t, want[:len(want)-1], definitions)
}

func TestFixturesComeAfterTheProjectsOwnCode(t *testing.T) {
	s := searcherOf(t, map[string]string{"regression/input/a.c": "int grow;\n", "zone/b.c": "int grow;\n"})
	require.Equal(t, []string{"zone/b.c:1"}, places(ask(t, s, Scope{Results: 1}, "search_code", "grow").Matches))
}

func TestNeighbouringMatchesShareOneListing(t *testing.T) {
	s := searcherOf(t, map[string]string{"a.txt": "hit\nb\nc\nhit\ne\nf\ng\nhit\n"})
	require.Equal(t, "a.txt:1\na.txt:4\n1| hit\n2| b\n3| c\n4| hit\n5| e\n\n"+
		"a.txt:8\n7| g\n8| hit\n\nNo other line matches.",
		ask(t, s, Scope{ContextLines: 1}, "search_code", "hit").Text)
}

func TestASearchOfOneFileListsItsOtherMatches(t *testing.T) {
	s := searcherOf(t, map[string]string{"a.c": strings.Repeat("int radius;\n\n\n\n\n\n", 18), "b.c": ""})
	require.Len(t, ask(t, s, Scope{}, "search_code", "radius").Matches, 5)
	narrowed := ask(t, s, Scope{}, "search_code", "radius", "a.c")
	require.Len(t, narrowed.Matches, 18)
	require.Contains(t, narrowed.Text, ": int radius;\nNo other line matches.")

	s = searcherOf(t, map[string]string{"a.c": "int radius;\nlong radius;\n"})
	narrowed = ask(t, s, Scope{Results: 1}, "search_code", "radius", "a.c")
	require.Equal(t, 2, strings.Count(narrowed.Text, " radius;"), "no line comes twice")
}

func TestReferencesAreCodeAndMarkTheDefinition(t *testing.T) {
	s := searcherOf(t, map[string]string{
		"a.c":       "int grow(void) { return 0; }\n",
		"b.c":       "int b(void) { return grow(); }\n",
		"c.S":       "call grow\n",
		"ChangeLog": "Fix grow\n",
	})
	require.Equal(t, "a.c:1, the definition (function): int grow(void) { return 0; }\n"+
		"b.c:1, in b: int b(void) { return grow(); }\n"+
		"c.S:1: call grow\nNo other line matches.", ask(t, s, Scope{}, "find_references", "grow").Text)
}

func TestReferencesReadDownEachFile(t *testing.T) {
	uses := "void f(void) {\n\tgrow();\n\tgrow();\n" + strings.Repeat("\n", 9) + "\tgrow();\n}\n"
	s := searcherOf(t, map[string]string{"a.c": uses, "b.c": uses})
	found := ask(t, s, Scope{}, "find_references", "grow").Matches
	require.Equal(t, []string{"a.c:2", "a.c:3", "a.c:13", "b.c:2", "b.c:3", "b.c:13"}, places(found))
}
