package tools

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A file that is not UTF-8 must not end a run, nor lose its own bytes when it is patched.
func TestSourceIsShownAsTextAndReadAsBytes(t *testing.T) {
	s, _, _, _ := ringHistory(t)
	require.Equal(t, []string{"src/ring.h:1"}, places(ask(t, s, Scope{}, "search_code", `café \*/$`).Matches))
	require.Equal(t, "src/ring.h, lines 1-2\n1| /* café */\n2| struct ring {",
		ask(t, s, Scope{}, "read_lines", "./src/ring.h", "0", "2").Text)
	content, err := s.ReadFile(t.Context(), "src/ring.h")
	require.NoError(t, err)
	require.Equal(t, ringHeader, string(content))
	require.Equal(t, []string{"src/ring.c", "src/ring.h"}, s.Files())
}

// No search may reach a later fix, even if the shared index already holds it.
func TestNothingLaterIsSeen(t *testing.T) {
	ring, _, second, fix := ringHistory(t)
	index := t.TempDir()
	require.Len(t, ask(t, openAt(t, ring.repo.Dir, fix, index), Scope{}, "search_commits", "secret").Commits, 1)
	s := openAt(t, ring.repo.Dir, second, index)

	for _, name := range []string{"search_code", "search_commits", "search_definition", "find_references"} {
		answer := ask(t, s, Scope{}, name, "secret")
		require.Equal(t, Answer{Text: answer.Text}, answer)
	}
	for _, id := range []string{fix, "main", "--all", "abcdef"} {
		_, err := s.Do(t.Context(), Action{"show_commit", []string{id}}, Scope{})
		require.ErrorContains(t, err, "is not the id of a commit in this history")
	}
}

func TestEverySearchIsDescribedForMCP(t *testing.T) {
	for _, spec := range Actions() {
		if spec.Effect != Searches {
			continue
		}
		require.NotNil(t, spec.search, spec.Name)
		require.NotEmpty(t, spec.Description, spec.Name)
		for _, param := range spec.Params {
			require.NotEmpty(t, param.Description, spec.Name)
			require.NotContains(t, []string{"commit", "limit"}, param.Name, "the server adds these to %s", spec.Name)
		}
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

// A huge line or function must not push an answer past the limits of the model's context or of a payload.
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
	scope := Scope{Marked: map[string][]int{"long.c": {3003}}}
	listing := ask(t, s, scope, "search_definition", "f").Definitions[0].Listing
	require.Less(t, strings.Count(listing, "\n"), maxListingLines+5)
	require.Contains(t, listing, "1| void f(void)")
	require.Contains(t, listing, "3003| \tcrash();    <-- in the report")
	require.Contains(t, listing, `left out; see read_lines("long.c", `)
	lines := ask(t, s, Scope{}, "read_lines", "long.c", "1", "9999").Text
	require.Contains(t, lines, `go on with read_lines("long.c", 401, 9999)`)
	commit := ask(t, s, Scope{}, "search_commits", `crash\(`).Text
	require.Contains(t, commit, "+\tcrash();")
	require.Less(t, strings.Count(commit, "\n"), 110)
}
