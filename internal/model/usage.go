package model

// Usage counts what model calls have used. Cached and CacheWrite are parts of Prompt, and Reasoning of Completion.
type Usage struct {
	Calls      int `json:"calls"`
	Prompt     int `json:"prompt_tokens"`
	Cached     int `json:"cached_tokens"`
	CacheWrite int `json:"cache_write_tokens,omitempty"`
	Completion int `json:"completion_tokens"`
	Reasoning  int `json:"reasoning_tokens"`
	// Cost is in the currency of the prices that were set, and zero without them.
	Cost float64 `json:"cost"`
}

// Tokens is the total that budgets count.
func (u Usage) Tokens() int { return u.Prompt + u.Completion }

// Plus returns the sum of two usages.
func (u Usage) Plus(v Usage) Usage {
	return Usage{
		Calls:      u.Calls + v.Calls,
		Prompt:     u.Prompt + v.Prompt,
		Cached:     u.Cached + v.Cached,
		CacheWrite: u.CacheWrite + v.CacheWrite,
		Completion: u.Completion + v.Completion,
		Reasoning:  u.Reasoning + v.Reasoning,
		Cost:       u.Cost + v.Cost,
	}
}

// ofOneCall makes a server's counts safe to price: none is below zero, and the prompt's parts fit in it.
func (u Usage) ofOneCall() Usage {
	u.Calls = 1
	u.Prompt = max(u.Prompt, 0)
	u.Cached = min(max(u.Cached, 0), u.Prompt)
	u.CacheWrite = min(max(u.CacheWrite, 0), u.Prompt-u.Cached)
	u.Completion = max(u.Completion, 0)
	return u
}
