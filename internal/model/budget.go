package model

import (
	"cmp"
	"math"
)

const (
	// tokenMargin is how many of a provider's tokens are allowed for each of ours. Most need fewer.
	tokenMargin = 1.5
	// replyReserve is kept for the reply however long the prompt: enough for a hypothesis and a function or two.
	replyReserve = 2048
	// usualOutput caps a reply that only money bounds. Providers count a larger cap against their rates, or refuse it.
	usualOutput = 32768
	million     = 1e6
)

// Prices are those of a million tokens. Cached is Input if it is zero.
type Prices struct{ Input, Cached, Output float64 }

// Cost prices a usage.
func (p Prices) Cost(u Usage) float64 {
	return (float64(u.Prompt-u.Cached)*p.Input + float64(u.Cached)*cmp.Or(p.Cached, p.Input) + float64(u.Completion)*p.Output) / million
}

// CallBudget sizes one call so that, at its dearest, it costs no more than there is.
type CallBudget struct {
	Prices
	// Money is infinite when there is no budget.
	Money float64
	// MaxOutput is the user's cap on a reply, or zero.
	MaxOutput int
}

// MostPrompt returns the longest prompt, as Size counts, that leaves enough for a reply.
func (p CallBudget) MostPrompt() int {
	reply := min(replyReserve, cmp.Or(p.MaxOutput, replyReserve))
	return buys(p.Money-p.Cost(Usage{Completion: reply}), p.promptPrice())
}

// Fit caps a request's reply, and reports whether there is money for the call at all.
func (p CallBudget) Fit(request Request) (_ Request, covered bool) {
	if request.MaxOutput = p.MaxOutput; math.IsInf(p.Money, 1) {
		return request, true
	}
	size := Size(request.Messages)
	request.MaxOutput = p.mostOutput(size)
	return request, size <= p.MostPrompt()
}

// mostOutput is never zero, which would lift the cap.
func (p CallBudget) mostOutput(prompt int) int {
	return max(1, min(cmp.Or(p.MaxOutput, usualOutput), buys(p.Money-float64(prompt)*p.promptPrice()/million, p.Output)))
}

// promptPrice counts on no cache.
func (p CallBudget) promptPrice() float64 { return tokenMargin * max(p.Input, p.Cached) }

func buys(money, price float64) int {
	if money <= 0 {
		return 0
	}
	return int(min(money*million/price, math.MaxInt32))
}
