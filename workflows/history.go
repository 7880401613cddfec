package workflows

import (
	"cmp"
	"errors"
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/bisect"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// causeSignal tells a trajectory where the crash began. It carries the store.Ref of the words for the model.
const causeSignal = "cause"

// seekCause bisects beside the research, and passes the answer on to the trajectories.
// It returns a function that waits for the bisection, after cancelling it if the answer is no longer wanted.
func (r *repair) seekCause(ctx workflow.Context) (finish func(wanted bool)) {
	if !r.in.History.SeeksCause {
		return func(bool) {}
	}
	searchCtx, cancel := workflow.WithCancel(ctx)
	over := false
	workflow.Go(searchCtx, func(ctx workflow.Context) {
		in := BisectInput{Baseline: r.baseline, Budget: r.in.Settings.BisectTime}
		in.Question.Commit = r.in.History.Commit
		r.cause, _ = r.bisect(ctx, in) // A patch is of use without it.
		if r.cause != "" {
			r.tellTrajectories(ctx)
		}
		over = true
	})
	return func(wanted bool) {
		if !wanted {
			cancel()
		}
		ctx, _ := workflow.NewDisconnectedContext(ctx)
		_ = workflow.Await(ctx, func() bool { return over }) // The context is never cancelled.
	}
}

func (r *repair) tellTrajectories(ctx workflow.Context) {
	for _, child := range r.children {
		if child.IsReady() {
			continue
		}
		// A signal waits for its child to start. One that has ended in the meantime needs no news.
		workflow.Go(ctx, func(ctx workflow.Context) { child.SignalChildWorkflow(ctx, causeSignal, r.cause) })
	}
}

// bisect runs a bisection as a child, and notes its answer. It returns what the model is to be told.
// A bisection that fails has that failure for its answer.
func (r *repair) bisect(ctx workflow.Context, in BisectInput) (store.Ref, error) {
	in.RepairInput = r.in
	in.Earlier = nil
	in.Host = r.builds.host
	in.Pause = brakeOf(ctx).latest
	id := runs.WorkflowID(r.in.Run, r.in.Reopened) + "-bisect"
	childCtx := workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: id, StaticSummary: codeSpan("Bisection"), WaitForCancellation: true,
	})
	child := workflow.ExecuteChildWorkflow(childCtx, Bisect, in)
	brakeOf(ctx).adopt(ctx, id, child)
	var result bisect.Result
	err := child.Get(ctx, &result)
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err != nil {
		_, reason := explain(err)
		result.Summary = "The bisection failed: " + reason
	}
	r.bisection = new(result.ForRun())
	r.baseline.Title = cmp.Or(r.baseline.Title, result.Crash)
	record := activities.BisectionInput{
		Task: r.in.Task, Bisection: *r.bisection, Took: result.Took.Round(time.Millisecond),
		Cause: in.Question.FixedIn == "",
	}
	return call(onResearchQueue(ctx, "Record the bisection"), acts.RecordBisection, record)
}

// seekFix explains a crash that has gone since the case's own commit, and carries its fix back there.
func (r *repair) seekFix(ctx workflow.Context) error {
	history := r.in.History
	if history.From == "" {
		return nil
	}
	question := bisect.Question{Commit: history.From, FixedIn: history.Commit}
	if _, err := r.bisect(ctx, BisectInput{Question: question}); err != nil || r.bisection.Commit == "" {
		return err
	}
	err := r.carry(ctx, r.bisection.Commit, history.From)
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	// That the crash is fixed holds all the same.
	_, reason := explain(err)
	r.backport = &runs.Backport{Onto: history.From, Summary: "No backport could be made: " + reason}
	r.backport.ID = r.bisection.Commit
	return nil
}

// carry cherry-picks a fix onto a commit.
func (r *repair) carry(ctx workflow.Context, fix, onto string) error {
	in := activities.BackportInput{Task: r.in.Task, Fix: fix, Onto: onto}
	for {
		picked, err := onHost(ctx, r.builds, waitingLane, "Cherry-pick the fix and judge it", acts.Backport, in)
		if errors.Is(err, errHostGone) {
			r.builds.host = "" // The step builds what it needs, so any host will do.
			continue
		}
		if err == nil {
			r.backport = &picked
		}
		return err
	}
}

// withoutCrash returns the outcome of a run whose commit does not crash, and the words for it.
func (r *repair) withoutCrash() (runs.Outcome, string) {
	if r.bisection == nil {
		return runs.OutcomeNotReproduced, r.baseline.Summary
	}
	switch bisect.Outcome(r.bisection.Outcome) {
	case bisect.Found, bisect.Range:
		return runs.OutcomeAlreadyFixed, r.bisection.Summary
	case bisect.NotReproduced:
		return runs.OutcomeNotReproduced, r.baseline.Summary + " Nor did it come at the case's own commit."
	}
	return runs.OutcomeNotReproduced, r.baseline.Summary + " " + r.bisection.Summary
}

// newsOfCause returns the bisection's answer, if that has come and the trajectory's model has yet to hear it.
func (t *trajectory) newsOfCause(ctx workflow.Context) store.Ref {
	news := t.in.Cause
	t.in.Cause = ""
	workflow.GetSignalChannel(ctx, causeSignal).ReceiveAsync(&news)
	return news
}
