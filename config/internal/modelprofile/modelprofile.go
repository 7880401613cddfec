// Package modelprofile lays the environment and a named profile of the settings file under a command's flags.
package modelprofile

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// Flag chooses a profile.
	Flag = "model-profile"
	// Usage is that flag's help.
	Usage = "a profile of the settings file, which gives the endpoint, the model and its prices"

	addressKey     = "base_url"
	keyVariableKey = "key_variable"
	apiNameKey     = "api"
)

// flagKeys are the keys that stand for flags: those whose right value depends on the model.
var flagKeys = []string{
	"model", "synthesis_model", "model_timeout", "reasoning_effort", "temperature", "synthesis_temperatures",
	"context_tokens", "max_output_tokens", "max_tokens", "max_cost", "price_input", "price_cached", "price_output",
	"synthesis_price_input", "synthesis_price_cached", "synthesis_price_output",
	"price_cache_write", "synthesis_price_cache_write", "service_tier",
}

// File is the settings file.
type File struct {
	Default  string             `yaml:"default"`
	Profiles map[string]Profile `yaml:"profiles"`
}

// Profile holds each value as it was typed, and so as a flag would take it. Most are lists of one.
type Profile map[string][]string

func (p Profile) get(key string) string { return strings.Join(p[key], ",") }

// endpoint pairs the address with its own key, so that a maker's key goes to no server that it was not meant for.
func (p Profile) endpoint() (endpoint model.Endpoint, isSet bool) {
	endpoint = model.Endpoint{
		Address:     p.get(addressKey),
		KeyVariable: cmp.Or(p.get(keyVariableKey), model.NoKey),
		API:         p.get(apiNameKey),
	}
	return endpoint, endpoint.Address != "" || endpoint.KeyVariable != model.NoKey
}

// Settings is a settings file and where it was looked for.
type Settings struct {
	File
	Path string
}

// Check refuses a key that no profile can have, and an API without a server.
func (s Settings) Check() error {
	known := append([]string{addressKey, keyVariableKey, apiNameKey}, flagKeys...)
	for _, name := range slices.Sorted(maps.Keys(s.Profiles)) {
		if endpoint, isSet := s.Profiles[name].endpoint(); endpoint.API != "" && !isSet {
			return fault.Setup("%s: the profile %q has an %s and no server; add its %s or %s",
				s.Path, name, apiNameKey, addressKey, keyVariableKey)
		}
		for _, key := range slices.Sorted(maps.Keys(s.Profiles[name])) {
			if key == "key" || key == "api_key" {
				return fault.Setup("%s: the profile %q holds a key; "+
					"keep that in a variable, and name the variable with %s", s.Path, name, keyVariableKey)
			}
			if !slices.Contains(known, key) {
				return fault.Setup("%s: unknown key %q in the profile %q; %s",
					s.Path, key, name, text.Suggest(key, known))
			}
		}
	}
	return nil
}

func (s Settings) find(name string) (Profile, error) {
	profile, ok := s.Profiles[name]
	if !ok {
		names := slices.Sorted(maps.Keys(s.Profiles))
		return nil, fault.Setup("there is no model profile %q in %s; %s", name, s.Path, text.Suggest(name, names))
	}
	return profile, nil
}

// Endpoint returns the endpoint of the profile that a run was started with, perhaps on another machine.
func (s Settings) Endpoint(name string) (model.Endpoint, error) {
	endpoint, isSet := s.Profiles[name].endpoint()
	if !isSet {
		return endpoint, fault.Setup("the run asks the model of the profile %q, "+
			"which has no %s or %s in %s where the work is done; add it there",
			name, addressKey, keyVariableKey, s.Path)
	}
	return endpoint, nil
}

// Apply gives each flag that was not typed its value from the environment, or else from the chosen profile.
//
// If the profile's endpoint is the one to ask, it is put in the environment for model.FromEnv, and
// Flag is left naming the profile. Otherwise Flag is left empty.
func (s Settings) Apply(flags *pflag.FlagSet) error {
	profileFlag := flags.Lookup(Flag)
	name := cmp.Or(profileFlag.Value.String(), os.Getenv(variableName(Flag)), s.Default)
	var profile Profile
	if name != "" {
		var err error
		if profile, err = s.find(name); err != nil {
			return err
		}
	}
	if err := chooseEndpoint(flags, name, profile); err != nil {
		return err
	}
	for _, key := range flagKeys {
		if err := s.fillFlag(flags, key, name, profile); err != nil {
			return err
		}
	}
	return nil
}

func chooseEndpoint(flags *pflag.FlagSet, name string, profile Profile) error {
	profileFlag := flags.Lookup(Flag)
	endpoint, isSet := profile.endpoint()
	// An address in the environment beats the profile's, unless the profile was chosen by its flag.
	envAddress := model.BaseURL(os.Getenv(model.AddressVariable))
	envWins := envAddress != "" && envAddress != model.BaseURL(endpoint.Address) && !profileFlag.Changed
	if !isSet || envWins {
		return profileFlag.Value.Set("")
	}
	if err := profileFlag.Value.Set(name); err != nil {
		return err
	}
	if err := model.SetEnv(endpoint); err != nil {
		return err
	}
	// The flag's default was chosen for the endpoint that the environment had before.
	if modelFlag := flags.Lookup("model"); modelFlag != nil && !modelFlag.Changed && modelFlag.DefValue != "" {
		return modelFlag.Value.Set(model.DefaultName())
	}
	return nil
}

// fillFlag sets the flag that a key stands for, if the command has that flag and it was not typed.
func (s Settings) fillFlag(flags *pflag.FlagSet, key, profileName string, profile Profile) error {
	flag := flags.Lookup(strings.ReplaceAll(key, "_", "-"))
	if flag == nil || flag.Changed {
		return nil
	}
	source := variableName(key)
	value := strings.TrimSpace(os.Getenv(source))
	if value == "" {
		source = s.Path + ": " + key + " of the profile " + profileName
		value = profile.get(key)
	}
	if value == "" {
		return nil
	}
	if err := flag.Value.Set(value); err != nil {
		return fault.Setup("%s is %q; give %s", source, value, expectedForm(flag))
	}
	return nil
}

// variableName returns the environment variable for a key or a flag.
func variableName(key string) string {
	return "CODE_RESEARCHER_" + strings.ToUpper(strings.ReplaceAll(key, "-", "_"))
}

func expectedForm(flag *pflag.Flag) string {
	switch flag.Value.Type() {
	case "duration":
		return "a time with its unit, such as 90s or 20m"
	case "int":
		return "a whole number, such as 8000"
	}
	return "a plain number, such as 0.5"
}
