package config

import "github.com/code-researcher/code-researcher/internal/model"

// Cost prices a usage of the model that researches.
func (s Settings) Cost(u model.Usage) float64 { return s.ResearchPrices().Cost(u) }

// ResearchPrices returns the prices of --model.
func (s Settings) ResearchPrices() model.Prices {
	return model.Prices{
		Input:      s.PriceInput,
		Cached:     s.PriceCached,
		CacheWrite: s.PriceCacheWrite,
		Output:     s.PriceOutput,
	}
}

// SynthesisPrices returns the prices of the model that writes and reviews patches.
// They are those of --model, unless that is another model which was given prices of its own.
func (s Settings) SynthesisPrices() model.Prices {
	if s.SynthesisModel == "" || s.SynthesisModel == s.Model || s.SynthesisPriceInput == 0 {
		return s.ResearchPrices()
	}
	return model.Prices{
		Input:      s.SynthesisPriceInput,
		Cached:     s.SynthesisPriceCached,
		CacheWrite: s.SynthesisPriceCacheWrite,
		Output:     s.SynthesisPriceOutput,
	}
}
