package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// maxOffers is how often a patch is offered to the fleet. Temporal hands each offer to any host that is polling.
const maxOffers = 8

// leaveBusyHost moves the work to an idle host if a patch would have to wait on its own. A host that lacks the
// unpatched build is taken only when many patches are waiting, since that build may take hours.
func (b *builder) leaveBusyHost(ctx workflow.Context, baseline *runs.Baseline) error {
	if b.host == "" || workflow.GetVersion(ctx, "leave-busy-host", workflow.DefaultVersion, 1) < 1 {
		return nil
	}
	load, err := onHost(ctx, b, nextLane, "Is "+b.host+" busy?", acts.AnnouncePatch, b.run.Task)
	if err != nil || !load.Full {
		return err
	}
	idle := b.findIdleHost(ctx, activities.OfferInput{Task: b.run.Task, Busy: b.host, MayBuild: load.Overloaded})
	if idle == "" {
		return nil
	}
	trial := builder{run: b.run, host: idle}
	err = trial.buildOnHost(ctx)
	if err == nil {
		err = trial.reproduceAgain(ctx, baseline)
	}
	// If the other host cannot build the commit or show the crash, the patch waits where it is.
	if err == nil {
		b.host = idle
	}
	return ctx.Err()
}

// findIdleHost gives up at the first failure, since the patch can always wait where it is.
func (b *builder) findIdleHost(ctx workflow.Context, offer activities.OfferInput) string {
	ctx = withOptions(ctx, nextLane.queue(b.run.BuildQueue, ""), hostSilence, "Offer the patch to an idle host")
	ctx = workflow.WithScheduleToCloseTimeout(ctx, hostSilence)
	for range maxOffers {
		if host, err := call(ctx, acts.OfferPatch, offer); err != nil || host != "" {
			return host
		}
	}
	return ""
}
