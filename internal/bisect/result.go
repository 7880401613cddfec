package bisect

import (
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/runs"
)

// Question says what is sought. Its commits are full ids.
type Question struct {
	// Commit is the case's, which has been seen to crash.
	Commit string `json:"commit"`
	// Good, if set, is said not to crash. That is checked only if the answer rests on it.
	Good string `json:"good,omitempty"`
	// FixedIn, if set, asks for the commit among its ancestors that ended the crash.
	FixedIn string `json:"fixed_in,omitempty"`
}

func (q Question) commits() []string {
	return slices.DeleteFunc([]string{q.FixedIn, q.Commit, q.Good}, func(id string) bool { return id == "" })
}

// Behaviour is what the reproducer did at a commit.
type Behaviour string

// Only the first two say on which side of the answer a commit is.
const (
	Crashes      Behaviour = "crashes"
	NoCrash      Behaviour = "no-crash"
	OtherCrash   Behaviour = "other-crash"
	DoesNotBuild Behaviour = "does-not-build"
	DoesNotRun   Behaviour = "does-not-run"
)

// Tells reports whether the behaviour shows if the commit has the crash.
func (b Behaviour) Tells() bool { return b == Crashes || b == NoCrash }

// Trial is one try of one commit.
type Trial struct {
	Commit    string    `json:"commit"`
	Behaviour Behaviour `json:"behaviour"`
	// Detail is a line for people, such as the number of runs or the compiler's first error.
	Detail string `json:"detail"`
	// Firm means that an answer may rest on the trial. One that is not may have had a stale build.
	Firm bool `json:"firm"`
	// Doubt is why the crash may be there although it did not come.
	Doubt string `json:"doubt,omitempty"`
	// Builds is 2 if an incremental build had to be followed by a clean one, and 0 if the result was known.
	Builds int           `json:"builds"`
	Took   time.Duration `json:"took_ns"`
}

// Outcome is how a bisection ended.
type Outcome string

// The first two have a commit, and the next four have candidates.
const (
	Found Outcome = "found"
	// FirstCommit means that the crash is as old as the history.
	FirstCommit Outcome = "first-commit"
	// Range means that commits which cannot be tested leave the answer open.
	Range Outcome = "range"
	// OlderThanReproducer means that every commit which could be tested crashes.
	OlderThanReproducer Outcome = "older-than-reproducer"
	// Shallow means that the crash goes back to where the clone was cut off.
	Shallow   Outcome = "shallow"
	OutOfTime Outcome = "out-of-time"

	NotReproduced Outcome = "not-reproduced"
	// NotFixed means that Question.FixedIn still crashes.
	NotFixed Outcome = "not-fixed"
	// NeverCrashed means that Question.FixedIn left the case's history before the crash began.
	NeverCrashed Outcome = "never-crashed"
	// Untestable means that Question.FixedIn, or the commit where it left the case's history, cannot be tested.
	Untestable Outcome = "untestable"
)

// Certainty says how far a result's commit or candidates can be trusted.
type Certainty string

const (
	// Proved means that firm trials showed the change between the answer and each of its parents.
	Proved Certainty = "proved"
	// Likely means that some of that proof is missing. The result's doubts say which.
	Likely Certainty = "likely"
)

// maxCandidates keeps a result small enough for a workflow's history.
const maxCandidates = 200

// Result is the answer to a question.
type Result struct {
	Outcome Outcome `json:"outcome"`
	Summary string  `json:"summary"`
	// Crash is the title of the crash.
	Crash   string `json:"crash,omitempty"`
	Commit  string `json:"commit,omitempty"`
	Subject string `json:"subject,omitempty"`
	// Candidates holds the newest of the CandidateCount commits that may be the answer. The first was seen to
	// crash, or with Question.FixedIn not to.
	Candidates     []string `json:"candidates,omitempty"`
	CandidateCount int      `json:"candidate_count,omitempty"`
	// Certainty is empty if there is neither a commit nor candidates.
	Certainty Certainty `json:"certainty,omitempty"`
	Doubts    []string  `json:"doubts,omitempty"`
	// Notes say what else the search has shown.
	Notes  []string `json:"notes,omitempty"`
	Trials []Trial  `json:"trials"`
	// Builds and Took leave out the build of the case's own commit.
	Builds int           `json:"builds"`
	Took   time.Duration `json:"took_ns"`
}

// ForRun returns what a run keeps of its bisection.
func (r Result) ForRun() runs.Bisection {
	summary := r.Summary
	if r.Outcome == Found && r.Certainty != Proved {
		summary += " That is not proved: " + strings.Join(r.Doubts, "; ") + "."
	}
	return runs.Bisection{
		Outcome: string(r.Outcome), Summary: summary, Commit: r.Commit, Candidates: r.Candidates,
		Proved: r.Outcome == Found && r.Certainty == Proved, Builds: r.Builds,
	}
}

// Step is what to do next: try a commit, or else end with a result.
type Step struct {
	Try string `json:"try,omitempty"`
	// Firm asks for a firm trial.
	Firm bool `json:"firm,omitempty"`
	// Left counts the commits that may still be the answer. It is zero while that is not known.
	Left   int     `json:"left,omitempty"`
	Result *Result `json:"result,omitempty"`
}
