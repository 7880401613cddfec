// Package score turns the trials of an evaluation into its metrics.
//
// The JSON names here are stored and printed: add to them, and never rename or remove one.
// A figure that does not apply is a nil pointer, and so null, never zero.
package score

import (
	"encoding/json"
	"time"

	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Version is the format of an evaluation's records and of its report.
const Version = 1

// Status is how one case went in one arm.
type Status string

// The statuses. Only Resolved and Unresolved count towards a rate.
const (
	Resolved      Status = "resolved"
	Unresolved    Status = "unresolved"
	NotReproduced Status = "not-reproduced"
	BadSetup      Status = "bad-setup"
	// Fault means that the machine or the model's provider failed.
	Fault Status = "fault"
	// Reproduced ends a trial that only prepares its case.
	Reproduced Status = "reproduced"
	Pending    Status = "pending"
)

// Scored reports whether the status says something about the patches.
func (s Status) Scored() bool { return s == Resolved || s == Unresolved }

// Broken reports whether the trial might go otherwise once something is mended.
func (s Status) Broken() bool { return s == Fault || s == BadSetup }

// Report is the content of an evaluation's result.json.
type Report struct {
	Version int `json:"version"`
	// Resolved, Scored and Total count the cases of the first arm.
	Resolved     int       `json:"resolved"`
	Scored       int       `json:"scored"`
	Total        int       `json:"total"`
	Warnings     []string  `json:"warnings,omitempty"`
	Arms         []Summary `json:"arms"`
	Evaluations  []Origin  `json:"evaluations"`
	Trials       []Trial   `json:"cases"`
	Trajectories []Row     `json:"trajectories"`
}

// Origin says how an evaluation was made.
type Origin struct {
	ID      string    `json:"id"`
	Suite   string    `json:"suite"`
	Started time.Time `json:"started"`
	Arms    []Arm     `json:"arms"`
	// Environments has more than one entry if something had changed when the evaluation was resumed.
	Environments []Environment `json:"environments"`
	// Grader is the model that graded against the real fixes. What it used is in no arm's figures.
	Grader  string `json:"grader,omitempty"`
	Grading *Spend `json:"grading,omitempty"`
}

// Arm is one way of getting patches.
type Arm struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// Model is empty unless we ask one.
	Model string `json:"model,omitempty"`
	// Lenient means that its patches had only the published method's checks.
	Lenient bool `json:"lenient,omitempty"`
	// Settings holds a config.Settings.
	Settings json.RawMessage `json:"settings"`
}

// Kind says where an arm's patches come from.
type Kind string

// The kinds of arm.
const (
	Research    Kind = "research"
	StackFiles  Kind = "stack-files"
	FaultyFiles Kind = "faulty-files"
	Predictions Kind = "predictions"
	Preparation Kind = "prepare"
)

// AsksModel reports whether the arm's trials are runs of our own.
func (k Kind) AsksModel() bool { return k != Predictions && k != Preparation }

// Environment is what a result depends on, apart from the cases and the settings.
type Environment struct {
	Version string `json:"version"`
	// Prompts holds the SHA-256 of each prompt's file, and Toolchain the version that each program reports.
	Prompts   map[string]string `json:"prompts"`
	Toolchain map[string]string `json:"toolchain"`
	Platform  string            `json:"platform"`
	CPUs      int               `json:"cpus"`
}

// Trial is one case in one arm.
type Trial struct {
	Case       string `json:"case"`
	Arm        string `json:"arm"`
	Evaluation string `json:"evaluation"`
	Status     Status `json:"status"`
	Detail     string `json:"detail,omitempty"`
	Commit     string `json:"commit,omitempty"`
	// Title is that of the crash, once it has been reproduced.
	Title string `json:"title,omitempty"`
	// Run and Out are those of a run of our own.
	Run      string   `json:"run,omitempty"`
	Out      string   `json:"out,omitempty"`
	Fix      Fix      `json:"fix"`
	Spent    *Spend   `json:"spent"`
	Warnings []string `json:"warnings,omitempty"`
}

// Edits is where a patch changes things. A function is any definition, written as file:name.
type Edits struct {
	Files     []string `json:"files"`
	Functions []string `json:"functions"`
}

// Fix is what the maintainers changed, and what their message cites.
type Fix struct {
	Edits
	Symbols []string `json:"symbols"`
	Commits []string `json:"commits"`
}

// Row is one trajectory, or one patch of another agent's.
type Row struct {
	Case       string      `json:"case"`
	Arm        string      `json:"arm"`
	Run        string      `json:"run,omitempty"`
	Trajectory int         `json:"trajectory"`
	Ending     runs.Ending `json:"ending"`
	Detail     string      `json:"detail,omitempty"`
	Resolved   bool        `json:"resolved"`
	// Fault means that the trajectory was cut short from outside, so it is no sample.
	Fault       bool `json:"fault"`
	RankedFirst bool `json:"ranked_first"`
	// Rounds counts its patches. The fields that follow, up to Grade, are about the last one.
	Rounds          int          `json:"rounds"`
	Verdict         runs.Verdict `json:"verdict,omitempty"`
	Concerns        int          `json:"concerns"`
	Patch           store.Ref    `json:"patch,omitempty"`
	Edited          Edits        `json:"edited"`
	Recall          *float64     `json:"recall"`
	FunctionOverlap *float64     `json:"function_overlap"`
	// Grade is a model's, against the real fix.
	Grade *runs.Review `json:"model_grade"`
	// Read is nil where there was no research of ours.
	Read []string `json:"files_read"`
	// SymbolsSeen and CommitsSeen are shares of those that the maintainers cite.
	SymbolsSeen *float64 `json:"symbols_seen"`
	CommitsSeen *float64 `json:"commits_seen"`
	Spent       *Spend   `json:"spent"`
}

// Spend is what some work took. Cost is nil without prices.
type Spend struct {
	Calls      int      `json:"calls"`
	Prompt     int      `json:"prompt_tokens"`
	Cached     int      `json:"cached_tokens"`
	Completion int      `json:"completion_tokens"`
	Cost       *float64 `json:"cost"`
	Seconds    float64  `json:"seconds"`
}

// NewSpend returns the Spend of a usage. It has a cost only if priced is set.
func NewSpend(used model.Usage, priced bool, took time.Duration) *Spend {
	spend := &Spend{
		Calls:      used.Calls,
		Prompt:     used.Prompt,
		Cached:     used.Cached,
		Completion: used.Completion,
		Seconds:    took.Seconds(),
	}
	if priced {
		spend.Cost = &used.Cost
	}
	return spend
}

// Sum adds up what is known. It is nil if nothing is, and has a cost only if every part has one.
func Sum(parts []*Spend) (total *Spend) {
	for _, part := range parts {
		if part == nil {
			continue
		}
		if total == nil {
			total = &Spend{Cost: new(0.0)}
		}
		total.Calls += part.Calls
		total.Prompt += part.Prompt
		total.Cached += part.Cached
		total.Completion += part.Completion
		total.Seconds += part.Seconds
		if total.Cost == nil || part.Cost == nil {
			total.Cost = nil
		} else {
			*total.Cost += *part.Cost
		}
	}
	return total
}
