package worker

import (
	"context"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/tools"
)

// preflight checks that this process can work on a run. It returns the model's client, if the run needs one.
func (c *Client) preflight(ctx context.Context, run Run, job activities.Job) (llm *model.Client, err error) {
	if run.Detached {
		return nil, nil
	}
	if !job.Replay {
		llm, err = c.openModel(job.Settings.ModelProfile)
		if err != nil {
			return nil, err
		}
	}
	if err := tools.Check(ctx); err != nil {
		return nil, err
	}
	if !job.Case.Builds() {
		return llm, nil
	}
	return llm, checkSandbox(ctx, job.Settings.Checking)
}

// openModel returns the model of a profile, or the client's own if profile is empty. A run keeps the name of its
// profile, so it asks the same endpoint wherever it is resumed.
func (c *Client) openModel(profile string) (*model.Client, error) {
	if profile == "" {
		if c.options.Model == (Endpoint{}) {
			return model.FromEnv()
		}
		return model.New(c.options.Model)
	}
	profiles, err := config.ModelProfiles()
	if err != nil {
		return nil, err
	}
	endpoint, err := profiles.Endpoint(profile)
	if err != nil {
		return nil, err
	}
	return model.New(endpoint)
}

func checkSandbox(ctx context.Context, settings config.Checking) error {
	if settings.NoSandbox {
		return nil
	}
	return sandbox.Check(ctx)
}

// checkCluster refuses to go on with a run or an evaluation on another Temporal server than its own.
func checkCluster(kind, id, cluster string) error {
	if cluster != Cluster() {
		return fault.Setup("the %s %s was started with TEMPORAL_ADDRESS=%q; set it so again", kind, id, cluster)
	}
	return nil
}
