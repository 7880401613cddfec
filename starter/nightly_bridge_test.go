package starter

import (
	"context"
	_ "unsafe" // for go:linkname

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/worker"
)

// This file only lets TestANightWhosePlanCannotBeStoredLeavesNothingToTakeUp reach code that has moved to
// package worker. That package has the same test, so the one here can be deleted together with this file.

//nolint:revive // the receiver comes first
//go:linkname clientBeginNight github.com/code-researcher/code-researcher/worker.(*Client).beginNight
func clientBeginNight(*worker.Client, context.Context, activities.NightPlan) (activities.Night, error)

//nolint:revive // the receiver comes first
//go:linkname clientInterruptedNight github.com/code-researcher/code-researcher/worker.(*Client).interruptedNight
func clientInterruptedNight(*worker.Client, context.Context, activities.NightPlan) (activities.Night, error)

func (a *app) beginNight(ctx context.Context, plan activities.NightPlan) (activities.Night, error) {
	return clientBeginNight(a.newClient(worker.Options{}), ctx, plan)
}

func (a *app) interruptedNight(
	ctx context.Context, _ *worker.Connection, plan activities.NightPlan,
) (activities.Night, error) {
	return clientInterruptedNight(a.newClient(worker.Options{}), ctx, plan)
}
