package bisect

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
)

func TestWeightsFollowTheClues(t *testing.T) {
	t.Parallel()
	source := gittest.New(t, t.TempDir())
	gap := strings.Repeat("\n", 2*blamedLines)
	write := func(message, crashing, far, other string) string {
		content := "int parse(void)\n{\n\t" + crashing + gap + "\t" + far + "\n}\n" +
			"int other(void)\n{\n\t" + other + "\n}\n"
		return source.Commit(message, map[string]string{"a file.c": content})
	}
	start := write("Start", "a;", "b;", "c;")
	line := write("Change the line", "A;", "b;", "c;")
	function := write("Change the function", "A;", "B;", "c;")
	file := write("Change the file", "A;", "B;", "C;")
	code := source.Commit("Change other code", map[string]string{"else.c": "int i;\n"})
	document := source.Commit("Write", map[string]string{"README": "Words\n"})
	repo, err := git.Open(t.Context(), source.Dir)
	require.NoError(t, err)
	frame := crash.Frame{Function: "parse", File: "a file.c", Line: 3, InRepo: true}
	report := &crash.Report{Stacks: []crash.Stack{{Frames: []crash.Frame{frame}}}}

	requireOrder := func(question Question, likeliestFirst ...string) {
		g, err := ReadGraph(t.Context(), repo, question)
		require.NoError(t, err)
		require.NoError(t, g.Weigh(t.Context(), repo, question, report))
		weight := func(place int) float32 { return g.Weights[slices.Index(g.Commits, likeliestFirst[place])] }
		for place := range len(likeliestFirst) - 1 {
			require.Greater(t, weight(place), 1.5*weight(place+1), "place %d", place)
		}
		require.Positive(t, slices.Min(g.Weights))
	}
	requireOrder(Question{Commit: document, Good: start}, line, function, file, code, document, start)
	requireOrder(Question{Commit: line, FixedIn: document}, function, file, code, document, line)
}
