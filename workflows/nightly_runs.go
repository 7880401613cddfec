package workflows

import (
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// After maxBroken crashes in a row have ended in a fault, the fault is not theirs, and the night stops.
const maxBroken = 10

// awaitGrant waits until another run may start, and returns its budget, or else the reason why none will.
func (n *nightly) awaitGrant(ctx workflow.Context) (grant backlog.Grant, ending backlog.Ending) {
	if n.Progress.Next == n.Progress.Due {
		return grant, backlog.Done
	}
	if n.Limits.Crashes > 0 && n.Progress.Runs == n.Limits.Crashes {
		return grant, backlog.OutOfCrashes
	}
	mayStart := func() bool { return n.mayDecide() && !brakeOf(ctx).latest.Holds() }
	_ = workflow.Await(ctx, mayStart) // A cancellation is looked for next.
	if ctx.Err() != nil {
		return grant, backlog.Cancelled
	}
	if n.Progress.Broken >= maxBroken {
		return grant, backlog.Broken
	}
	return n.nextGrant()
}

// mayDecide reports whether there is no more to be gained by waiting for the runs under way.
// Runs seldom spend all that is reserved for them, so a short budget is given only when none can give any back.
func (n *nightly) mayDecide() bool {
	if len(n.reserved) == 0 {
		return true
	}
	grant, ending := n.nextGrant()
	return len(n.reserved) < n.Limits.Parallel && ending == "" && !grant.Short
}

func (n *nightly) nextGrant() (backlog.Grant, backlog.Ending) {
	taken := n.Progress.Spent
	for _, amount := range n.reserved {
		taken = taken.Plus(amount)
	}
	return n.Limits.Grant(n.Appetite, taken)
}

// startCrash starts the next crash's run, and settles it in the background. No failure of either ends the night.
func (n *nightly) startCrash(ctx workflow.Context, grant backlog.Grant) {
	crash := activities.CrashInput{Night: n.Night, Place: n.Progress.Next, Grant: grant}
	about := fmt.Sprintf("crash %d of %d", crash.Place+1, n.Progress.Due)
	n.Progress.Next++
	started, err := call(n.Site.onHomeQueue(ctx, n.Limits.Time, "Fetch "+about), acts.StartCrash, crash)
	if started.Run == nil {
		n.countCrash(about, started, err)
		return
	}
	most := n.Appetite.Most(grant)
	n.reserved = append(n.reserved, most)
	n.Progress.Runs++
	run := n.Site.startRepair(ctx, *started.Run)
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		_ = run.Get(ctx, nil) // The ledger says how it ended.
		ctx = n.Site.onHomeQueue(ctx, backlog.WindUp, "Record the end of "+about)
		settled, err := call(ctx, acts.SettleCrash, crash)
		if err != nil {
			settled.Spent = most
		}
		n.countCrash(about, settled, err)
		at := slices.Index(n.reserved, most)
		n.reserved = slices.Delete(n.reserved, at, at+1)
	})
}

func (n *nightly) countCrash(about string, result activities.CrashResult, err error) {
	n.noteProblem(about, err)
	n.Progress.Spent = n.Progress.Spent.Plus(result.Spent)
	if result.Broke || err != nil {
		n.Progress.Broken++
	} else {
		n.Progress.Broken = 0
	}
}

// noteProblem keeps a failure for the digest.
func (n *nightly) noteProblem(about string, err error) {
	outcome, reason := explain(err)
	if err == nil || outcome == runs.OutcomeCancelled || len(n.Problems) >= maxBroken {
		return
	}
	problem := backlog.Problem{About: about, Detail: reason, Setup: outcome == runs.OutcomeBadSetup}
	n.Problems = append(n.Problems, problem)
}
