package worker

import (
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// These are the types in a run's records. The validator package names those of judgements and baselines.
type (
	// Run is the record of a run's start. Its ID names the run, and Out is the folder that gets its results.
	Run = runs.Run
	// Result is how a run ended, and the content of result.json. Its Candidates are ranked, best first.
	Result = runs.Result
	// Pause says why a run or a night stands still until it is resumed.
	Pause = runs.Pause
	// Wait is an outage that a run is waiting out.
	Wait = runs.Wait
	// Outcome sums up a Result.
	Outcome = runs.Outcome
	// Candidate is a proposed patch, with its judgement. Diff holds the patch as text.
	Candidate = runs.Candidate
	// Review is a model's opinion of a candidate. It never changes a verdict.
	Review = runs.Review
	// Grade sums up a Review.
	Grade = runs.Grade
	// Trajectory is one of a run's independent attempts.
	Trajectory = runs.Trajectory
	// Ending says why a trajectory stopped.
	Ending = runs.Ending
	// Commit is a commit that the best candidate cites.
	Commit = runs.Commit
	// Step is one finished piece of work.
	Step = runs.Step
	// StepKind says what a step did.
	StepKind = runs.Kind
	// Usage counts model calls, their tokens and their cost.
	Usage = model.Usage
	// Digest is the result of a night.
	Digest = backlog.Digest
	// Ref names content in the store.
	Ref = store.Ref
)

// Endpoint is the Address of a model's API, and the KeyVariable of the environment that holds its key. API is "chat",
// "responses" or "anthropic", and goes by the address if it is empty. An empty address or variable is that of the
// API's maker, and the variable "none" sends no key.
type Endpoint = model.Endpoint

// The outcomes of a run. Only OutcomeAccepted comes with a patch that has passed every check.
const (
	OutcomeAccepted      = runs.OutcomeAccepted
	OutcomeUnverified    = runs.OutcomeUnverified
	OutcomeNoPatch       = runs.OutcomeNoPatch
	OutcomeNotReproduced = runs.OutcomeNotReproduced
	OutcomeAlreadyFixed  = runs.OutcomeAlreadyFixed
	OutcomeBadSetup      = runs.OutcomeBadSetup
	OutcomeFailed        = runs.OutcomeFailed
	OutcomeCancelled     = runs.OutcomeCancelled
)

// The endings of a trajectory. EndingStopped means that another got there first, or that the run ended.
const (
	EndingAccepted    = runs.PatchAccepted
	EndingUnverified  = runs.PatchUnproved
	EndingRejected    = runs.PatchRejected
	EndingNoPatch     = runs.NoPatch
	EndingOutOfTokens = runs.OutOfTokens
	EndingOutOfMoney  = runs.OutOfMoney
	EndingOutOfTime   = runs.OutOfTime
	EndingStopped     = runs.Stopped
	EndingError       = runs.Broken
)

// The grades of a review, best first.
const (
	GradeAccurate        = runs.Accurate
	GradeOverspecialised = runs.Overspecialised
	GradeIncomplete      = runs.Incomplete
	GradeIncorrect       = runs.Incorrect
)

// The kinds of step. Analysis, filter, synthesis, challenge and review are model calls.
const (
	StepBuild     = runs.Building
	StepReproduce = runs.Reproducing
	StepMinimise  = runs.Minimising
	StepBisect    = runs.Bisecting
	StepBackport  = runs.Backporting
	StepTriage    = runs.Triage
	StepAnalysis  = runs.Analysis
	StepSearch    = runs.Search
	StepFilter    = runs.Filter
	StepSynthesis = runs.Synthesis
	StepJudge     = runs.Judging
	StepReview    = runs.Reviewing
	StepChallenge = runs.Challenging
	StepRun       = runs.Experiment
	StepReplay    = runs.Replaying
	StepRetry     = runs.Retry
	// StepProgress says what a long build or check is doing, and is not kept among the steps.
	StepProgress = runs.Progress
)
