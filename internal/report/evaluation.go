package report

import (
	"fmt"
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

var statusTones = map[score.Status]string{
	score.Resolved:   "good",
	score.Reproduced: "good",
	score.Unresolved: "bad",
	score.Fault:      "warn",
	score.BadSetup:   "warn",
}

// evaluationPage returns the page that is to lie in the folder dir. Every string of the result is untrusted.
func evaluationPage(result score.Report, dir string) ([]byte, error) {
	view := evaluationView{
		Report:   result,
		Headline: fmt.Sprintf("%d of %d scored crashes resolved", result.Resolved, result.Scored),
		Curves:   passCurves(result.Arms),
		Charts:   barCharts(result.Arms),
	}
	if len(result.Arms) > 0 && result.Arms[0].Kind == score.Preparation {
		view.Headline = fmt.Sprintf("%d of %d crashes reproduce", result.Arms[0].Reproduced, result.Total)
	}
	rows := result.RowsByTrial()
	for _, trial := range result.Trials {
		view.addTrial(&trialView{
			Trial: trial,
			Tone:  statusTones[trial.Status],
			Link:  linkToRun(dir, trial.Out),
			Rows:  rows[trial.Key()],
		})
	}
	return renderPage("evaluation.html", view)
}

func (v *evaluationView) addTrial(trial *trialView) {
	i := slices.IndexFunc(v.Cases, func(c caseView) bool { return c.Name == trial.Case })
	if i < 0 {
		i = len(v.Cases)
		v.Cases = append(v.Cases, caseView{Name: trial.Case, Arms: make([]*trialView, len(v.Arms))})
	}
	if arm := slices.IndexFunc(v.Arms, func(s score.Summary) bool { return s.Name == trial.Arm }); arm >= 0 {
		v.Cases[i].Arms[arm] = trial
	}
	if trial.Title != "" {
		v.Cases[i].Title = trial.Title
	}
}

// linkToRun returns a relative link, which survives a move of the folder. It is empty for a trial that has no results.
func linkToRun(dir, out string) string {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return ""
	}
	relative, err := filepath.Rel(dir, out)
	if err != nil {
		return ""
	}
	return (&url.URL{Path: "./" + filepath.Join(relative, PageFile)}).String()
}
