package tools

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
)

func triageOf(t *testing.T, s *Searcher, frames ...crash.Frame) Dossier {
	report := &crash.Report{Stacks: []crash.Stack{{Label: "crash", Frames: frames}}}
	before := fmt.Sprint(report)
	d, err := s.Triage(t.Context(), report)
	require.NoError(t, err)
	require.Equal(t, before, fmt.Sprint(report))
	return d
}

func TestTriageShowsSourceBlameAndPastFixes(t *testing.T) {
	s, first, second, _ := ringHistory(t)
	d := triageOf(t, s,
		crash.Frame{Function: "free", File: "ring.c", Line: 1, Runtime: true},
		crash.Frame{Function: "ring_pop.part.0", File: "/ci/src/ring.c", Line: 8})
	require.Len(t, d.Suspects, 1)
	suspect := d.Suspects[0]
	require.Contains(t, suspect.Source, "8| \t\tring_free(r);"+reportMark+"\n")
	require.Equal(t, []Change{
		{Commit: second, Date: suspect.Commits[0].Date, Subject: "Plug a leak", Lines: "7-8"},
		{Commit: first, Date: suspect.Commits[1].Date, Subject: "Add the ring", Lines: "4-6, 9-10", Boundary: true},
	}, suspect.Commits)
	require.Contains(t, d.Text(), "ring_pop at src/ring.c:8 (stack: crash; whole)\n4| static int\n")
	require.Contains(t, d.Text(), "No past fix was found")
}

func TestTriageFindsOnlyEarlierFixesOfItsFunctions(t *testing.T) {
	repo := gittest.New(t, t.TempDir())
	commit := func(message string) string {
		return repo.Commit(message, map[string]string{
			"a.c":  "int pop(void) {\n\treturn 0;\n}\n",
			"NEWS": fmt.Sprint(len(message), message[0]),
		})
	}
	commit("Start")
	fix := commit("Fix an overflow in pop")
	commit("Document pop")
	pinned := commit("Fix popcorn")
	commit("Fix pop for good")
	frame := crash.Frame{Function: "pop", File: "a.c", Line: 2}
	d := triageOf(t, openAt(t, repo.Dir, pinned, t.TempDir()), frame)
	require.Len(t, d.PastFixes, 1)
	require.Equal(t, fix, d.PastFixes[0].Commit)
	require.Contains(t, d.Text(), "Fix an overflow in pop (pop)")

	shallow := filepath.Join(t.TempDir(), "shallow")
	repo.Git("clone", "--depth=1", "file://"+repo.Dir, shallow)
	d = triageOf(t, openAt(t, shallow, "HEAD", t.TempDir()), frame)
	require.True(t, d.Suspects[0].Commits[0].Boundary)
	require.Contains(t, d.Text(), "This is a shallow clone")
}

func TestTriageMapsFramesToDefinitions(t *testing.T) {
	s := searcherOf(t, map[string]string{
		"fs/open.c": "SYSCALL_DEFINE1(close, int, fd)\n{\n\treturn fd;\n}\n",
		"grid.cc": "namespace geo {\nint Grid::at(int i) {\n\treturn i;\n}\n" +
			"int Grid::at(long i) {\n\treturn i;\n}\n}\n",
		"a/io.c": "int twin(void) { return 1; }\n",
		"b/io.c": "\nint twin(void) { return 2; }\nint only(void) { return 3; }\n",
	})
	for _, c := range []struct {
		frame      crash.Frame
		want, note string
	}{
		{crash.Frame{Function: "__do_sys_close", File: "fs/open.c", Line: 3}, "sys_close fs/open.c:3", ""},
		{crash.Frame{Function: "__x64_sys_close"}, "sys_close fs/open.c:1", ""},
		{crash.Frame{Function: "geo::Grid::at(long)", File: "../grid.cc", Line: 6}, "at grid.cc:6", ""},
		{crash.Frame{File: "grid.cc", Line: 3}, "at grid.cc:3", ""},
		{crash.Frame{Function: "only", File: "io.c", Line: 3}, "only b/io.c:3", ""},
		{crash.Frame{Function: "only", File: "b/io.c", Line: 90}, "only b/io.c:3", "another version"},
		{crash.Frame{Function: "twin"}, "twin a/io.c:1", "other definitions"},
	} {
		d := triageOf(t, s, c.frame)
		require.Len(t, d.Suspects, 1, c.want)
		got := d.Suspects[0]
		require.Equal(t, c.want, fmt.Sprintf("%s %s:%d", got.Function, got.File, got.Line))
		require.Contains(t, got.Note, c.note)
		require.Equal(t, c.note == "", got.Note == "")
	}
	d := triageOf(t, s, crash.Frame{Function: "only", File: "/deps/zlib/inflate.c", Line: 3}, crash.Frame{})
	require.Equal(t, "No frame of the report was found in this repository.", d.Text())
}

