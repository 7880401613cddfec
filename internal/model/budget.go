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
	// defaultMaxOutput caps a reply that only money bounds, or whose API demands a cap.
	// Providers count a larger cap against their rates, or refuse it.
	defaultMaxOutput = 32768
	// cacheWriteFactor times the price of input is what OpenAI and Anthropic charge for a write to the cache.
	cacheWriteFactor = 1.25
	million          = 1e6
)

// Prices are those of a million tokens. If it is zero, Cached is Input, and CacheWrite is a quarter more.
type Prices struct{ Input, Cached, CacheWrite, Output float64 }

func (p Prices) cacheWrite() float64 { return cmp.Or(p.CacheWrite, cacheWriteFactor*p.Input) }

// Cost prices a usage.
func (p Prices) Cost(u Usage) float64 {
	uncached := float64(u.Prompt-u.Cached-u.CacheWrite) * p.Input
	cached := float64(u.Cached) * cmp.Or(p.Cached, p.Input)
	written := float64(u.CacheWrite) * p.cacheWrite()
	output := float64(u.Completion) * p.Output
	return (uncached + cached + written + output) / million
}

// CallBudget sizes one call so that it costs at most Money, even in the worst case.
type CallBudget struct {
	Prices
	// Money is infinite when there is no budget.
	Money float64
	// MaxOutput is the user's cap on a reply, or zero.
	MaxOutput int
}

// MaxPrompt returns the longest prompt, as Size counts, that leaves enough for a reply.
func (b CallBudget) MaxPrompt() int {
	replyTokens := min(replyReserve, cmp.Or(b.MaxOutput, replyReserve))
	replyCost := b.Cost(Usage{Completion: replyTokens})
	return affordableTokens(b.Money-replyCost, b.promptPrice())
}

// Fit caps a request's reply, and reports whether there is money for the call at all.
func (b CallBudget) Fit(request Request) (_ Request, affordable bool) {
	if math.IsInf(b.Money, 1) {
		request.MaxOutput = b.MaxOutput
		return request, true
	}
	promptTokens := Size(request.Messages)
	request.MaxOutput = b.outputLimit(promptTokens)
	return request, promptTokens <= b.MaxPrompt()
}

// outputLimit is never zero, which would mean no limit.
func (b CallBudget) outputLimit(promptTokens int) int {
	promptCost := float64(promptTokens) * b.promptPrice() / million
	limit := min(cmp.Or(b.MaxOutput, defaultMaxOutput), affordableTokens(b.Money-promptCost, b.Output))
	return max(1, limit)
}

// promptPrice is the most that a million tokens of ours can cost. Mostly that is when all are written to a cache.
func (b CallBudget) promptPrice() float64 {
	return tokenMargin * max(b.Input, b.Cached, b.cacheWrite())
}

func affordableTokens(money, price float64) int {
	if money <= 0 {
		return 0
	}
	return int(min(money*million/price, math.MaxInt32))
}
