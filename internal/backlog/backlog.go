// Package backlog holds the rules and the records of nightly work: which crashes there are, which of
// them are due, what a night may spend, and what it has to tell in the morning.
//
// The JSON names here are stored and printed: add to them, and never rename or remove one.
package backlog

import (
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// Source is where a crash was found.
type Source string

// The sources.
const (
	Inputs    Source = "inputs"
	Syzkaller Source = "syzkaller"
	Syzbot    Source = "syzbot"
)

// Sighting is a crash as its source reports it tonight.
type Sighting struct {
	ID     string `json:"crash"`
	Title  string `json:"title"`
	Source Source `json:"source"`
	// Severity goes by the report where the source has given one, and otherwise by the title.
	Severity crash.Severity `json:"severity,omitzero"`
	// Origin is the bug's address, its folder, or its smallest input.
	Origin string `json:"origin"`
	// Hits counts the inputs or the logs that show it.
	Hits int `json:"hits,omitempty"`
	// Reproducer changes when another one arrives, and is empty while there is none.
	Reproducer string `json:"reproducer,omitempty"`
	// Inputs are the files that a run is given, smallest first.
	Inputs []string `json:"inputs,omitempty"`
}

// Entry is all that the backlog remembers of a crash.
type Entry struct {
	Version   int       `json:"version"`
	ID        string    `json:"crash"`
	Title     string    `json:"title"`
	FirstSeen time.Time `json:"first_seen"`
	Skipped   bool      `json:"skipped,omitempty"`
	Requested bool      `json:"requested,omitempty"`
	Tries     []Try     `json:"tries,omitempty"`
	// Fate may be out of date, so read it with CurrentFate.
	Fate       *Fate       `json:"fate,omitempty"`
	Dismissals []Dismissal `json:"dismissals,omitempty"`
}

// NoReproducer is the outcome of a try that started no run, because it found no reproducer that can be run.
const NoReproducer runs.Outcome = "no-reproducer"

// Try is one night's work on a crash, or that of a `fix` which a night has come across.
type Try struct {
	Night string `json:"night"`
	// Run is empty if none could be started.
	Run     string    `json:"run,omitempty"`
	Started time.Time `json:"started"`
	// Lapses is when a run that has still not ended is given up for lost.
	Lapses     time.Time `json:"lapses"`
	Reproducer string    `json:"reproducer,omitempty"`
	// Outcome is empty while the run is under way.
	Outcome runs.Outcome `json:"outcome,omitempty"`
	// Starved means that the run used up a budget which the night had cut short.
	Starved bool        `json:"starved,omitempty"`
	Usage   model.Usage `json:"usage,omitzero"`
}

// isFailure reports whether the machine or the set-up ended a run.
func isFailure(outcome runs.Outcome) bool {
	return outcome == runs.OutcomeFailed || outcome == runs.OutcomeBadSetup
}

// inconclusive reports whether the try says nothing about the crash.
func (t Try) inconclusive() bool {
	return isFailure(t.Outcome) || t.Outcome == runs.OutcomeCancelled || t.Starved
}

// disposable reports whether the try bears on no rule. Such tries may come every night, so they must not pile up.
func (t Try) disposable() bool {
	return t.Outcome == NoReproducer || (t.inconclusive() && t.Usage.Calls == 0)
}

// Record adds a try, or replaces that of the same night.
func (e *Entry) Record(try Try) {
	if i := slices.IndexFunc(e.Tries, func(t Try) bool { return t.Night == try.Night }); i >= 0 {
		e.Tries[i] = try
		return
	}
	e.Tries = slices.DeleteFunc(e.Tries, Try.disposable)
	e.Tries = append(e.Tries, try)
}

func (e Entry) last() Try {
	if len(e.Tries) == 0 {
		return Try{}
	}
	return e.Tries[len(e.Tries)-1]
}

// AwaitsReproducer reports whether the last try lacked a reproducer that works.
func (e Entry) AwaitsReproducer() bool {
	last := e.last()
	return last.Outcome != "" && (last.Reproducer == "" || last.Outcome == runs.OutcomeNotReproduced)
}
