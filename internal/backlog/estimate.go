package backlog

import (
	"cmp"
	"slices"

	"github.com/code-researcher/code-researcher/internal/model"
)

// Estimate is what the crashes that are due are likely to cost.
type Estimate struct {
	Each Amount `json:"each"`
	// Low and High are the range for one crash.
	Low  Amount `json:"low,omitzero"`
	High Amount `json:"high,omitzero"`
	// Basis counts the earlier runs that Each is the mean of. With none, it follows from measured runs.
	Basis int `json:"basis"`
	// Crashes is how many fit into one night, and Tonight their cost.
	Crashes int    `json:"crashes"`
	Tonight Amount `json:"tonight"`
	Backlog Amount `json:"backlog"`
}

// Estimate goes by the backlog's finished runs, and by guess if it has none.
// price gives the cost of a usage, and is called only if none of those has a Cost of its own.
func (l Limits) Estimate(
	run RunLimit, due int, entries map[string]Entry, guess model.Usage, price func(model.Usage) float64,
) Estimate {
	usages := finishedRuns(entries)
	e := Estimate{Basis: len(usages)}
	if len(usages) == 0 {
		usages = []model.Usage{guess}
	}
	e.Each = meanAmount(usages, price)
	e.Backlog = e.Each.Times(due)
	for e.Crashes < min(due, cmp.Or(l.Crashes, due)) {
		grant, ending := l.Grant(run, e.Tonight)
		if ending != "" {
			break
		}
		e.Crashes++
		e.Tonight = e.Tonight.Plus(e.Each.within(grant.Budget))
	}
	return e
}

// Spread returns the least and the most that the backlog's finished runs took. A few runs say little about a range,
// so until there are more, it also covers the guesses.
func Spread(entries map[string]Entry, low, high model.Usage, price func(model.Usage) float64) (least, most Amount) {
	const enoughRuns = 5
	usages := finishedRuns(entries)
	if len(usages) < enoughRuns {
		usages = append(usages, low, high)
	}
	slices.SortFunc(usages, func(a, b model.Usage) int { return a.Tokens() - b.Tokens() })
	return meanAmount(usages[:1], price), meanAmount(usages[len(usages)-1:], price)
}

// finishedRuns returns the usage of each run that called a model and was not cut short.
func finishedRuns(entries map[string]Entry) []model.Usage {
	var usages []model.Usage
	for _, entry := range entries {
		for _, try := range entry.Tries {
			if try.Usage.Calls > 0 && !try.inconclusive() {
				usages = append(usages, try.Usage)
			}
		}
	}
	return usages
}

// meanAmount prefers recorded costs to price, since a usage does not say which of its tokens went to the synthesis
// model. Runs from before prices were given have no cost, and are charged what the others paid for a token.
func meanAmount(usages []model.Usage, price func(model.Usage) float64) Amount {
	var all, priced model.Usage
	for _, usage := range usages {
		all = all.Plus(usage)
		if usage.Cost > 0 {
			priced = priced.Plus(usage)
		}
	}
	var cost float64
	if priced.Tokens() > 0 {
		cost = priced.Cost * (float64(all.Tokens()) / float64(priced.Tokens()))
	} else {
		cost = price(all)
	}
	return Amount{Tokens: all.Tokens() / len(usages), Cost: cost / float64(len(usages))}
}

// within scales an amount down to a budget.
func (a Amount) within(budget Amount) Amount {
	share := 1.0
	if budget.Tokens > 0 && a.Tokens > budget.Tokens {
		share = float64(budget.Tokens) / float64(a.Tokens)
	}
	if budget.Cost > 0 && a.Cost > budget.Cost {
		share = min(share, budget.Cost/a.Cost)
	}
	return Amount{int(share * float64(a.Tokens)), share * a.Cost}
}
