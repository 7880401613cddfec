package backlog

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Problem is something that went wrong outside any run.
type Problem struct {
	// About is a source, a file or a step.
	About  string `json:"about"`
	Detail string `json:"detail"`
	// Setup means that only the user can cure it.
	Setup bool `json:"setup,omitempty"`
}

// Summary is the backlog as a night finds it.
type Summary struct {
	// Crashes are ranked, with those that are due first.
	Crashes []Standing `json:"crashes"`
	Due     int        `json:"due"`
	// Problems are sources that could not be read, and Unused the files that gave no crash.
	Problems []Problem `json:"problems"`
	Unused   []Problem `json:"unused"`
	Warnings []string  `json:"warnings,omitempty"`
}

// Stock is the name under which the released API embeds a Summary.
type Stock = Summary

// Digest is the account of one night, and the content of digest.json.
type Digest struct {
	Version int       `json:"version"`
	Night   string    `json:"night"`
	Name    string    `json:"name"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`
	Ending  Ending    `json:"ending"`
	Summary string    `json:"summary"`
	// Pause is set if the night stands still, and the digest only says how far it has got.
	Pause *runs.Pause `json:"paused,omitempty"`
	// Today says what there is to do, Changes what has become of earlier crashes, and Open lists every open patch,
	// with the best evidence first. Earlier releases wrote none of them.
	Today   []string    `json:"today,omitempty"`
	Changes []Change    `json:"changes,omitempty"`
	Open    []OpenPatch `json:"open,omitempty"`
	// Repairs are the runs that the night started, and NotStarted the crashes for which it could start none.
	Repairs    []Repair `json:"repairs"`
	NotStarted []Repair `json:"not_started"`
	// Waiting were due but did not fit. Resting were not due.
	Waiting  []Standing  `json:"waiting"`
	Resting  []Standing  `json:"resting"`
	Problems []Problem   `json:"problems"`
	Unused   []Problem   `json:"unused"`
	Warnings []string    `json:"warnings,omitempty"`
	Usage    model.Usage `json:"usage"`
	Limits   Limits      `json:"limits"`
	// Page is the path of digest.html.
	Page string `json:"page"`
}

// Fill sorts the backlog and the night's work into the digest, and sums it up. No list is left nil, so that none is
// null in JSON.
func (d *Digest) Fill(backlog Summary, work []Repair) {
	d.Version = Version
	d.Warnings = backlog.Warnings
	d.Problems = append([]Problem{}, slices.Concat(backlog.Problems, d.Problems)...)
	d.Unused = append([]Problem{}, backlog.Unused...)
	d.Repairs = []Repair{}
	d.NotStarted = []Repair{}
	d.Waiting = []Standing{}
	d.Resting = []Standing{}

	taken := map[string]bool{}
	for _, repair := range work {
		taken[repair.ID] = true
		d.Usage = d.Usage.Plus(repair.Usage)
		if repair.Run == "" {
			d.NotStarted = append(d.NotStarted, repair)
		} else {
			d.Repairs = append(d.Repairs, repair)
		}
	}
	for _, crash := range backlog.Crashes {
		if !crash.State.Due() {
			d.Resting = append(d.Resting, crash)
		} else if !taken[crash.ID] {
			d.Waiting = append(d.Waiting, crash)
		}
	}
	d.Summary = strings.Join(append(sumUpChanges(d.Changes), d.sumUp()), " ")
	d.Today = d.today()
}

// WithOutcome returns the repairs that ended in one of these ways.
func (d Digest) WithOutcome(outcomes ...runs.Outcome) []Repair {
	all := slices.Concat(d.Repairs, d.NotStarted)
	return slices.DeleteFunc(all, func(r Repair) bool { return !slices.Contains(outcomes, r.Outcome) })
}

// CountCrashes writes a number with its noun: "1 crash", "3 crashes".
func CountCrashes(n int) string {
	return strings.Replace(text.Count(n, "crash"), "crashs", "crashes", 1)
}

var endingSentences = map[Ending]string{
	OutOfCrashes: "The night reached its limit on crashes.",
	OutOfTokens:  "The night reached its limit on tokens.",
	OutOfMoney:   "The night reached its limit on money.",
	OutOfTime:    "The night ran out of time.",
	Cancelled:    "The night was cancelled.",
	Broken:       "The night stopped early, because too much had failed.",
}

// sumUp quotes no crash report and no model, so its text is safe wherever it is posted.
func (d Digest) sumUp() string {
	var sentences []string
	switch {
	case len(d.Repairs) > 0:
		patched := len(d.WithOutcome(runs.OutcomeAccepted))
		sentences = append(sentences, fmt.Sprintf("Patched %d of %s.", patched, CountCrashes(len(d.Repairs))))
	case len(d.Waiting)+len(d.NotStarted)+len(d.Problems) == 0 && d.Ending == Done:
		return "No crash was due."
	default:
		sentences = append(sentences, "No run was started.")
	}
	if failed := d.countProblems(); failed > 0 {
		sentences = append(sentences, text.Count(failed, "problem")+" to look at.")
	}
	if ending := endingSentences[d.Ending]; ending != "" {
		sentences = append(sentences, ending)
	}
	if d.Pause != nil {
		sentences = append(sentences, "The night is paused; once the cause is cured, "+
			"go on with `code-researcher resume "+d.Night+"`.")
	} else if len(d.Waiting) > 0 {
		sentences = append(sentences, CountCrashes(len(d.Waiting))+" left for the next night.")
	}
	return strings.Join(sentences, " ")
}

func (d Digest) countProblems() int {
	return len(d.Problems) + len(d.WithOutcome(runs.OutcomeFailed, runs.OutcomeBadSetup))
}

// ProblemOf words a pause for a digest.
func ProblemOf(pause runs.Pause) Problem {
	return Problem{About: "the night is paused", Detail: pause.Reason, Setup: pause.Outcome == runs.OutcomeBadSetup}
}

// Failure returns what paused the night or kept it from doing any work, or nil if it did some or had none to do.
func (d Digest) Failure() *Problem {
	if d.Pause != nil {
		return new(ProblemOf(*d.Pause))
	}
	work := slices.Concat(d.Repairs, d.NotStarted)
	if slices.ContainsFunc(work, func(r Repair) bool { return r.Run != "" && !r.Failed() }) {
		return nil
	}
	if len(d.Problems) > 0 {
		return &d.Problems[0]
	}
	for _, repair := range work {
		if repair.Failed() {
			return &Problem{About: repair.ID, Detail: repair.Summary, Setup: repair.Outcome == runs.OutcomeBadSetup}
		}
	}
	return nil
}
