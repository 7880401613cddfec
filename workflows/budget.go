package workflows

import (
	"cmp"
	"time"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// analysisShare of a budget may go on research. The rest is kept for writing the patch.
const analysisShare = 0.7

// budget is one trajectory's. Time is what its activities took, so downtime costs nothing.
type budget struct {
	limits config.Settings
	used   model.Usage
	worked time.Duration
	// declined is the last model call that there was no money for. That ends the research, or after it the trajectory.
	declined runs.Kind
}

func (b *budget) spend(spent activities.Spent) {
	b.used, b.worked = b.used.Plus(spent.Usage), b.worked+spent.Took
	b.declined = cmp.Or(spent.Declined, b.declined)
}

// spentBeyond names the limit of which a share has been used, if there is one.
func (b *budget) spentBeyond(share float64) runs.Ending {
	each := share / float64(b.limits.Trajectories)
	switch {
	case float64(b.used.Tokens()) >= each*float64(b.limits.MaxTokens):
		return runs.OutOfTokens
	case b.limits.MaxCost > 0 && b.used.Cost >= each*b.limits.MaxCost, b.declined == runs.Synthesis, b.declined != "" && share < 1:
		return runs.OutOfMoney
	case float64(b.worked) >= share*float64(b.limits.MaxTime):
		return runs.OutOfTime
	}
	return ""
}
