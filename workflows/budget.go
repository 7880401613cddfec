package workflows

import (
	"time"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/record"
)

// analysisShare of a budget may go on research. The rest is kept for writing the patch.
const analysisShare = 0.7

// budget is one trajectory's. Time is what its activities took, so downtime costs nothing.
type budget struct {
	limits config.Settings
	used   record.Usage
	worked time.Duration
}

func (b *budget) spend(spent activities.Spent) {
	b.used, b.worked = b.used.Plus(spent.Usage), b.worked+spent.Took
}

// spentBeyond names the limit of which a share has been used, if there is one.
func (b *budget) spentBeyond(share float64) record.Ending {
	each := share / float64(b.limits.Trajectories)
	switch {
	case float64(b.used.Tokens()) >= each*float64(b.limits.MaxTokens):
		return record.OutOfTokens
	case b.limits.MaxCost > 0 && b.used.Cost >= each*b.limits.MaxCost:
		return record.OutOfMoney
	case float64(b.worked) >= share*float64(b.limits.MaxTime):
		return record.OutOfTime
	}
	return ""
}
