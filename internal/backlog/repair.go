package backlog

import (
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
)

// OnHold is the outcome that the digest of a paused night gives to the work that is under way.
const OnHold runs.Outcome = "paused"

// Repair is a night's work on one crash.
type Repair struct {
	Sighting
	// Place is the crash's position in the night's queue, from 0. Why is the reason that it was due.
	Place int   `json:"place"`
	Why   State `json:"why"`
	Grant Grant `json:"grant"`

	Run     string       `json:"run,omitempty"`
	Commit  string       `json:"commit,omitempty"`
	Started time.Time    `json:"started"`
	Ended   time.Time    `json:"ended,omitzero"`
	Outcome runs.Outcome `json:"outcome"`
	Summary string       `json:"summary"`
	// Advice is that of the run, with the night's own way to try again.
	Advice *runs.Advice `json:"advice,omitempty"`
	// ChallengeFailure warns that the challenge of the accepted patch failed.
	ChallengeFailure string `json:"challenge_failure,omitempty"`
	// Subject and Hypothesis are a model's words, and Grade its opinion of the patch.
	Subject    string         `json:"subject,omitempty"`
	Hypothesis string         `json:"hypothesis,omitempty"`
	Grade      runs.Grade     `json:"grade,omitempty"`
	Concerns   []runs.Concern `json:"concerns,omitempty"`
	// Diff is the patch that the run handed back, unless it is long.
	Diff    string      `json:"diff,omitempty"`
	Starved bool        `json:"starved,omitempty"`
	Usage   model.Usage `json:"usage"`
	// Out is the folder with the run's results.
	Out string `json:"out,omitempty"`
}

// These limits keep a digest of many repairs small. Each run's own report has the texts whole.
const (
	maxProse = 1200
	maxDiff  = 6000
)

// Conclude fills in how the run ended.
func (r *Repair) Conclude(result runs.Result) {
	r.Ended = result.Ended
	r.Outcome = result.Outcome
	r.Usage = result.Usage
	r.Summary = text.Clip(result.Summary, maxProse)
	r.Advice = r.withRetry(result.Advice)
	r.ChallengeFailure = text.Clip(runs.ChallengeFailure(result), maxProse)
	r.Hypothesis = text.Clip(result.Hypothesis, maxProse)
	r.Starved = r.Grant.Short && r.Outcome == runs.OutcomeNoPatch && slices.ContainsFunc(result.Trajectories, ranOut)
	if result.Mail == "" {
		return
	}
	best := result.Candidates[0]
	r.Subject = best.Subject
	r.Concerns = best.Concerns
	if len(best.Diff) <= maxDiff {
		r.Diff = best.Diff
	}
	if best.Review != nil {
		r.Grade = best.Review.Grade
	}
}

// withRetry returns a copy of a run's advice that also says how to put the crash back in the queue.
func (r *Repair) withRetry(advice *runs.Advice) *runs.Advice {
	if advice == nil {
		return nil
	}
	extended := *advice
	extended.Next = append(slices.Clone(advice.Next), runs.Suggestion{
		Purpose: "Have the next night try again", Command: "code-researcher nightly retry " + r.ID,
	})
	return &extended
}

func ranOut(t runs.Trajectory) bool {
	return t.Ending == runs.OutOfTokens || t.Ending == runs.OutOfMoney
}

// Try returns what the backlog keeps of the work.
func (r Repair) Try(night string, lapses time.Time) Try {
	return Try{
		Night:      night,
		Run:        r.Run,
		Started:    r.Started,
		Lapses:     lapses,
		Reproducer: r.Reproducer,
		Outcome:    r.Outcome,
		Starved:    r.Starved,
		Usage:      r.Usage,
	}
}

// Failed reports whether the machine or the set-up ended the work.
func (r Repair) Failed() bool { return isFailure(r.Outcome) }
