package workflows

import (
	"errors"
	"slices"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/internal/runs"
)

// The signals that every workflow takes. A pause and a resume carry a runs.Pause, and a wait a runs.Wait.
const (
	pauseSignal = "pause"
	// ResumeSignal lifts a pause that is older than itself.
	ResumeSignal = "resume"
	// WaitSignal comes from an activity that has met an outage, or seen its end.
	WaitSignal = "wait"
)

// brake holds a workflow still while a person must act.
//
// A night or an evaluation, its runs and their trajectories pause and resume together. Each workflow keeps the
// latest pause or resume that it knows of, and passes any later one on to its parent and its children.
type brake struct {
	searchable, plain bool
	// run is empty for a night or an evaluation.
	run string
	// record tells the store that the workflow has paused, or goes on. A trajectory has none.
	record func(workflow.Context, runs.Pause) error
	// latest is what is known, and published what has been passed on and recorded.
	latest, published runs.Pause
	children          []string
	// deaf is set once the workflow is winding up, and others' pauses no longer concern it.
	deaf bool
	// details is what Temporal's UI showed before the pause or the wait, if showing is set.
	details string
	showing bool
}

type brakeKey struct{}

// withBrake gives a workflow its brake, whose latest is what the workflow's input tells.
func withBrake(ctx workflow.Context, b *brake) workflow.Context {
	b.published = b.latest
	// The brake must outlast a cancellation, since winding up takes activities too.
	background, _ := workflow.NewDisconnectedContext(ctx)
	workflow.Go(background, b.listen)
	workflow.Go(background, b.publish)
	return workflow.WithValue(ctx, brakeKey{}, b)
}

func brakeOf(ctx workflow.Context) *brake { return ctx.Value(brakeKey{}).(*brake) }

func (b *brake) listen(ctx workflow.Context) {
	selector := workflow.NewSelector(ctx)
	for _, name := range []string{pauseSignal, ResumeSignal} {
		selector.AddReceive(workflow.GetSignalChannel(ctx, name), func(signals workflow.ReceiveChannel, _ bool) {
			var news runs.Pause
			signals.Receive(ctx, &news)
			if !b.deaf || !news.Holds() {
				b.learn(news)
			}
		})
	}
	selector.AddReceive(workflow.GetSignalChannel(ctx, WaitSignal), func(signals workflow.ReceiveChannel, _ bool) {
		var wait runs.Wait
		signals.Receive(ctx, &wait)
		b.showWait(ctx, wait)
	})
	for {
		selector.Select(ctx)
	}
}

func (b *brake) learn(news runs.Pause) {
	if news.Supersedes(b.latest) {
		b.latest = news
	}
}

// publish tells the parent last, so that a paused night finds its run's pause recorded.
func (b *brake) publish(ctx workflow.Context) {
	for {
		_ = workflow.Await(ctx, b.hasNews) // The context is never cancelled.
		news := b.latest
		for _, child := range b.children {
			signal(ctx, child, news)
		}
		recorded := true
		if news.Holds() || b.published.Holds() {
			b.show(ctx, "paused", news.Reason)
			recorded = b.record == nil || b.record(ctx, news) == nil
		}
		if parent := workflow.GetInfo(ctx).ParentWorkflowExecution; parent != nil {
			signal(ctx, parent.ID, news)
		}
		b.published = news
		if !recorded {
			b.recordLater(ctx, news)
		}
	}
}

// recordLater keeps trying to record a pause, as it must when the store is its cause, until there is other news.
func (b *brake) recordLater(ctx workflow.Context, news runs.Pause) {
	isPast := func() bool { return b.deaf || b.hasNews() }
	for wait := time.Minute; ; wait = min(2*wait, time.Hour) {
		if past, _ := workflow.AwaitWithTimeout(ctx, wait, isPast); past || b.record(ctx, news) == nil {
			return
		}
	}
}

func (b *brake) hasNews() bool { return b.latest.Supersedes(b.published) }

// signal does not wait for an answer, since a workflow that has ended needs no news.
func signal(ctx workflow.Context, to string, news runs.Pause) {
	name := ResumeSignal
	if news.Holds() {
		name = pauseSignal
	}
	workflow.SignalExternalWorkflow(ctx, to, "", name, news)
}

// showWait shows an outage on the pages of a trajectory and of all above it.
func (b *brake) showWait(ctx workflow.Context, wait runs.Wait) {
	if b.deaf || b.published.Holds() {
		return
	}
	b.show(ctx, "waiting", wait.Reason)
	if parent := workflow.GetInfo(ctx).ParentWorkflowExecution; parent != nil {
		workflow.SignalExternalWorkflow(ctx, parent.ID, "", WaitSignal, wait)
	}
}

// show puts a state and its reason in Temporal's UI. With no reason, it puts back what was there.
func (b *brake) show(ctx workflow.Context, state, reason string) {
	labels := RepairInput{Searchable: b.searchable}
	switch {
	case reason != "":
		if !b.showing {
			b.details = workflow.GetCurrentDetails(ctx)
		}
		labels.label(ctx, outcomeKey.ValueSet(state))
		workflow.SetCurrentDetails(ctx, codeBlock(state+": "+reason))
	case b.showing:
		labels.label(ctx, outcomeKey.ValueUnset())
		workflow.SetCurrentDetails(ctx, b.details)
	}
	b.showing = reason != ""
}

// awaitRelease returns when the workflow is not paused, or is cancelled.
func (b *brake) awaitRelease(ctx workflow.Context) error {
	if !b.latest.Holds() {
		return nil
	}
	return workflow.Await(ctx, func() bool { return !b.latest.Holds() })
}

// windUp makes the brake heed only the workflow's own failures, and waits until no pause is being recorded.
func (b *brake) windUp(ctx workflow.Context) {
	b.deaf = true
	b.settle(ctx)
	b.show(ctx, "", "")
}

// settle returns the latest pause or resume, once that has been passed on and recorded.
func (b *brake) settle(ctx workflow.Context) runs.Pause {
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	_ = workflow.Await(ctx, func() bool { return !b.hasNews() }) // The context is never cancelled.
	return b.latest
}

// adopt makes a child that has just been started, with b.latest in its input, pause and resume with this workflow.
func (b *brake) adopt(ctx workflow.Context, id string, child workflow.ChildWorkflowFuture) {
	background, _ := workflow.NewDisconnectedContext(ctx)
	known := b.latest
	workflow.Go(background, func(ctx workflow.Context) {
		// A signal to a child that has yet to start would be lost.
		if child.GetChildWorkflowExecution().Get(ctx, nil) != nil {
			return
		}
		b.children = append(b.children, id)
		if b.latest.Supersedes(known) {
			signal(ctx, id, b.latest)
		}
		_ = child.Get(ctx, nil) // Its result is the caller's business.
		b.children = slices.DeleteFunc(b.children, func(other string) bool { return other == id })
	})
}

// describePause is the summary of the activity that records a pause or its end.
func describePause(pause runs.Pause) string {
	if pause.Holds() {
		return "Pause: " + pause.Reason
	}
	return "Go on after the pause"
}

// pauseOf returns the pause that an activity's failure calls for, if it calls for one.
// The worker gives such a failure a runs.Pause as its details.
func pauseOf(err error) (pause runs.Pause, pauses bool) {
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	if !ok || !failure.HasDetails() || failure.Details(&pause) != nil {
		return pause, false
	}
	pause.Outcome, pause.Reason = explain(err)
	return pause, true
}
