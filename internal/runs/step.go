package runs

import (
	"time"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Kind is what a step did.
type Kind string

// The kinds of step. Analysis, Filter, Synthesis, Challenging and Reviewing are model calls.
const (
	Building    Kind = "build"
	Reproducing Kind = "reproduce"
	Minimising  Kind = "minimise"
	Bisecting   Kind = "bisect"
	Backporting Kind = "backport"
	Triage      Kind = "triage"
	Analysis    Kind = "analysis"
	Search      Kind = "search"
	Filter      Kind = "filter"
	Synthesis   Kind = "synthesis"
	Judging     Kind = "judge"
	Challenging Kind = "challenge"
	// Reviewing is a grade that was given in one call, by an evaluation's grader or in a stored run.
	Reviewing Kind = "review"
	// Experiment is a model's script, and Replaying the validator's run of counterexamples.
	Experiment Kind = "run"
	Replaying  Kind = "replay"
	Retry      Kind = "retry"
	// Progress is a notice about work that is still going on. It is shown, but is not among a run's steps.
	Progress Kind = "progress"
)

// Step is one finished piece of work.
type Step struct {
	// Trajectory counts from 1. It is 0 for the work that all trajectories share.
	Trajectory int           `json:"trajectory"`
	Kind       Kind          `json:"kind"`
	Ended      time.Time     `json:"ended"`
	Took       time.Duration `json:"took_ns"`
	// Summary is one line, and Detail a clipped account: the reasoning, or a search's answer.
	Summary string `json:"summary"`
	Detail  string `json:"detail,omitempty"`
	// Script is the model's script, whose output is in Detail.
	Script string `json:"script,omitempty"`
	// Call numbers a trajectory's model calls from 1.
	Call  int         `json:"call,omitempty"`
	Usage model.Usage `json:"usage,omitzero"`
	// Files and Commits are those that a search showed.
	Files    []string `json:"files,omitempty"`
	Commits  []string `json:"commits,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Exchange is one model call that has been paid for.
type Exchange struct {
	Trajectory int  `json:"trajectory"`
	Call       int  `json:"call"`
	Kind       Kind `json:"kind"`
	// Request holds the exact model.Request.
	Request store.Ref   `json:"request"`
	Reply   model.Reply `json:"reply"`
	// Cap is the cap on tokens that the prompt was made to fit.
	Cap int `json:"cap"`
}
