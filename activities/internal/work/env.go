// Package work holds what the agent, the nights and the evaluation share: a job, the run that does it,
// and the resources of the worker process.
package work

import (
	"context"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/validator"
)

// Env is what one worker process brings to the work. Its copies share their trees and searchers.
type Env struct {
	config.State
	Trees     *buildtree.Pool
	searchers *searchers
	// client is nil in a process that has no key.
	client *model.Client
}

// NewEnv returns an Env with the usual limit on builds.
func NewEnv(opened config.State, client *model.Client) Env {
	return Env{
		State:     opened,
		Trees:     buildtree.NewPool(opened.Dir, buildtree.DefaultBuilds()),
		searchers: &searchers{},
		client:    client,
	}
}

// Release closes the searchers. The state is the caller's to close.
func (e Env) Release() { e.searchers.close() }

// Validator returns a case's validator, which shares the worker's trees.
func (e Env) Validator(ctx context.Context, c config.Pinned, settings config.Checking) (*validator.Validator, error) {
	v, err := validator.New(ctx, e.Dir, e.Blobs, c, settings)
	if err != nil {
		return nil, err
	}
	v.UsePool(e.Trees)
	return v, nil
}

// HasModel reports whether this process can ask a model.
func (e Env) HasModel() bool { return e.client != nil }

// Model returns the model of the settings' profile, as this worker's own settings file has it, or else the
// worker's own model. A run names no address and no variable, so it cannot send a worker's key anywhere.
func (e Env) Model(settings config.Settings) (*model.Client, error) {
	if !e.HasModel() {
		return nil, fault.Pause(fault.Setup("the worker has no key for a model; " +
			"start it with OPENAI_API_KEY, ANTHROPIC_API_KEY or OPENAI_BASE_URL set, or with --model-profile"))
	}
	if settings.ModelProfile == "" {
		return e.client, nil
	}
	client, err := e.client.Named(settings.ModelProfile, func() (model.Endpoint, error) {
		file, err := config.ModelProfiles()
		if err != nil {
			return model.Endpoint{}, err
		}
		return file.Endpoint(settings.ModelProfile)
	})
	return client, fault.Pause(err)
}

// Exchange stores a request and sends it, within the settings' time limit. The caller prices the reply.
// No failure of the model ends a run, since another key, endpoint or model may cure it.
func (e Env) Exchange(
	ctx context.Context, to model.Model, settings config.Settings, request model.Request,
) (exchange runs.Exchange, err error) {
	request.ReasoningEffort = settings.ReasoningEffort
	request.ServiceTier = settings.ServiceTier
	if exchange.Request, err = store.Save(ctx, e.Blobs, request); err != nil {
		return exchange, err
	}
	ctx, cancel := context.WithTimeout(ctx, settings.ModelTimeout)
	defer cancel()
	exchange.Reply, err = to.Complete(ctx, request)
	return exchange, fault.Pause(err)
}
