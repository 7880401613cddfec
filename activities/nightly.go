package activities

import (
	"context"

	"github.com/code-researcher/code-researcher/activities/internal/nightly"
	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

type (
	// NightPlan is all that a night is asked to do.
	NightPlan = nightly.Plan
	// Night says which night an activity works for.
	Night = nightly.Night
	// NightPreview is what a night would do now.
	NightPreview = nightly.Preview
	// CrashInput names a crash by its place in a night's queue.
	CrashInput = nightly.CrashInput
	// CrashResult is how far a crash has got.
	CrashResult = nightly.CrashResult
	// CloseInput is what the workflow knows at the end of a night.
	CloseInput = nightly.CloseInput
)

// SurveyNight reads the sources, and reports whether there are inputs to group.
func (a *Activities) SurveyNight(ctx context.Context, night Night) (bool, error) {
	runner, err := nightly.Open(ctx, a.env, night)
	if err != nil {
		return false, err
	}
	return runner.Survey(ctx)
}

// GroupInputs builds the template, and runs each input that has not been run before.
func (a *Activities) GroupInputs(ctx context.Context, night Night) (int, error) {
	runner, err := nightly.Open(ctx, a.env, night)
	if err != nil {
		return 0, err
	}
	return runner.GroupInputs(ctx)
}

// FollowPatches finds out, with no model, what has become of the backlog's crashes and patches at tonight's commit.
// It returns the number that it has looked at.
func (a *Activities) FollowPatches(ctx context.Context, night Night) (int, error) {
	runner, err := nightly.Open(ctx, a.env, night)
	if err != nil {
		return 0, err
	}
	return runner.FollowPatches(ctx)
}

// RankNight brings the backlog up to date, queues the crashes that are due, and returns their number.
func (a *Activities) RankNight(ctx context.Context, night Night) (int, error) {
	runner, err := nightly.Open(ctx, a.env, night)
	if err != nil {
		return 0, err
	}
	return runner.QueueDue(ctx)
}

// StartCrash claims a crash, fetches what it needs and records its run. A crash that gives no run is no error.
func (a *Activities) StartCrash(ctx context.Context, in CrashInput) (CrashResult, error) {
	runner, err := nightly.Open(ctx, a.env, in.Night)
	if err != nil {
		return CrashResult{}, err
	}
	return runner.StartCrash(ctx, in)
}

// SettleCrash enters the end of a crash's run in the backlog, and returns what it spent.
func (a *Activities) SettleCrash(ctx context.Context, in CrashInput) (CrashResult, error) {
	runner, err := nightly.Open(ctx, a.env, in.Night)
	if err != nil {
		return CrashResult{}, err
	}
	return runner.SettleCrash(ctx, in)
}

// CloseNight writes the digest, posts it to the webhook, and returns its summary.
func (a *Activities) CloseNight(ctx context.Context, in CloseInput) (string, error) {
	runner, err := nightly.Open(ctx, a.env, in.Night)
	if err != nil {
		return "", err
	}
	digest, err := runner.Close(ctx, in)
	return digest.Summary, err
}

// PreviewNight groups and ranks a plan's backlog and estimates its cost, with no model and no workflow.
func PreviewNight(ctx context.Context, dir state.Dir, blobs *store.Store, plan NightPlan) (NightPreview, error) {
	return PreviewNightWithProgress(ctx, config.State{Dir: dir, Blobs: blobs}, plan, func(string) {})
}

// PreviewNightWithProgress is PreviewNight that says, every few seconds, how far the grouping has got.
func PreviewNightWithProgress(
	ctx context.Context, opened config.State, plan NightPlan, onProgress func(line string),
) (NightPreview, error) {
	env := work.NewEnv(opened, nil)
	defer env.Release()
	return nightly.PreviewPlan(ctx, env, plan, onProgress)
}

// SyzbotJob fetches the bug at an address, and lays it over a template. With onto, the work is done
// at the tip of that branch of the template's repository. The job lacks its settings.
func SyzbotJob(
	ctx context.Context, dir state.Dir, blobs *store.Store, address string, t config.Template, onto string,
) (Job, error) {
	return nightly.SyzbotJob(ctx, config.State{Dir: dir, Blobs: blobs}, address, t, onto)
}
