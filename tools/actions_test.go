package tools

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
)

func openAt(t testing.TB, repo, commit, indexDir string) *Searcher {
	s, err := Open(t.Context(), Options{Repo: repo, Commit: commit, IndexDir: indexDir})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func searcherOf(t *testing.T, files map[string]string) *Searcher {
	repo := gittest.New(t, t.TempDir())
	return openAt(t, repo.Dir, repo.Commit("start", files), t.TempDir())
}

func ask(t testing.TB, s *Searcher, scope Scope, name string, args ...string) Answer {
	answer, err := s.Do(t.Context(), Action{name, args}, scope)
	require.NoError(t, err)
	return answer
}

func places(matches []Match) (found []string) {
	for _, m := range matches {
		found = append(found, fmt.Sprintf("%s:%d", m.File, m.Line))
	}
	return found
}

const ringSource = `#include "ring.h"

/* ring_free is called once. */
static int
ring_pop(struct ring *r)
{
	if (!r->count)
		ring_free(r);
	return r->count--;
}
`

const ringHeader = "/* caf\xe9 */\r\nstruct ring {\r\n\tint count;\r\n};\r\nenum { RING_EMPTY, RING_FULL };\r\n"

// ringHistory has three commits on main. The searcher is at the second.
func ringHistory(t *testing.T) (s *Searcher, first, second, fix string) {
	repo := gittest.New(t, t.TempDir())
	first = repo.Commit("Add the ring", map[string]string{
		"src/ring.c": strings.Replace(ringSource, "\tif (!r->count)\n\t\tring_free(r);\n", "", 1), "src/ring.h": ringHeader,
	})
	second = repo.Commit("Plug a leak\n\nAn empty ring stayed for ever.", map[string]string{"src/ring.c": ringSource})
	fix = repo.Commit("The secret fix", map[string]string{"src/ring.c": ringSource + "int secret;\n"})
	return openAt(t, repo.Dir, second, t.TempDir()), first, second, fix
}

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
	require.Contains(t, ask(t, s, Scope{}, "search_definition", "src/ring.h", "ring_pop").Text, "does not define ring_pop")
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
	s := searcherOf(t, map[string]string{"a.c": "int first;\nint n; /* of n */\nint bare;\n// Hold the lock.\nint line;\n/*\n * Never 0.\n */\nint block;\n"})
	for name, want := range map[string]string{"first": "", "bare": "", "line": "4| // Hold the lock.", "block": "6| /*\n7|  * Never 0.\n8|  */"} {
		_, comment, _ := strings.Cut(ask(t, s, Scope{}, "search_definition", name).Definitions[0].Listing, "The comment above it:\n")
		require.Equal(t, want, comment, name)
	}
}

func TestSourceIsShownAsTextAndReadAsBytes(t *testing.T) {
	s, _, _, _ := ringHistory(t)
	require.Equal(t, []string{"src/ring.h:1"}, places(ask(t, s, Scope{}, "search_code", `café \*/$`).Matches))
	require.Equal(t, "src/ring.h, lines 1-2\n1| /* café */\n2| struct ring {", ask(t, s, Scope{}, "read_lines", "./src/ring.h", "0", "2").Text)
	content, err := s.ReadFile(t.Context(), "src/ring.h")
	require.NoError(t, err)
	require.Equal(t, ringHeader, string(content))
	require.Equal(t, []string{"src/ring.c", "src/ring.h"}, s.Files())
}

func TestCodeComesBeforeCommentsAndNamesItsFunction(t *testing.T) {
	s, _, _, _ := ringHistory(t)
	require.Equal(t, "src/ring.c:8, in ring_pop\n7| \tif (!r->count)\n8| \t\tring_free(r);\n9| \treturn r->count--;\n\n"+
		"Shown: 1 matching line of 2 in 1 file. Not shown: src/ring.c (1). "+
		"To narrow it, tighten the pattern or give search_code a path prefix as its second argument.",
		ask(t, s, Scope{Results: 1, ContextLines: 1}, "search_code", "ring_free").Text)
	require.Equal(t, "src/ring.c:8, in ring_pop: ring_free(r);\nNo other line matches.",
		ask(t, s, Scope{}, "find_references", "ring_free").Text)
}

