package work

import (
	"cmp"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// SynthesisModel names the model that writes and reviews patches.
func SynthesisModel(s config.Settings) string { return cmp.Or(s.SynthesisModel, s.Model) }

// IsResearch reports whether a kind of call goes to the model that researches.
func IsResearch(kind runs.Kind) bool { return kind == runs.Analysis || kind == runs.Filter }

// Prices returns the prices of the model that a kind of call goes to.
func Prices(s config.Settings, kind runs.Kind) model.Prices {
	if IsResearch(kind) || s.SynthesisPriceInput == 0 || SynthesisModel(s) == s.Model {
		return model.Prices{Input: s.PriceInput, Cached: s.PriceCached, Output: s.PriceOutput}
	}
	return model.Prices{Input: s.SynthesisPriceInput, Cached: s.SynthesisPriceCached, Output: s.SynthesisPriceOutput}
}
