package workflows

import (
	"fmt"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// maxBroken crashes in a row that end in a fault stop the night: the fault is then not theirs.
const maxBroken = 10

// turn waits until another run may start, and returns its budget, or else the reason that none will.
func (n *nightly) turn(ctx workflow.Context) (grant backlog.Grant, ending backlog.Ending) {
	switch p := n.Progress; {
	case p.Next == p.Due:
		return grant, backlog.Done
	case p.Runs == n.Limits.Crashes && p.Runs > 0:
		return grant, backlog.OutOfCrashes
	}
	// Runs seldom spend all that is held for them, so a short budget is given only when none can give any back.
	_ = workflow.Await(ctx, func() bool {
		taken := n.Progress.Spent
		for _, held := range n.held {
			taken = taken.Plus(held)
		}
		grant, ending = n.Limits.Grant(n.Appetite, taken)
		return len(n.held) == 0 || len(n.held) < n.Limits.Parallel && ending == "" && !grant.Short
	})
	if ctx.Err() != nil {
		return grant, backlog.Cancelled
	} else if n.Progress.Broken >= maxBroken {
		return grant, backlog.Broken
	}
	return grant, ending
}

// takeUp starts the next crash's run, and settles it in the background. No failure of either ends the night.
func (n *nightly) takeUp(ctx workflow.Context, grant backlog.Grant) {
	crash := activities.CrashInput{Night: n.Night, Place: n.Progress.Next, Grant: grant}
	about := fmt.Sprintf("crash %d of %d", crash.Place+1, n.Progress.Due)
	n.Progress.Next++
	started, err := call(n.Site.atHome(ctx, n.Limits.Time, "Fetch "+about), do.StartCrash, crash)
	if started.Run == nil {
		n.count(about, started, err)
		return
	}
	most := n.Appetite.Most(grant)
	n.held, n.Progress.Runs = append(n.held, most), n.Progress.Runs+1
	run := n.Site.repair(ctx, *started.Run)
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		_ = run.Get(ctx, nil) // the ledger says how it ended
		settled, err := call(n.Site.atHome(ctx, backlog.WindUp, "Record the end of "+about), do.SettleCrash, crash)
		if err != nil {
			settled.Spent = most
		}
		n.count(about, settled, err)
		at := slices.Index(n.held, most)
		n.held = slices.Delete(n.held, at, at+1)
	})
}

func (n *nightly) count(about string, result activities.CrashResult, err error) {
	n.fail(about, err)
	if n.Progress.Spent = n.Progress.Spent.Plus(result.Spent); result.Broke || err != nil {
		n.Progress.Broken++
	} else {
		n.Progress.Broken = 0
	}
}

func (n *nightly) fail(about string, err error) {
	if outcome, reason := explain(err); err != nil && outcome != runs.OutcomeCancelled && len(n.Problems) < maxBroken {
		n.Problems = append(n.Problems, backlog.Problem{About: about, Detail: reason, Setup: outcome == runs.OutcomeBadSetup})
	}
}
