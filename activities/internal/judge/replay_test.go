package judge

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/runs"
)

func TestTheSummaryStillSaysAfterReplaysThatTheTestIsLeftOut(t *testing.T) {
	opened, err := config.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	defer opened.Close()
	repo := gittest.New(t, t.TempDir())
	run := &work.Run{Env: work.NewEnv(opened, nil), Ledger: runs.Ledger{Blobs: opened.Blobs, ID: "run"}}
	run.Case.Repo = repo.Dir
	run.Case.Commit = repo.Commit("Start", nil)
	candidate := runs.Candidate{TestLeftOut: "it fails", Judgement: runs.Judgement{Verdict: runs.Accepted}}
	noteLeftOutTest(&candidate)

	for _, script := range []string{"true", "false"} {
		counterexamples := []runs.Counterexample{{Script: script}}
		require.NoError(t, Replay(t.Context(), run, runs.Baseline{}, &candidate, counterexamples))
		require.Contains(t, candidate.Summary, "The crash no longer reproduces.")
		require.Equal(t, 1, strings.Count(candidate.Summary, "Its test was not proved"), candidate.Summary)
	}
}
