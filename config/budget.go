package config

import "github.com/code-researcher/code-researcher/internal/runs"

// Budget returns what a run with these settings may use.
func (s Settings) Budget() runs.Budget {
	return runs.Budget{Tokens: s.MaxTokens, Cost: s.MaxCost, Time: s.MaxTime}
}