func TestDossierSaysWhetherAFunctionIsWhole(t *testing.T) {
	body := func(lines int) string { return strings.Repeat("\tstep();\n", lines) }
	s := searcherOf(t, map[string]string{
		"a.c": "void brief(void) {\n" + body(50) + "}\n",
		"b.c": "void lengthy(void) {\n" + body(200) + "}\n",
	})
	brief := crash.Frame{Function: "brief", File: "a.c", Line: 3}
	whole := triageOf(t, s, brief)
	require.Contains(t, whole.Text(), "; whole)")
	require.Contains(t, whole.Text(), "\n52| }\n")
	part := triageOf(t, s, crash.Frame{Function: "lengthy", File: "b.c", Line: 3})
	require.Contains(t, part.Text(), "; part of lines 1-202)")

	require.Len(t, triageOf(t, s, brief, crash.Frame{Function: "brief", File: "a.c", Line: 40}).Suspects, 1)

	require.Contains(t, whole.Text(), "last changed in")
	require.NotRegexp(t, "last changed in|past fix|commit", whole.WithoutHistory().Text())
}

func TestTheCallThatLeadsToTheFreeIsASuspect(t *testing.T) {
	var source strings.Builder
	frames := func(names ...string) (stack []crash.Frame) {
		for _, name := range names {
			stack = append(stack, crash.Frame{Function: name})
		}
		return stack
	}
	for _, name := range []string{"report", "look_up", "free_set", "free_item", "release", "js_free"} {
		fmt.Fprintf(&source, "void %s(void) {}\n", name)
	}
	s := searcherOf(t, map[string]string{"a.c": source.String()})
	d, err := s.Triage(t.Context(), &crash.Report{Stacks: []crash.Stack{
		{Label: "crash", Frames: frames("report")},
		{Label: "freed", Frames: frames("js_free", "release", "free_item", "free_set", "look_up", "report")},
	}})
	require.NoError(t, err)
	var names []string
	for _, suspect := range d.Suspects {
		names = append(names, suspect.Function)
	}
	require.Equal(t, []string{"report", "look_up", "release"}, names)
}

func TestTheSuspectsOfARecursionAreItsCycle(t *testing.T) {
	s := searcherOf(t, map[string]string{"a.c": "void leaf(void) {}\nvoid walk(void) {}\n"})
	d, err := s.Triage(t.Context(), &crash.Report{Class: crash.StackOverflow, Stacks: []crash.Stack{
		{Label: "crash", Frames: []crash.Frame{{Function: "leaf"}, {Function: "walk", Repeats: 240}}},
	}})
	require.NoError(t, err)
	require.Len(t, d.Suspects, 1)
	require.Equal(t, "walk", d.Suspects[0].Function)
}

func TestDossierTextIsBounded(t *testing.T) {
	var source strings.Builder
	var frames []crash.Frame
	body := strings.Repeat("\tcall("+strings.Repeat("1 + ", 200)+"1);\n", 28)
	for i := range 30 {
		fmt.Fprintf(&source, "void f%d(void) {\n%s}\n", i, body)
		frames = append(frames, crash.Frame{Function: fmt.Sprint("f", i), File: "a.c", Line: 30*i + 15})
	}
	text := triageOf(t, searcherOf(t, map[string]string{"a.c": source.String()}), frames...).Text()
	require.Less(t, len(text), maxDossier+100)
	require.Contains(t, text, "f0 at a.c:15")
	require.Contains(t, text, "more frames left out]")
}
