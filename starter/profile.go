package starter

import (
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/model"
)

// modelOf returns the client for a run's settings, which a command such as resume has from the store and not from its flags.
func modelOf(run config.Settings) (*model.Client, error) {
	if run.ModelProfile == "" {
		return model.FromEnv()
	}
	settings, err := config.ModelProfiles()
	if err != nil {
		return nil, err
	}
	at, err := settings.Endpoint(run.ModelProfile)
	if err != nil {
		return nil, err
	}
	return model.New(at)
}
