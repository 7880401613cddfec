package eval

import (
	"encoding/json"
	"time"

	"github.com/code-researcher/code-researcher/internal/eval/score"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Plan is all that an evaluation is asked to do.
type Plan struct {
	Version int       `json:"version"`
	ID      string    `json:"id"`
	Suite   string    `json:"suite"`
	Started time.Time `json:"started"`
	Out     string    `json:"out"`
	Cluster string    `json:"cluster,omitempty"`
	Bugs    []Bug     `json:"bugs"`
	Arms    []Arm     `json:"arms"`
	// Parallel bugs are worked on at once.
	Parallel int `json:"parallel"`
	// Grader is the model that grades against the real fixes, if any does.
	Grader string `json:"grader,omitempty"`
	// Settings holds the config.Settings of the command, from which the arms depart.
	Settings json.RawMessage `json:"settings"`
	// Discard deletes a bug's build trees once it is done.
	Discard bool `json:"discard,omitempty"`
}

// Trial describes a bug in an arm before anything has been done about it.
func (p Plan) Trial(bug, arm int) score.Trial {
	return score.Trial{
		Case:       p.Bugs[bug].Name,
		Arm:        p.Arms[arm].Name,
		Evaluation: p.ID,
		Status:     score.Pending,
		Commit:     p.Bugs[bug].Commit,
		Warnings:   p.Bugs[bug].Warnings,
	}
}

// Bug is one case of a suite. Only Case is ever part of a run's job.
type Bug struct {
	Name   string `json:"name"`
	Commit string `json:"commit,omitempty"`
	// Case holds a config.Pinned, and Fix a KnownFix.
	Case store.Ref `json:"case,omitempty"`
	Fix  store.Ref `json:"fix,omitempty"`
	// Unusable is the status of every trial of a case that could not be read, and Problem the reason.
	Unusable score.Status `json:"unusable,omitempty"`
	Problem  string       `json:"problem,omitempty"`
	Warnings []string     `json:"warnings,omitempty"`
}

// KnownFix is the maintainers' fix.
type KnownFix struct {
	score.Fix
	Message string `json:"message"`
	Diff    string `json:"diff"`
}

// Arm is one way of getting patches.
type Arm struct {
	score.Arm
	// Patches holds another agent's patches, by the name of their bug. An empty Ref is a try that gave none.
	Patches map[string][]store.Ref `json:"patches,omitempty"`
}

// Progress is what changes as commands work on an evaluation.
type Progress struct {
	// Pass counts the times that broken trials have been tried again. Each pass is one workflow.
	Pass  int  `json:"pass"`
	Ended bool `json:"ended"`
	// Halted says why the pass ended before its last bug.
	Halted       string              `json:"halted,omitempty"`
	Environments []score.Environment `json:"environments"`
}

// Outcome is a trial that has ended.
type Outcome struct {
	Pass  int         `json:"pass"`
	Trial score.Trial `json:"trial"`
	Rows  []score.Row `json:"rows,omitempty"`
	// Report holds the crash.Report, if the crash reproduced.
	Report store.Ref `json:"report,omitempty"`
}

// Grading is one grade that has been paid for. Review is nil if the reply gave none.
type Grading struct {
	Bug     int          `json:"bug"`
	Patch   store.Ref    `json:"patch"`
	Request store.Ref    `json:"request"`
	Reply   string       `json:"reply"`
	Review  *runs.Review `json:"review"`
	Spent   *score.Spend `json:"spent"`
}

// Note is a line of progress.
type Note struct {
	At   time.Time `json:"at"`
	Text string    `json:"text"`
}
