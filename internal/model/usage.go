package model

// Usage counts what model calls have used. Cached is a part of Prompt, and Reasoning of Completion.
type Usage struct {
	Calls      int `json:"calls"`
	Prompt     int `json:"prompt_tokens"`
	Cached     int `json:"cached_tokens"`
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
		Completion: u.Completion + v.Completion,
		Reasoning:  u.Reasoning + v.Reasoning,
		Cost:       u.Cost + v.Cost,
	}
}
