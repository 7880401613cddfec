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
	return Usage{u.Calls + v.Calls, u.Prompt + v.Prompt, u.Cached + v.Cached, u.Completion + v.Completion, u.Reasoning + v.Reasoning, u.Cost + v.Cost}
}
