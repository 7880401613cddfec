package backlog

import (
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
	// Budget is the run's own.
	Budget Amount `json:"budget"`
	// Round is the most that one call of each trajectory takes. No run is started with less.
	Round Amount `json:"round"`
}

// Most is all that a run with a grant can spend. Tokens are checked between calls, so it may pass
// its budget of them by a round. Money is checked before each call.
func (a RunLimit) Most(g Grant) Amount { return g.Budget.Plus(Amount{Tokens: a.Round.Tokens}) }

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
)

// Grant is the budget of one run.
type Grant struct {
	Budget Amount `json:"budget"`
	// Short means that the night had less left than a run gets at its start.
	Short bool `json:"short,omitempty"`
}

// Grant returns the next run's budget, or the limit that leaves room for none. taken is all that
// has been spent, and the most that the runs under way can spend.
func (l Limits) Grant(a RunLimit, taken Amount) (Grant, Ending) {
	round := float64(a.Round.Tokens)
	tokens, fewTokens := l.portion(float64(l.Tokens), float64(taken.Tokens), float64(a.Budget.Tokens), round, round)
	cost, littleMoney := l.portion(l.Cost, taken.Cost, a.Budget.Cost, min(a.Round.Cost, l.Cost), 0)
	switch {
	case tokens < 0:
		return Grant{}, OutOfTokens
	case cost < 0:
		return Grant{}, OutOfMoney
	}
	return Grant{Budget: Amount{int(tokens), cost}, Short: fewTokens || littleMoney}, ""
}

// portion shares one limit among the runs that may go at once. It is negative if less than least is left.
func (l Limits) portion(limit, taken, own, least, overrun float64) (budget float64, short bool) {
	if limit == 0 {
		return own, false
	} else if own == 0 {
		own = math.Inf(1)
	}
	least, room := min(own, least), limit-taken-overrun
	if room < least || room <= 0 {
		return -1, true
	}
	full := min(own, max(least, limit/float64(l.Parallel)-overrun))
	// Sums of money are inexact, and the last of equal shares must not count as short.
	return min(full, room), room < full*0.999
}

// Check refuses limits under which no run could start.
func (l Limits) Check(a RunLimit) error {
	switch {
	case l.Crashes < 0 || l.Tokens < 0 || !(l.Cost >= 0) || math.IsInf(l.Cost, 0):
		return fault.Setup("a limit of the night is out of range; give a number above zero, or 0 for no limit")
	case l.Time <= 0:
		return fault.Setup("--night-time is %s; give a time above zero, such as 8h", l.Time)
	case l.Parallel < 1 || l.Parallel > maxParallel:
		return fault.Setup("--parallel is %d; give a number from 1 to %d", l.Parallel, maxParallel)
	case l.Cost > 0 && a.Round.Cost == 0:
		return fault.Setup("--night-cost cannot be kept without prices; add --price-input and --price-output")
	}
	if _, ending := l.Grant(a, Amount{}); ending != "" {
		return fault.Setup("--night-tokens is too small to be kept, since one call of each trajectory may take %d; "+
			"give at least %d, or lower --trajectories or --context-tokens", a.Round.Tokens, a.Round.Tokens+min(a.Round.Tokens, a.Budget.Tokens))
	}
	return nil
}
