package starter

import (
	"slices"

	"github.com/spf13/pflag"

	"github.com/code-researcher/code-researcher/config"
)

const profileFlag = "model-profile"

// changeFlags name the settings that `resume` can change.
var changeFlags = []string{
	profileFlag, "model", "synthesis-model", "model-timeout", "reasoning-effort", "max-output-tokens",
	"context-tokens", "temperature", "service-tier", "max-tokens", "max-time", "max-cost",
	"price-input", "price-cached", "price-cache-write", "price-output",
	"synthesis-price-input", "synthesis-price-cached", "synthesis-price-cache-write", "synthesis-price-output",
}

// addChangeFlags adds those flags of `fix`, without their defaults.
func addChangeFlags(flags *pflag.FlagSet) {
	all := flagsOf(new(config.Settings))
	for _, name := range changeFlags {
		flag := all.Lookup(name)
		flag.DefValue = "0" // help shows no default that is zero
		if flag.Value.Type() == "string" {
			flag.DefValue = ""
		}
		flags.AddFlag(flag)
	}
}

// flagsOf returns flags that set the fields of settings, which keep their values until then.
func flagsOf(settings *config.Settings) *pflag.FlagSet {
	kept := *settings
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	settings.AddFlags(flags)
	*settings = kept
	return flags
}

// settingsChange returns the edit that the typed flags make to stored settings, or nil if none was typed.
func settingsChange(typed *pflag.FlagSet) func(*config.Settings) error {
	if !slices.ContainsFunc(changeFlags, typed.Changed) {
		return nil
	}
	return func(settings *config.Settings) error {
		all := flagsOf(settings)
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		for _, name := range changeFlags {
			flags.AddFlag(all.Lookup(name))
			if !typed.Changed(name) {
				continue
			}
			if err := flags.Set(name, typed.Lookup(name).Value.String()); err != nil {
				return err
			}
		}
		if !typed.Changed(profileFlag) || settings.ModelProfile == "" {
			return nil
		}
		return config.ApplyModelProfile(flags)
	}
}
