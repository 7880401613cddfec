package config

import (
	"math"
	"slices"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// minContext leaves room for a report, a definition and a reply.
	minContext      = 4000
	maxTrajectories = 100
)

// efforts are the values of --reasoning-effort that some provider takes. Each model knows only some.
var efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// tiers are the values of --service-tier that OpenAI or Anthropic takes.
var tiers = []string{"auto", "default", "flex", "priority", "scale", "standard_only"}

// Check refuses settings that cannot work.
func (c Checking) Check() error {
	if c.Profile != fullProfile && !c.Paper() {
		return fault.Setup("there is no profile %q; choose %s or %s", c.Profile, fullProfile, paperProfile)
	}
	return checkMinimums(
		minimum{"runs", c.Runs, 1},
		minimum{"max-memory", c.MemoryMiB, 1},
		minimum{"max-build-memory", c.BuildMemoryMiB, 0},
		minimum{"build-timeout", int(c.BuildTimeout), 1},
		minimum{"confidence-time", int(c.ConfidenceTime), 0},
		minimum{"fuzz-time", int(c.FuzzTime), 0},
	)
}

// Check refuses settings that cannot work.
func (s Settings) Check() error {
	if err := s.Checking.Check(); err != nil {
		return err
	}
	switch {
	case s.Model == "":
		return fault.Setup("--model is empty; name a model")
	case s.Trajectories > maxTrajectories:
		return fault.Setup("--trajectories is %d; give at most %d", s.Trajectories, maxTrajectories)
	}
	if err := s.checkPrices(); err != nil {
		return err
	}
	switch {
	case s.ReasoningEffort != "" && !slices.Contains(efforts, s.ReasoningEffort):
		return fault.Setup("there is no --reasoning-effort %q; %s",
			s.ReasoningEffort, text.Suggest(s.ReasoningEffort, efforts))
	case s.ServiceTier != "" && !slices.Contains(tiers, s.ServiceTier):
		return fault.Setup("there is no --service-tier %q; %s", s.ServiceTier, text.Suggest(s.ServiceTier, tiers))
	case len(s.SynthesisTemperatures) == 0:
		return fault.Setup("--synthesis-temperatures is empty; give one for each try, such as 0,0.3,0.6")
	case isBadTemperature(s.Temperature), slices.ContainsFunc(s.SynthesisTemperatures, isBadTemperature):
		return fault.Setup("a temperature is out of range; give values from 0 to 2")
	}
	return checkMinimums(
		minimum{"trajectories", s.Trajectories, 1},
		minimum{"max-calls", s.MaxCalls, 0},
		minimum{"context-tokens", s.ContextTokens, minContext},
		minimum{"results", s.Results, 1},
		minimum{"result-bytes", s.ResultBytes, 0},
		minimum{"context-lines", s.ContextLines, 1},
		minimum{"commit-lines", s.CommitLines, 1},
		minimum{"minimise-time", int(s.MinimiseTime), 0},
		minimum{"bisect-time", int(s.BisectTime), 0},
		minimum{"retries", s.Retries, 0},
		minimum{"retry-calls", s.RetryCalls, 0},
		minimum{"challenge-calls", s.ChallengeCalls, 0},
		minimum{"max-tokens", s.MaxTokens, s.Trajectories},
		minimum{"max-time", int(s.MaxTime), 1},
		minimum{"model-timeout", int(s.ModelTimeout), 1},
		minimum{"max-output-tokens", s.MaxOutputTokens, 0},
	)
}

func (s Settings) checkPrices() error {
	lowest := min(s.MaxCost, s.PriceInput, s.PriceCached, s.PriceCacheWrite, s.PriceOutput,
		s.SynthesisPriceInput, s.SynthesisPriceCached, s.SynthesisPriceCacheWrite, s.SynthesisPriceOutput)
	hasInput := s.SynthesisPriceInput > 0
	hasCached := s.SynthesisPriceCached > 0 || s.SynthesisPriceCacheWrite > 0
	hasOutput := s.SynthesisPriceOutput > 0
	switch {
	case lowest < 0 || math.IsNaN(lowest):
		return fault.Setup("a price or --max-cost is below zero; give zero or more")
	case s.MaxCost > 0 && s.PriceInput+s.PriceOutput == 0:
		return fault.Setup("--max-cost cannot be kept without prices; add --price-input and --price-output")
	case hasInput != hasOutput, hasCached && !hasInput:
		return fault.Setup("the synthesis model has only some of its prices; " +
			"give both --synthesis-price-input and --synthesis-price-output")
	}
	return nil
}

func isBadTemperature(t float32) bool { return t < 0 || t > 2 || math.IsNaN(float64(t)) }

// minimum is the least value that a flag may have.
type minimum struct {
	flag         string
	value, least int
}

func checkMinimums(minimums ...minimum) error {
	for _, m := range minimums {
		if m.value < m.least {
			return fault.Setup("--%s is too small; give at least %d", m.flag, m.least)
		}
	}
	return nil
}
