package workflows

import (
	"cmp"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/runs"
)

const (
	// A bug stalls when it reproduces and yet cannot be worked on. After maxStalls in a row, the key or the
	// provider must be at fault.
	maxStalls = 3
	// trialTimeout allows for many patches of a kernel in a row. Each build, run and call has a limit of its own.
	trialTimeout = 7 * 24 * time.Hour
)

// EvaluateInput starts a pass over an evaluation, whose plan is in the store.
type EvaluateInput struct {
	Site
	Evaluation string `json:"evaluation"`
	Pass       int    `json:"pass,omitempty"`
	Bugs       int    `json:"bugs"`
	Arms       int    `json:"arms"`
	Parallel   int    `json:"parallel"`
	Grade      bool   `json:"grade,omitempty"`
	Discard    bool   `json:"discard,omitempty"`
	// Next is the first bug that has not been started, and Stalls counts the stalled ones just before it.
	Next   int `json:"next,omitempty"`
	Stalls int `json:"stalls,omitempty"`
	// Pause is the last pause or resume of an evaluation that goes on in a fresh history.
	Pause runs.Pause `json:"pause,omitzero"`
}

// Evaluate takes each bug through every arm, a bounded number of bugs at once.
// It starts afresh whenever its history grows long.
func Evaluate(ctx workflow.Context, in EvaluateInput) error {
	e := &evaluation{EvaluateInput: in}
	ctx = withBrake(ctx, &brake{searchable: in.Searchable, plain: in.Plain, latest: in.Pause, record: e.recordPause})
	group := workflow.NewWaitGroup(ctx)
	for range e.Parallel {
		group.Add(1)
		workflow.Go(ctx, func(ctx workflow.Context) {
			defer group.Done()
			e.takeBugs(ctx)
		})
	}
	group.Wait(ctx)
	if e.halt == nil && e.Next < e.Bugs {
		e.Pause = brakeOf(ctx).settle(ctx)
		return workflow.NewContinueAsNewError(ctx, Evaluate, e.EvaluateInput)
	}
	return e.halt
}

type evaluation struct {
	EvaluateInput
	// halt is the first failure after which the evaluation cannot go on.
	halt error
}

func (e *evaluation) recordPause(ctx workflow.Context, pause runs.Pause) error {
	in := activities.PauseInput[string]{Pause: pause, Work: e.Evaluation}
	return try(onResearchQueue(ctx, describePause(pause)), acts.PauseEvaluation, in)
}

// takeBugs works on one bug after another, until none is left or the history has grown long.
func (e *evaluation) takeBugs(ctx workflow.Context) {
	for e.Next < e.Bugs && e.halt == nil {
		bug := e.Next
		e.Next++
		err := e.runBug(ctx, bug)
		if err == nil {
			err = ctx.Err()
		}
		if e.halt == nil {
			e.halt = err
		}
		if workflow.GetInfo(ctx).GetContinueAsNewSuggested() {
			return
		}
	}
}

// runBug fails only if the evaluation cannot go on.
func (e *evaluation) runBug(ctx workflow.Context, bug int) error {
	if err := brakeOf(ctx).awaitRelease(ctx); err != nil {
		return err
	}
	trial := activities.TrialInput{Evaluation: e.Evaluation, Pass: e.Pass, Bug: bug}
	var stalled string
	var scored bool
	for arm := range e.Arms {
		trial.Arm = arm
		end, err := e.runTrial(ctx, trial)
		if err != nil {
			if end, err = failTrial(ctx, trial, err); err != nil {
				return err
			}
		}
		stalled = cmp.Or(stalled, end.Stalled)
		scored = scored || end.Status.Scored()
	}
	// The scores are whole without these two, so a failure of either is ignored.
	if e.Grade {
		_ = try(onBug(ctx, "", bug, "grade against the real fix"), acts.GradeBug, trial)
	}
	if e.Discard {
		_ = try(onBug(ctx, e.BuildQueue, bug, "delete its builds"), acts.DiscardBuilds, trial)
	}
	if scored {
		e.Stalls = 0
		return nil
	}
	if stalled == "" {
		return nil
	}
	e.Stalls++
	if e.Stalls >= maxStalls && e.Next < e.Bugs {
		message := fmt.Sprintf("%d crashes in a row could not be worked on: %s", e.Stalls, stalled)
		return temporal.NewNonRetryableApplicationError(message, "halted", nil)
	}
	return nil
}

func (e *evaluation) runTrial(ctx workflow.Context, trial activities.TrialInput) (activities.TrialEnd, error) {
	begun, err := call(onBug(ctx, "", trial.Bug, "begin a trial"), acts.BeginTrial, trial)
	if err != nil || begun.Ended {
		return activities.TrialEnd{}, err
	}
	if begun.Run == nil {
		return call(onBug(ctx, e.BuildQueue, trial.Bug, "reproduce, and judge any given patches"), acts.Examine, trial)
	}
	_ = e.startRepair(ctx, *begun.Run).Get(ctx, nil) // A run records its own result, however it ends.
	end, err := call(onBug(ctx, "", trial.Bug, "score the run"), acts.ScoreRun, trial)
	if begun.Again {
		// Otherwise the bugs that halted one pass would halt every later one.
		end.Stalled = ""
	}
	return end, err
}

func failTrial(ctx workflow.Context, trial activities.TrialInput, cause error) (activities.TrialEnd, error) {
	in := activities.FailTrialInput{TrialInput: trial}
	in.Outcome, in.Reason = explain(cause)
	return call(onBug(ctx, "", trial.Bug, "count the trial apart"), acts.FailTrial, in)
}

func onBug(ctx workflow.Context, queue string, bug int, summary string) workflow.Context {
	return withOptions(ctx, queue, trialTimeout, fmt.Sprintf("Bug %d: %s", bug+1, summary))
}
