package report

import (
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/code-researcher/code-researcher/internal/eval/score"
)

type evaluationView struct {
	score.Report
	Headline string
	Curves   *lineChart
	Charts   []barChart
	Cases    []caseView
}

// caseView is one case across the arms.
type caseView struct {
	Name, Title string
	Arms        []*trialView
}

type trialView struct {
	score.Trial
	Tone, Link string
	Rows       []score.Row
}

var statusTones = map[score.Status]string{score.Resolved: "good", score.Reproduced: "good", score.Unresolved: "bad", score.Fault: "warn", score.BadSetup: "warn"}

// RenderEvaluation writes the page of an evaluation, which is to lie in the folder dir. Every string of the report is untrusted.
func RenderEvaluation(w io.Writer, report score.Report, dir string) error {
	view := evaluationView{Report: report, Curves: passCurves(report.Arms), Charts: barCharts(report.Arms)}
	view.Headline = fmt.Sprintf("%d of %d scored crashes resolved", report.Resolved, report.Scored)
	if len(report.Arms) > 0 && report.Arms[0].Kind == score.Preparation {
		view.Headline = fmt.Sprintf("%d of %d crashes reproduce", report.Arms[0].Reproduced, report.Total)
	}
	rows := map[[2]string][]score.Row{}
	for _, row := range report.Trajectories {
		rows[[2]string{row.Case, row.Arm}] = append(rows[[2]string{row.Case, row.Arm}], row)
	}
	for _, trial := range report.Trials {
		view.add(&trialView{Trial: trial, Tone: statusTones[trial.Status], Link: linkToRun(dir, trial.Out), Rows: rows[[2]string{trial.Case, trial.Arm}]})
	}
	return execute(w, "evaluation.html", view)
}

func (v *evaluationView) add(trial *trialView) {
	i := slices.IndexFunc(v.Cases, func(c caseView) bool { return c.Name == trial.Case })
	if i < 0 {
		i, v.Cases = len(v.Cases), append(v.Cases, caseView{Name: trial.Case, Arms: make([]*trialView, len(v.Arms))})
	}
	if arm := slices.IndexFunc(v.Arms, func(s score.Summary) bool { return s.Name == trial.Arm }); arm >= 0 {
		v.Cases[i].Arms[arm] = trial
	}
	if trial.Title != "" {
		v.Cases[i].Title = trial.Title
	}
}

// linkToRun is relative, so that it survives a move of the folder.
func linkToRun(dir, out string) string {
	from, errAbs := filepath.Abs(dir)
	relative, errRel := filepath.Rel(from, out)
	if errAbs != nil || errRel != nil {
		return ""
	}
	return (&url.URL{Path: "./" + filepath.Join(relative, "report.html")}).String()
}

func indented(settings json.RawMessage) (string, error) {
	encoded, err := json.MarshalIndent(settings, "", "  ")
	return string(encoded), err
}