func TestHistoryActions(t *testing.T) {
	s, first, second, _ := ringHistory(t)
	answer := ask(t, s, Scope{}, "search_commits", `^\s+ring_free\(`)
	require.Equal(t, []Commit{{second, "2020-09-19", "Ada", "Plug a leak"}}, answer.Commits)
	for _, want := range []string{"commit " + second[:12], "    An empty ring stayed", "+\t\tring_free(r);", "Searched all 2 commits."} {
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
	for i := range sweeping + 1 {
		files[fmt.Sprintf("f%d.c", i)] = ringSource
	}
	answer := ask(t, searcherOf(t, files), Scope{}, "search_commits", "ring_free")
	require.Len(t, answer.Commits, 1)
	require.Contains(t, answer.Text, "an import of 51 files")
	require.NotContains(t, answer.Text, "ring_free")
}

func TestNothingLaterIsSeen(t *testing.T) {
	made, _, second, fix := ringHistory(t)
	index := t.TempDir()
	require.Len(t, ask(t, openAt(t, made.repo.Dir, fix, index), Scope{}, "search_commits", "secret").Commits, 1)
	s := openAt(t, made.repo.Dir, second, index)

	for _, name := range []string{"search_code", "search_commits", "search_definition", "find_references"} {
		answer := ask(t, s, Scope{}, name, "secret")
		require.Equal(t, Answer{Text: answer.Text}, answer)
	}
	for _, id := range []string{fix, "main", "--all", "abcdef"} {
		_, err := s.Do(t.Context(), Action{"show_commit", []string{id}}, Scope{})
		require.ErrorContains(t, err, "is not the id of a commit in this history")
	}
}

func TestBadActionsSayHowToDoBetter(t *testing.T) {
	s, first, _, _ := ringHistory(t)
	for want, action := range map[string]Action{
		"the searches are blame, ":          {"grep", []string{"x"}},
		"write read_lines(file, from, to)":  {"read_lines", []string{"src/ring.c"}},
		"needs a first and a last line":     {"read_lines", []string{"src/ring.c", "9", "x"}},
		"ends before line 99":               {"read_lines", []string{"src/ring.c", "99", "9223372036854775807"}},
		`write ring_free\(`:                 {"search_code", []string{"ring_free("}},
		"lookahead and lookbehind":          {"search_commits", []string{"ring(?!_)"}},
		"each line is matched alone":        {"search_code", []string{`int\nring`}},
		"no path starts with":               {"search_code", []string{"ring", "net/"}},
		"near names: src/ring.c":            {"search_definition", []string{"src/rnig.c", "ring"}},
		"use search_code for a pattern":     {"search_definition", []string{"ring_.+"}},
		"takes one name":                    {"find_references", []string{""}},
		"ring_po; near names: ring_pop":     {"blame", []string{"src/ring.c", "ring_po"}},
		`there is no file "../../etc/pass"`: {"read_lines", []string{"../../etc/pass", "1", "2"}},
		"changed nothing under":             {"show_commit", []string{first, "net"}},
	} {
		_, err := s.Do(t.Context(), action, Scope{})
		var bad *BadAction
		require.ErrorAs(t, err, &bad, want)
		require.Contains(t, bad.Message, want)
	}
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

func TestNearCommitsComeBeforeNewOnes(t *testing.T) {
	repo := gittest.New(t, t.TempDir())
	near := repo.Commit("near", map[string]string{"fs/a.c": "needle\n"})
	for i := range 20 {
		repo.Commit("far", map[string]string{"net/b.c": fmt.Sprintln("needle", i)})
	}
	answer := ask(t, openAt(t, repo.Dir, "HEAD", t.TempDir()), Scope{Open: []string{"fs/a.c"}}, "search_commits", "needle")
	require.Len(t, answer.Commits, 5)
	require.Equal(t, []string{near, repo.Git("rev-parse", "HEAD")}, []string{answer.Commits[0].ID, answer.Commits[1].ID})
	require.Contains(t, answer.Text, "Farther and older commits match too")
}

func TestAnswersAreBounded(t *testing.T) {
	filler := strings.Repeat("\tstep();\n", 3000)
	s := searcherOf(t, map[string]string{
		"wide.y": strings.Repeat("x", 3<<20) + " needle " + strings.Repeat("y", 1<<20),
		"long.c": "void f(void)\n{\n" + filler + "\tcrash();\n" + filler + "}\n",
	})
	for _, name := range []string{"search_code", "search_commits", "find_references"} {
		answer := ask(t, s, Scope{}, name, "needle")
		require.Contains(t, answer.Text, "xx needle yy", name)
		require.Less(t, len(answer.Text), 3000, name)
	}
	listing := ask(t, s, Scope{Marked: map[string][]int{"long.c": {3003}}}, "search_definition", "f").Definitions[0].Listing
	require.Less(t, strings.Count(listing, "\n"), maxListingLines+5)
	for _, want := range []string{"1| void f(void)", "3003| \tcrash();    <-- in the report", `left out; see read_lines("long.c", `} {
		require.Contains(t, listing, want)
	}
	require.Contains(t, ask(t, s, Scope{}, "read_lines", "long.c", "1", "9999").Text, `go on with read_lines("long.c", 401, 9999)`)
	commit := ask(t, s, Scope{}, "search_commits", `crash\(`).Text
	require.Contains(t, commit, "+\tcrash();")
	require.Less(t, strings.Count(commit, "\n"), 110)
}

func TestMissingCtagsIsASetupError(t *testing.T) {
	require.NoError(t, Check(t.Context()))
	t.Setenv("PATH", t.TempDir())
	err := Check(t.Context())
	require.True(t, fault.IsSetup(err))
	require.ErrorContains(t, err, "apt-get install universal-ctags")
}

func TestNeighbouringMatchesShareOneListing(t *testing.T) {
	s := searcherOf(t, map[string]string{"a.txt": "hit\nb\nc\nhit\ne\nf\ng\nhit\n"})
	require.Equal(t, "a.txt:1\na.txt:4\n1| hit\n2| b\n3| c\n4| hit\n5| e\n\na.txt:8\n7| g\n8| hit\n\nNo other line matches.",
		ask(t, s, Scope{ContextLines: 1}, "search_code", "hit").Text)
}

func TestReferencesAreCodeAndMarkTheDefinition(t *testing.T) {
	s := searcherOf(t, map[string]string{
		"a.c": "int grow(void) { return 0; }\n", "b.c": "int b(void) { return grow(); }\n", "c.S": "call grow\n", "ChangeLog": "Fix grow\n",
	})
	require.Equal(t, "a.c:1, the definition (function): int grow(void) { return 0; }\nb.c:1, in b: int b(void) { return grow(); }\n"+
		"c.S:1: call grow\nNo other line matches.", ask(t, s, Scope{}, "find_references", "grow").Text)
}

func TestASearchOfOneFileListsItsOtherMatches(t *testing.T) {
	s := searcherOf(t, map[string]string{"a.c": strings.Repeat("int radius;\n\n\n\n\n\n", 18), "b.c": ""})
	require.Len(t, ask(t, s, Scope{}, "search_code", "radius").Matches, 5)
	narrowed := ask(t, s, Scope{}, "search_code", "radius", "a.c")
	require.Len(t, narrowed.Matches, 18)
	require.Contains(t, narrowed.Text, ": int radius;\nNo other line matches.")

	s = searcherOf(t, map[string]string{"a.c": "int radius;\nlong radius;\n"})
	require.Equal(t, 2, strings.Count(ask(t, s, Scope{Results: 1}, "search_code", "radius", "a.c").Text, " radius;"), "no line comes twice")
}

func TestFixturesComeAfterTheProjectsOwnCode(t *testing.T) {
	s := searcherOf(t, map[string]string{"regression/input/a.c": "int grow;\n", "zone/b.c": "int grow;\n"})
	require.Equal(t, []string{"zone/b.c:1"}, places(ask(t, s, Scope{Results: 1}, "search_code", "grow").Matches))
}

func TestReferencesReadDownEachFile(t *testing.T) {
	uses := "void f(void) {\n\tgrow();\n\tgrow();\n" + strings.Repeat("\n", 9) + "\tgrow();\n}\n"
	found := ask(t, searcherOf(t, map[string]string{"a.c": uses, "b.c": uses}), Scope{}, "find_references", "grow").Matches
	require.Equal(t, []string{"a.c:2", "a.c:3", "a.c:13", "b.c:2", "b.c:3", "b.c:13"}, places(found))
}

func TestShowCommitListsExactlyItsFiles(t *testing.T) {
	s, first, second, _ := ringHistory(t)
	shown := ask(t, s, Scope{}, "show_commit", first).Text
	require.Contains(t, shown, "Files: src/ring.c, src/ring.h. ")
	require.NotContains(t, shown, "other file")
	require.NotContains(t, ask(t, s, Scope{}, "show_commit", second).Text, "Files:")
}
