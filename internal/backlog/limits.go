package backlog

import (
	"cmp"
	"math"
	"time"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
)

// Amount is tokens and money. In a limit or a budget, zero sets none.
type Amount struct {
	Tokens int     `json:"tokens"`
	Cost   float64 `json:"cost"`
}

// AmountOf is what a usage counts for.
func AmountOf(u model.Usage) Amount { return Amount{u.Tokens(), u.Cost} }

// Plus returns the sum.
func (a Amount) Plus(b Amount) Amount { return Amount{a.Tokens + b.Tokens, a.Cost + b.Cost} }

// Times returns a multiple.
func (a Amount) Times(n int) Amount { return Amount{n * a.Tokens, float64(n) * a.Cost} }

// Limits bound one night. Zero crashes, tokens or money sets no limit.
type Limits struct {
	Crashes int `json:"crashes"`
	Amount
	Time time.Duration `json:"time_ns"`
	// Parallel is the most runs at once.
	Parallel int `json:"parallel"`
}

// WindUp is how long a night that is over waits for its runs to stop, and then for its digest.
const WindUp = 10 * time.Minute

// maxParallel stays well under the children that Temporal lets a workflow have pending.
const maxParallel = 500

// RunLimit is what one run may take.
type RunLimit struct {
	// Budget is what the run's own settings allow.
	Budget Amount `json:"budget"`
	// Round is the most that one call of each trajectory takes. No run is started with less.
	Round Amount `json:"round"`
}

// Most is all that a run with a grant can spend. Tokens are checked between calls, so it may pass
// its budget of them by a round. Money is checked before each call.
func (r RunLimit) Most(g Grant) Amount { return g.Budget.Plus(Amount{Tokens: r.Round.Tokens}) }

// Ending names why a night stopped.
type Ending string

// The endings of a night.
const (
	Done         Ending = "done"
	OutOfCrashes Ending = "crash-limit"
	OutOfTokens  Ending = "token-limit"
	OutOfMoney   Ending = "money-limit"
	OutOfTime    Ending = "time-limit"
	Cancelled    Ending = "cancelled"
	Broken       Ending = "failed"
	// Paused is in the digest of a night that has not ended.
	Paused Ending = "paused"
)

// Grant is the budget of one run.
type Grant struct {
	Budget Amount `json:"budget"`
	// Short means that the night had less left than a run gets at its start.
	Short bool `json:"short,omitempty"`
}

// Grant returns the next run's budget, or the limit that leaves room for none. taken is all that
// has been spent, and the most that the runs under way can spend.
func (l Limits) Grant(run RunLimit, taken Amount) (Grant, Ending) {
	tokens := allowance{
		limit:     float64(l.Tokens),
		taken:     float64(taken.Tokens),
		runBudget: float64(run.Budget.Tokens),
		least:     float64(run.Round.Tokens),
		overrun:   float64(run.Round.Tokens),
	}
	tokenBudget, fewTokens := tokens.share(l.Parallel)
	if tokenBudget < 0 {
		return Grant{}, OutOfTokens
	}
	money := allowance{limit: l.Cost, taken: taken.Cost, runBudget: run.Budget.Cost, least: min(run.Round.Cost, l.Cost)}
	moneyBudget, littleMoney := money.share(l.Parallel)
	if moneyBudget < 0 {
		return Grant{}, OutOfMoney
	}
	return Grant{Budget: Amount{int(tokenBudget), moneyBudget}, Short: fewTokens || littleMoney}, ""
}

// allowance is a night's tokens or its money.
type allowance struct {
	limit     float64 // the night's, or zero for none
	taken     float64 // spent, or held for the runs under way
	runBudget float64 // one run's own limit, or zero for none
	least     float64 // the smallest budget with which a run is started
	overrun   float64 // how far a run may pass its budget
}

// share returns the next run's budget, when the limit is divided among the runs that may go at once.
// The budget is negative if too little is left for a run, and short if it is less than a full share.
func (a allowance) share(parallel int) (budget float64, short bool) {
	if a.limit == 0 {
		return a.runBudget, false
	}
	most := cmp.Or(a.runBudget, math.Inf(1))
	least := min(most, a.least)
	left := a.limit - a.taken - a.overrun
	if left < least || left <= 0 {
		return -1, true
	}
	full := min(most, max(least, a.limit/float64(parallel)-a.overrun))
	// Sums of money are inexact, and the last of equal shares must not count as short.
	return min(full, left), left < full*0.999
}

// Check refuses limits under which no run could start.
func (l Limits) Check(run RunLimit) error {
	switch {
	case l.Crashes < 0 || l.Tokens < 0 || l.Cost < 0 || math.IsNaN(l.Cost) || math.IsInf(l.Cost, 0):
		return fault.Setup("a limit of the night is out of range; give a number above zero, or 0 for no limit")
	case l.Time <= 0:
		return fault.Setup("--night-time is %s; give a time above zero, such as 8h", l.Time)
	case l.Parallel < 1 || l.Parallel > maxParallel:
		return fault.Setup("--parallel is %d; give a number from 1 to %d", l.Parallel, maxParallel)
	case l.Cost > 0 && run.Round.Cost == 0:
		return fault.Setup("--night-cost cannot be kept without prices; add --price-input and --price-output")
	}
	if _, ending := l.Grant(run, Amount{}); ending != "" {
		least := run.Round.Tokens + min(run.Round.Tokens, run.Budget.Tokens)
		return fault.Setup("--night-tokens is too small to be kept, since one call of each trajectory may take %d; "+
			"give at least %d, or lower --trajectories or --context-tokens", run.Round.Tokens, least)
	}
	return nil
}
