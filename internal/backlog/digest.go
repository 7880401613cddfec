package backlog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Repair is a night's work on one crash.
type Repair struct {
	Sighting
	// Place is the crash's in the night's queue, from 0, and Why the reason that it was due.
	Place int   `json:"place"`
	Why   State `json:"why"`
	Grant Grant `json:"grant"`

	Run     string       `json:"run,omitempty"`
	Commit  string       `json:"commit,omitempty"`
	Started time.Time    `json:"started"`
	Ended   time.Time    `json:"ended,omitzero"`
	Outcome runs.Outcome `json:"outcome"`
	Summary string       `json:"summary"`
	// Subject and Hypothesis are a model's words, and Grade its opinion of the patch.
	Subject    string         `json:"subject,omitempty"`
	Hypothesis string         `json:"hypothesis,omitempty"`
	Grade      runs.Grade     `json:"grade,omitempty"`
	Concerns   []runs.Concern `json:"concerns,omitempty"`
	// Diff is the start of the patch, when the run handed one back.
	Diff    string      `json:"diff,omitempty"`
	Starved bool        `json:"starved,omitempty"`
	Usage   model.Usage `json:"usage"`
	// Out is the folder with the run's results.
	Out string `json:"out,omitempty"`
}

// A digest has many repairs, and each one's report has these texts whole.
const (
	maxProse = 1200
	maxDiff  = 6000
)

// Conclude fills in how the run ended.
func (r *Repair) Conclude(result runs.Result) {
	r.Ended, r.Outcome, r.Usage = result.Ended, result.Outcome, result.Usage
	r.Summary, r.Hypothesis = text.Clip(result.Summary, maxProse), text.Clip(result.Hypothesis, maxProse)
	if result.Mail != "" {
		best := result.Candidates[0]
		r.Subject, r.Concerns = best.Subject, best.Concerns
		if len(best.Diff) <= maxDiff {
			r.Diff = best.Diff
		}
		if best.Review != nil {
			r.Grade = best.Review.Grade
		}
	}
	r.Starved = r.Grant.Short && r.Outcome == runs.OutcomeNoPatch && slices.ContainsFunc(result.Trajectories, func(t runs.Trajectory) bool {
		return t.Ending == runs.OutOfTokens || t.Ending == runs.OutOfMoney
	})
}

// Try is what the backlog keeps of the work.
func (r Repair) Try(night string, lapses time.Time) Try {
	return Try{Night: night, Run: r.Run, Started: r.Started, Lapses: lapses, Reproducer: r.Reproducer, Outcome: r.Outcome, Starved: r.Starved, Usage: r.Usage}
}

// Broke reports whether the machine or the set-up ended the work.
func (r Repair) Broke() bool { return Try{Outcome: r.Outcome}.broke() }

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

// Digest is the account of one night, and the content of digest.json.
type Digest struct {
	Version int       `json:"version"`
	Night   string    `json:"night"`
	Name    string    `json:"name"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended"`
	Ending  Ending    `json:"ending"`
	Summary string    `json:"summary"`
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

// Fill sorts a night's stock and work into the digest, and sums it up.
func (d *Digest) Fill(stock Summary, work []Repair) {
	d.Version, d.Warnings = Version, stock.Warnings
	d.Problems, d.Unused = append(append([]Problem{}, stock.Problems...), d.Problems...), append([]Problem{}, stock.Unused...)
	d.Repairs, d.NotStarted, d.Waiting, d.Resting = []Repair{}, []Repair{}, []Standing{}, []Standing{}
	taken := map[string]bool{}
	for _, repair := range work {
		if taken[repair.ID], d.Usage = true, d.Usage.Plus(repair.Usage); repair.Run == "" {
			d.NotStarted = append(d.NotStarted, repair)
		} else {
			d.Repairs = append(d.Repairs, repair)
		}
	}
	for _, crash := range stock.Crashes {
		if !crash.State.Due() {
			d.Resting = append(d.Resting, crash)
		} else if !taken[crash.ID] {
			d.Waiting = append(d.Waiting, crash)
		}
	}
	d.Summary = d.sumUp()
}

// With returns the repairs that ended in one of these ways.
func (d Digest) With(outcomes ...runs.Outcome) []Repair {
	return slices.DeleteFunc(slices.Concat(d.Repairs, d.NotStarted), func(r Repair) bool { return !slices.Contains(outcomes, r.Outcome) })
}

// Crashes writes a number of crashes.
func Crashes(n int) string { return strings.Replace(text.Count(n, "crash"), "crashs", "crashes", 1) }

var endings = map[Ending]string{
	OutOfCrashes: "The night reached its limit on crashes.", OutOfTokens: "The night reached its limit on tokens.",
	OutOfMoney: "The night reached its limit on money.", OutOfTime: "The night ran out of time.",
	Cancelled: "The night was cancelled.", Broken: "The night stopped early, because too much had failed.",
}

// sumUp holds no text of a report or a model, so it is safe wherever it is posted.
func (d Digest) sumUp() string {
	var said []string
	switch {
	case len(d.Repairs) > 0:
		said = append(said, fmt.Sprintf("Patched %d of %s.", len(d.With(runs.OutcomeAccepted)), Crashes(len(d.Repairs))))
	case len(d.Waiting)+len(d.NotStarted)+len(d.Problems) == 0 && d.Ending == Done:
		return "No crash was due."
	default:
		said = append(said, "No run was started.")
	}
	if failed := len(d.Problems) + len(d.With(runs.OutcomeFailed, runs.OutcomeBadSetup)); failed > 0 {
		said = append(said, text.Count(failed, "problem")+" to look at.")
	}
	if ending := endings[d.Ending]; ending != "" {
		said = append(said, ending)
	}
	if len(d.Waiting) > 0 {
		said = append(said, Crashes(len(d.Waiting))+" left for the next night.")
	}
	return strings.Join(said, " ")
}

// Failure returns what kept the night from doing any work, or nil if it did some or had none to do.
func (d Digest) Failure() *Problem {
	var first *Problem
	if len(d.Problems) > 0 {
		first = &d.Problems[0]
	}
	for _, repair := range slices.Concat(d.Repairs, d.NotStarted) {
		if repair.Broke() {
			first = cmp.Or(first, &Problem{About: repair.ID, Detail: repair.Summary, Setup: repair.Outcome == runs.OutcomeBadSetup})
		} else if repair.Run != "" {
			return nil
		}
	}
	return first
}

// Stock is the name under which the released API embeds a Summary.
type Stock = Summary
