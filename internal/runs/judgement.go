package runs

import (
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Verdict is the validator's answer about one patch.
type Verdict string

// The verdicts. Only Accepted is a pass.
const (
	Accepted         Verdict = "accepted"
	StillCrashes     Verdict = "still-crashes"
	OtherCrash       Verdict = "other-crash"
	Hangs            Verdict = "hangs"
	TestsFail        Verdict = "tests-fail"
	BuildFails       Verdict = "build-fails"
	DoesNotApply     Verdict = "does-not-apply"
	DoesNotBoot      Verdict = "does-not-boot"
	ChangesBehaviour Verdict = "changes-behaviour"
	ForbiddenEdit    Verdict = "forbidden-edit"
	NotReproduced    Verdict = "not-reproduced"
	Unverified       Verdict = "unverified"
)

// Status is how one check went.
type Status string

// The statuses of a check.
const (
	Passed Status = "passed"
	Failed Status = "failed"
	NotRun Status = "not-run"
	// Partial means that a check found nothing, but did only a part of its work.
	Partial Status = "partial"
)

// The names of the checks that other packages look for.
const (
	ReproducerCheck     = "reproducer"
	TestsCheck          = "tests"
	RegressionTestCheck = "regression-test"
	CorpusCheck         = "corpus"
	NeighboursCheck     = "neighbours"
	FuzzCheck           = "fuzz"
	CounterexampleCheck = "counterexamples"
)

// Check is one thing that the validator looked at.
type Check struct {
	Name     string `json:"name"`
	Status   Status `json:"status"`
	Evidence string `json:"evidence"`
}

// TestsNotRun is the kind of concern that says more about the case than about the patch.
const TestsNotRun = "tests-not-run"

// Concern is something that a reviewer must see, though it does not reject the patch.
type Concern struct {
	Kind   string `json:"kind"`
	Detail string `json:"detail"`
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
}

// Judgement is a verdict with its grounds.
type Judgement struct {
	Verdict Verdict `json:"verdict"`
	// Summary is one sentence.
	Summary  string    `json:"summary"`
	Checks   []Check   `json:"checks"`
	Concerns []Concern `json:"concerns"`
	// Output is the part of the compiler's, the reproducer's or the tests' output that explains a rejection.
	Output string `json:"output,omitempty"`
	// Replays are the counterexamples that were run on the patch.
	Replays []Replay `json:"replays,omitempty"`
}

// Check returns the check of a name. It has no status if the judgement lacks it.
func (j Judgement) Check(name string) Check {
	for _, check := range j.Checks {
		if check.Name == name {
			return check
		}
	}
	return Check{Name: name}
}

// Held returns the counterexamples that count against the patch.
func (j Judgement) Held() []Replay {
	return slices.DeleteFunc(slices.Clone(j.Replays), func(r Replay) bool { return !r.Holds() })
}

// Baseline is how the unpatched build behaved.
type Baseline struct {
	Runs int `json:"runs"`
	// Crashes counts the runs that showed the crash to be repaired.
	Crashes int    `json:"crashes"`
	Title   string `json:"title,omitempty"`
	// Severity is zero if no crash is known, and in the results of older releases.
	Severity crash.Rating `json:"severity,omitzero"`
	// Report holds the crash.Report of the first such run.
	Report store.Ref `json:"report,omitempty"`
	// Slowest is the longest that such a run took to crash.
	Slowest time.Duration `json:"slowest_ns"`
	Tests   Status        `json:"tests"`
	// TestTime is how long the project's tests took.
	TestTime time.Duration `json:"test_time_ns,omitempty"`
	// TestLog holds the output of the project's tests.
	TestLog store.Ref `json:"test_log,omitempty"`
	Summary string    `json:"summary"`
	// Output shows what happened instead, when the crash did not reproduce.
	Output   string   `json:"output,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Image names the container image that the build was made in, with its digest.
	Image string `json:"image,omitempty"`
	// Configuration says in a sentence how much of a kernel's large configuration was built.
	Configuration string `json:"configuration,omitempty"`
	// OtherCrashes holds the titles of a kernel's other crashes that the reproducer caused.
	OtherCrashes []string `json:"other_crashes,omitempty"`
	// Minimised is set only in a run that asks a model for a patch.
	Minimised Minimised `json:"minimised,omitzero"`
}

// Reproduced reports whether the crash was seen.
func (b Baseline) Reproduced() bool { return b.Crashes > 0 }

// Absence stands in for the summary where a crash may well have been fixed, so that nobody is told to check the case.
func (b Baseline) Absence() string {
	return "The crash did not come at this commit, in " + text.Count(b.Runs, "run") + "."
}
