package starter

import (
	"context"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/model/modeltest"
	"github.com/code-researcher/code-researcher/internal/runs"
)

func TestCancellingOneRunOfAnEvaluationSparesTheOthers(t *testing.T) {
	m := newTestMachine(t)
	m.makeSuite()
	m.addCase("second", "4", "")
	m.script(func(ctx context.Context, r request) string {
		if r.phase == runs.Synthesis && r.nth <= 2 {
			<-ctx.Done()
		}
		return goodModel(ctx, r)
	})
	args := []string{"suite", "-k", "1", "--parallel", "2", "--no-review", "--no-grade"}
	first := m.eval(args...)
	m.waitForSyntheses(2)
	first.interrupt()

	cancel := m.run("cancel", "second")
	require.Contains(t, cancel.stderr.String(), "will be wound up when you go on with eval-")
	result := decodeOutput[score.Report](m.eval(args...).requireExit(statusOK))
	require.Equal(t, trialStatuses{canary + " ours": score.Resolved, "second ours": score.Fault}, statusesOf(result))

	id := result.Evaluations[0].ID
	require.NoError(t, os.RemoveAll(m.path("suite")), "the evaluation has its own copy")
	result = decodeOutput[score.Report](m.run("eval", "--resume", id, "--retry", "--json"))
	require.Equal(t, 2, result.Resolved)
	require.Equal(t, result, decodeOutput[score.Report](m.run("resume", id, "--json")))
	require.Len(t, m.requests(runs.Analysis), 6, "only the broken case was run again")
}

func TestEvalPausesAndResumes(t *testing.T) {
	m := newTestMachine(t)
	m.makeSuite()
	m.addCase("second", "4", "")
	m.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
		switch {
		case got.is(runs.Synthesis, 1):
			http.Error(w, "no", http.StatusUnauthorized)
		case got.is(runs.Synthesis, 2):
			<-r.Context().Done()
		default:
			modeltest.Respond(w, goodModel(r.Context(), got))
		}
	})
	args := []string{"suite", "-k", "1", "--parallel", "1", "--no-review", "--no-grade"}
	first := m.eval(args...)
	first.requireRefusal("the evaluation is paused")
	id := decodeOutput[score.Report](first).Evaluations[0].ID
	require.Len(t, m.requests(runs.Analysis), 2, "the second case is not begun")
	m.start("resume", id, "--model", "other").requireRefusal("an evaluation keeps its settings")
	m.start("resume", m.onlyRun().Run, "--model", "other").requireRefusal("belongs to the evaluation")

	second := m.start("resume", id)
	m.waitForSyntheses(2)
	second.interrupt()
	require.Contains(t, second.stderr.String(), "interrupted; go on with `code-researcher eval --resume "+id)

	result := decodeOutput[score.Report](m.eval(args...).requireExit(statusOK))
	require.Equal(t, id, result.Evaluations[0].ID, "the same command goes on")
	require.Equal(t, trialStatuses{canary + " ours": score.Resolved, "second ours": score.Resolved}, statusesOf(result))
	require.Len(t, m.requests(runs.Analysis), 4)
	require.Nil(t, result.Arms[0].Effort.CostPerResolved)
	require.Nil(t, result.Arms[0].Grades)
	m.saveHistory("evaluation-paused", id)
}
