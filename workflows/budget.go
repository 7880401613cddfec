package workflows

import (
	"cmp"
	"time"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// researchShare of a budget may go on research. The rest is kept for writing the patch.
const researchShare = 0.7

// budget is one trajectory's. It counts the time that activities took, so downtime costs nothing.
type budget struct {
	limits runs.Budget
	// shares counts the trajectories that share the tokens and the money.
	shares int
	used   model.Usage
	worked time.Duration
	// declined is the kind of the last model call that there was no money for.
	declined runs.Kind
}

func (b *budget) spend(spent activities.Spent) {
	b.used = b.used.Plus(spent.Usage)
	b.worked += spent.Took
	b.limits = cmp.Or(spent.Budget, b.limits)
	if spent.Declined != "" {
		b.declined = spent.Declined
	}
}

// allowsResearch reports whether another call of analysis or filtering may be made.
func (b *budget) allowsResearch() bool {
	return b.declined == "" && b.limitReached(researchShare) == ""
}

// exhausted names the limit that ends the trajectory, if one has been reached.
func (b *budget) exhausted() runs.Ending { return b.limitReached(1) }

// limitReached names the limit of which a share has been used, if there is one.
// The trajectories share the tokens and the money, but each has all of the time.
func (b *budget) limitReached(share float64) runs.Ending {
	own := share / float64(b.shares)
	switch {
	case float64(b.used.Tokens()) >= own*float64(b.limits.Tokens):
		return runs.OutOfTokens
	case b.limits.Cost > 0 && b.used.Cost >= own*b.limits.Cost, b.declined == runs.Synthesis:
		return runs.OutOfMoney
	case float64(b.worked) >= share*float64(b.limits.Time):
		return runs.OutOfTime
	}
	return ""
}
