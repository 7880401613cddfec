package starter

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
)

// TestPaperProfile checks the table in docs/architecture.md from the model's side.
func TestPaperProfile(t *testing.T) {
	b := newBench(t)
	b.script(func(ctx context.Context, r request) string {
		if r.phase == runs.Synthesis {
			return patchReply("index > SIZE || index < 0")
		}
		if r.is(runs.Analysis, 2) {
			return "<actions>\nread_lines(\"table.c\", 1, 3)\n</actions>"
		}
		return goodModel(ctx, r)
	})
	b.mkdir("out")
	b.write("out/result.json", `{"run": "earlier"}`)
	b.write("out/fix.patch", "an earlier run's")
	result := decoded[runs.Result](b.fix("--profile", "paper").ends(statusNoPatch))

	require.Equal(t, runs.StillCrashes, result.Verdict)
	require.Equal(t, "The bound is off by one.", result.Hypothesis)
	require.NoFileExists(t, b.path("out/fix.patch"))
	require.Len(t, b.requests(runs.Synthesis), 1, "no second round")
	require.Len(t, b.requests(runs.Filter), 1, "the memory is filtered however small")
	opening := b.requests(runs.Analysis)[0].text()
	extras := []string{
		"find_references", "read_lines", "blame", "show_commit", "Where the report points", "second argument",
	}
	for _, extra := range extras {
		require.NotContains(t, opening, extra)
	}
	require.Contains(t, b.requests(runs.Analysis)[2].text(), "read_lines is turned off")
	synthesis := b.requests(runs.Synthesis)[0].text()
	require.Contains(t, synthesis, "return squares[index];")
	require.NotContains(t, synthesis, "#define SIZE", "the filter kept only the first result")
	require.NotContains(t, synthesis, "<subject>")

	b.fix("--profile", "paper", "--max-calls", "0", "--synthesis-temperatures", "0").ends(statusNoPatch)
	require.Len(t, b.requests(runs.Analysis), 3)
}

func TestPaperProfileAsksForNoReview(t *testing.T) {
	b := newBench(t)
	b.script(goodModel)
	fix := b.fix("--profile", "paper", "--no-commit-search", "--confidence-time", "1h").ends(statusOK)
	result := decoded[runs.Result](fix)
	require.Equal(t, 3, result.Baseline.Runs)
	require.Empty(t, b.requests(runs.Reviewing))
	require.NotContains(t, b.requests(runs.Analysis)[1].text(), "table: look up squares")
	for _, check := range result.Candidates[0].Checks {
		published := check.Name == "applies" || check.Name == "builds" || check.Name == "reproducer"
		require.Equal(t, published, check.Status == runs.Passed, check.Name)
	}
}
