package report

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// sampleEvaluation has made-up figures, with better luck for the earlier arms.
func sampleEvaluation() score.Report {
	random := rand.New(rand.NewPCG(5, 6))
	origin := score.Origin{ID: "eval-1", Suite: "/suite", Grader: "judge", Grading: &score.Spend{Calls: 9}}
	origin.Environments = []score.Environment{
		{Version: "v1", Toolchain: map[string]string{"cc": "cc 12"}, Prompts: map[string]string{"a.md": "00"}},
	}
	settings := json.RawMessage(`{"hint":"</pre><script>"}`)
	var report score.Report
	for a, arm := range []string{"ours", "paper", "stack-files"} {
		origin.Arms = append(origin.Arms, score.Arm{Name: arm, Kind: score.Research, Model: "m", Settings: settings})
		calm := score.Trial{Case: "calm", Arm: arm, Status: score.NotReproduced, Detail: "It did not crash."}
		report.Trials = append(report.Trials, calm)
		for c := range 8 {
			trial := score.Trial{
				Case: fmt.Sprint("case-", c), Arm: arm, Status: score.Unresolved,
				Title: "heap-buffer-overflow in ring_pop", Detail: "No patch was accepted.",
				Run: "r", Out: "/out/runs/a #1", Spent: &score.Spend{Calls: 20, Prompt: 90_000 / (a + 1), Seconds: 100},
			}
			for n := range 5 {
				row := score.Row{Case: trial.Case, Arm: arm, Trajectory: n + 1, Rounds: 1, Read: []string{"a.c"}}
				row.Recall = new(float64(random.IntN(3)) / 2)
				row.Resolved = random.IntN(3+4*a) == 0
				if row.Resolved {
					row.RankedFirst = trial.Status != score.Resolved
					row.Grade = &runs.Review{Grade: score.GradeOrder[random.IntN(4)], Opinion: "Much the same."}
					trial.Status = score.Resolved
				}
				report.Trajectories = append(report.Trajectories, row)
			}
			report.Trials = append(report.Trials, trial)
		}
	}
	report.Evaluations = []score.Origin{origin}
	return score.Combine(report)
}

func renderEvaluation(t *testing.T, report score.Report) string {
	page, err := evaluationPage(report, "/out")
	require.NoError(t, err)
	return string(page)
}

func TestEvaluationPage(t *testing.T) {
	report := sampleEvaluation()
	html := renderEvaluation(t, report)
	if path := os.Getenv("CODE_RESEARCHER_SAMPLE_PAGE"); path != "" {
		require.NoError(t, os.WriteFile(path, []byte(html), 0o644))
	}
	require.Contains(t, html, fmt.Sprintf("%d of 8 scored crashes resolved", report.Resolved))
	require.Equal(t, 15, strings.Count(html, "<circle"), "a mark for each k of each arm")
	require.Contains(t, html, `href="./runs/a%20%231/report.html"`)
	require.Contains(t, html, "<h3>Tokens per resolved crash")
	require.NotContains(t, html, "<h3>Money", "there are no prices")
	require.NotRegexp(t, `NaN|Inf\b|ZgotmplZ`, html)

	half := score.PassAt{K: 1, Rate: score.Rate{Mean: score.Mean{Value: 0.5}, High: 1}}
	m := passCurves([]score.Summary{{PassAt: []score.PassAt{half}}}).Curves[0].Marks[0]
	require.Equal(t, []float64{plotBottom, (plotTop + plotBottom) / 2, plotTop}, []float64{m.Low, m.Y, m.High})
	require.NotContains(t, renderEvaluation(t, score.Combine()), "<svg")
}

func TestTextStaysTextOnAnEvaluationsPage(t *testing.T) {
	report := sampleEvaluation()
	poison(reflect.ValueOf(&report))
	html := renderEvaluation(t, report)
	require.NotContains(t, html, hostile)
	require.NotRegexp(t, `<script|<img|href="[^.]`, html)
	require.Contains(t, html, "Much the same.")
}
