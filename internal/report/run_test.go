package report

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
)

func render(t *testing.T, run runData) string {
	page, err := runPage(run)
	require.NoError(t, err)
	return string(page)
}

func requireInOrder(t *testing.T, html string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		var found bool
		_, html, found = strings.Cut(html, part)
		require.True(t, found, "%q is missing, or too early", part)
	}
}

func TestEveryOutcomeSaysWhatItIsAndNoMore(t *testing.T) {
	for outcome, headline := range headlines {
		html := render(t, sample(outcome))
		requireInOrder(t, html, headline, "A sentence about the outcome.", "Time and cost")
		isFixed := outcome == runs.OutcomeAlreadyFixed
		require.Equal(t, isFixed, strings.Contains(strings.ToLower(html), "fixed"), outcome)
		require.NotContains(t, html, "ZgotmplZ", outcome)
		require.NotContains(t, html, "Replayed", outcome)
		require.Equal(t, outcome == runs.OutcomeAccepted, strings.Contains(html, "no longer reproduces"), outcome)
		isGood := isFixed || outcome == runs.OutcomeAccepted
		require.Equal(t, isGood, strings.Contains(html, `class="outcome good"`), outcome)
	}
	require.Contains(t, render(t, runData{}), "The run has not ended")
}

func TestAcceptedRunReadsInOrder(t *testing.T) {
	requireInOrder(t, render(t, sample(runs.OutcomeAccepted)),
		"<code>do_alias</code> passes it the string of another variable, so", "<mark>xstrdup(value)</mark>",
		"no crash in 3 runs", "not run", "A model’s opinion", "Other patches", "src/expand.c:22", `class="row hit"`,
		"vars: free a value when it is replaced", "Shared work", "Trajectory 1", "left:20.00%;width:20.00%",
		"the provider is busy", "A second idea.", "Files explored", "1m23s", "18,250", "no prices set")
}

func TestHeadlineIsNotRepeated(t *testing.T) {
	run := sample(runs.OutcomeAccepted)
	run.Result.Summary = "The crash no longer reproduces. Checks passed: build."
	require.Equal(t, "Checks passed: build.", newRunView(run).Summary)
}

func TestRunWithoutAPatchKeepsWhatWasLearnt(t *testing.T) {
	html := render(t, sample(runs.OutcomeNoPatch))
	requireInOrder(t, html,
		"Best hypothesis", "not confirmed", "dangles", "What was tried", "tests-fail", "xstrdup", "FAIL set-again")
	require.NotContains(t, html, `id="patch"`)
}

func TestDoubtsComeBeforeThePatch(t *testing.T) {
	run := sample(runs.OutcomeAccepted)
	run.Result.Replayed = true
	run.Result.Baseline.Warnings = []string{"no sandbox"}
	run.Result.Candidates[0].Concerns = run.Result.Candidates[1].Concerns
	requireInOrder(t, render(t, run),
		`"outcome warn"`, "with 1 concern", "a call of free is gone", "Replayed run", "no sandbox", "<main>")

	run = sample(runs.OutcomeAccepted)
	run.Result.Candidates[0].Review.Grade = runs.Incomplete
	requireInOrder(t, render(t, run), `"outcome warn"`, "opinion the patch is <b>incomplete</b>", "<main>")
}

func TestTheImageIsNamed(t *testing.T) {
	run := sample(runs.OutcomeAccepted)
	require.NotContains(t, render(t, run), `id="image"`)
	run.Result.Baseline.Image = "tools:1@sha256:0123"
	requireInOrder(t, render(t, run), `id="image"`, "tools:1@sha256:0123")
}

func TestUntrustedTextStaysText(t *testing.T) {
	for outcome := range headlines {
		html := render(t, poisoned(outcome))
		require.True(t, utf8.ValidString(html))
		require.Contains(t, html, "&lt;script&gt;")
		require.NotRegexp(t, "<script|<img|href=\"/|\u202e|\x1b", html)
	}
}

func TestDiffRows(t *testing.T) {
	const diff = "diff --git a/f.c b/f.c\n--- a/f.c\n+++ b/f.c\n" +
		"@@ -7,3 +9,3 @@\n a\r\n--- i < é\r\n+-- i >= é\r\n z\r\n"
	require.Equal(t, []listing{{Title: "f.c", Rows: []row{
		{Class: "hunk", Before: "@@ -7,3 +9,3 @@"},
		{Number: "9", Before: "a"},
		{Class: "del", Number: "8", Sign: "-", Before: "-- i ", Changed: "<", After: " é"},
		{Class: "add", Number: "10", Sign: "+", Before: "-- i ", Changed: ">=", After: " é"},
		{Number: "11", Before: "z"},
	}}}, diffFiles(diff))
}

func TestNoPartOfADiffIsHidden(t *testing.T) {
	for diff, want := range map[string]string{
		sampleDiff[:len(sampleDiff)-10]: "xstrdup",
		strings.Replace(sampleDiff, "--- a", "old mode 100644\nnew mode 100755\n--- a", 1): "new mode 100755",
		sampleDiff + "diff --git a/a b/b\nrename from a\nrename to b\n":                    "rename to b",
	} {
		run := sample(runs.OutcomeAccepted)
		run.Result.Candidates[0].Diff = diff
		requireInOrder(t, render(t, run), `id="patch"`, want, `id="checks"`)
	}
}

func TestBlocks(t *testing.T) {
	want := []block{{Text: "a b\n- c"}, {Text: "\tx\n\ny", Fenced: true}, {Text: "d"}}
	require.Equal(t, want, blocks("a\r\nb\n- c\n```c\n\tx\n\ny\n```\nd"))
}
