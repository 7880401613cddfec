package workflows

import (
	"time"

	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
)

// longBuild is how long a build may run before a model that the endpoint does not list is tried with a call.
// After a shorter one, the first real call tells soon enough.
const longBuild = 10 * time.Second

// checkModels finds a wrong key, address or model before the build, where that costs nothing. If a doubt remains,
// it checks again beside a build that turns out to be long, until stop is called.
func checkModels(ctx workflow.Context, run RepairInput) (stop func(), err error) {
	stop = func() {}
	if !run.Builds || workflow.GetVersion(ctx, "check-models", workflow.DefaultVersion, 1) < 1 {
		return stop, nil
	}
	const summary = "Check the endpoint, the key and the model"
	confirmed, err := ask(ctx, run, summary, acts.CheckModels, activities.CheckInput{Task: run.Task})
	// That call costs a few tokens, which a run that may need no model must not spend.
	if err != nil || confirmed || run.History.MayNeedNoModel() {
		return stop, err
	}
	ctx, stop = workflow.WithCancel(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		if workflow.Sleep(ctx, longBuild) == nil {
			// A failure pauses the run. Where nothing pauses, the first real call meets it again.
			_, _ = ask(ctx, run, summary, acts.CheckModels, activities.CheckInput{Task: run.Task, Thorough: true})
		}
	})
	return stop, nil
}
