package worker

import (
	"context"
	"reflect"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/eval"
	"github.com/code-researcher/code-researcher/internal/fault"
)

// Change is what differs when a run or a night goes on. The key and the address are those of the process that
// does the work, unless the settings name a model profile.
type Change struct {
	// Settings, if set, edits the stored settings. It may change the model with its limits and prices, and
	// raise a run's budget.
	Settings func(*config.Settings) error
	// Repo, if set, is where a run's repository is now.
	Repo string
}

// apply returns the settings as they are after the change.
func (ch Change) apply(old config.Settings) (config.Settings, error) {
	if ch.Settings == nil {
		return old, nil
	}
	edited := old
	if err := ch.Settings(&edited); err != nil {
		return old, err
	}
	allowed := withModelOf(old, edited)
	allowed.MaxTokens = edited.MaxTokens
	allowed.MaxCost = edited.MaxCost
	allowed.MaxTime = edited.MaxTime
	if !reflect.DeepEqual(allowed, edited) {
		return old, fault.Setup("only the model and the budget can change once the work has begun; start it anew")
	}
	if old.Budget().AllowsMore(edited.Budget()) {
		return old, fault.Setup("a budget can only be raised; the run has --max-tokens %d, --max-cost %g and "+
			"--max-time %s", old.MaxTokens, old.MaxCost, old.MaxTime)
	}
	return edited, edited.Check()
}

// withModelOf returns settings with all that depends on the model taken from others.
func withModelOf(s, from config.Settings) config.Settings {
	s.Model = from.Model
	s.SynthesisModel = from.SynthesisModel
	s.ModelProfile = from.ModelProfile
	s.ModelTimeout = from.ModelTimeout
	s.ReasoningEffort = from.ReasoningEffort
	s.ServiceTier = from.ServiceTier
	s.MaxOutputTokens = from.MaxOutputTokens
	s.ContextTokens = from.ContextTokens
	s.Temperature = from.Temperature
	s.PriceInput = from.PriceInput
	s.PriceCached = from.PriceCached
	s.PriceCacheWrite = from.PriceCacheWrite
	s.PriceOutput = from.PriceOutput
	s.SynthesisPriceInput = from.SynthesisPriceInput
	s.SynthesisPriceCached = from.SynthesisPriceCached
	s.SynthesisPriceCacheWrite = from.SynthesisPriceCacheWrite
	s.SynthesisPriceOutput = from.SynthesisPriceOutput
	return s
}

// changedJob returns a run's job as it is after a change, and reports whether that differs from the stored one.
func (c *Client) changedJob(ctx context.Context, run Run, change Change) (_ activities.Job, changed bool, err error) {
	old, err := c.jobOf(ctx, run)
	if err != nil {
		return old, false, err
	}
	job := old
	if job.Settings, err = change.apply(old.Settings); err != nil {
		return old, false, err
	}
	if change.Repo != "" {
		if job.Case, err = c.state.Relocate(ctx, old.Case, change.Repo); err != nil {
			return old, false, err
		}
	}
	if job.Case.Repo != old.Case.Repo && run.Detached && run.Cluster != "" {
		if err := job.Case.Share(ctx, c.state.Blobs); err != nil {
			return old, false, err
		}
	}
	if reflect.DeepEqual(job, old) {
		return old, false, nil
	}
	if records, err := eval.Find(ctx, c.state.Blobs, run.Parent); err == nil && records.ID == run.Parent {
		return old, false, fault.Setup("the run %s belongs to the evaluation %s, whose figures must come from its own "+
			"settings; resume that, or start a run of your own", run.ID, run.Parent)
	}
	return job, true, nil
}
