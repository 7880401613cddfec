package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/adrg/xdg"
	"github.com/spf13/pflag"

	"github.com/code-researcher/code-researcher/config/internal/modelprofile"
)

const settingsVariable = "CODE_RESEARCHER_SETTINGS"

// ModelProfiles reads the settings file. It need not exist, unless CODE_RESEARCHER_SETTINGS names it.
func ModelProfiles() (modelprofile.Settings, error) {
	namedPath := expandHome(os.Getenv(settingsVariable))
	defaultPath := filepath.Join(xdg.ConfigHome, "code-researcher", "settings.yaml")
	settings := modelprofile.Settings{Path: cmp.Or(namedPath, defaultPath)}
	if namedPath == "" {
		_, err := os.Stat(defaultPath)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			return settings, nil // a service's home may be missing, or another user's
		}
	}
	if err := readYAML(settings.Path, &settings.File); err != nil {
		return settings, err
	}
	return settings, settings.Check()
}

// AddModelProfileFlag gives --model-profile to a command that asks a model but takes none of a run's settings.
func AddModelProfileFlag(flags *pflag.FlagSet) {
	flags.String(modelprofile.Flag, "", modelprofile.Usage)
}

// ApplyModelProfile fills in the flags that were not typed, from the environment and the settings file.
// The file is left unread for a command that has no --model-profile.
func ApplyModelProfile(flags *pflag.FlagSet) error {
	if flags.Lookup(modelprofile.Flag) == nil {
		return nil
	}
	settings, err := ModelProfiles()
	if err != nil {
		return err
	}
	return settings.Apply(flags)
}
