package work

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/model"
)

// checkTimeout keeps a slow endpoint from holding up a build.
const checkTimeout = 20 * time.Second

// CheckModels tries the endpoint, the key and the names of a run's models, and reports whether all are known to
// work. It fails only for what a person must cure: an outage is left to the first real call.
// A thorough check may make a call of a few tokens, and also fails for an address that is likely to be wrong.
func (r *Run) CheckModels(ctx context.Context, thorough bool) (confirmed bool, err error) {
	if r.Replay {
		return true, nil
	}
	client, err := r.Model(r.Settings)
	if err != nil {
		return false, err
	}
	checking, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	names := []string{r.Settings.Model, cmp.Or(r.Settings.SynthesisModel, r.Settings.Model)}
	for _, name := range slices.Compact(names) {
		confirmed, err := client.Check(checking, name, thorough)
		switch {
		case fault.IsSetup(err):
			return false, fault.Pause(err)
		case thorough && errors.Is(err, model.ErrUnreachable):
			return false, r.failUnlessOutage(ctx, err)
		case !confirmed:
			return false, ctx.Err()
		}
	}
	return true, nil
}

func (r *Run) failUnlessOutage(ctx context.Context, unreachable error) error {
	err := r.DoubtAddress(ctx, unreachable)
	if _, isOutage := fault.AsOutage(err); isOutage {
		return nil
	}
	return err
}

// DoubtAddress returns a model's failure as it is, unless a wrong address is more likely than an outage.
// That is so if the run was started by hand, and nothing has ever answered it. Unattended work waits in any case.
func (r *Run) DoubtAddress(ctx context.Context, failure error) error {
	if !errors.Is(failure, model.ErrUnreachable) {
		return failure
	}
	record, err := r.Ledger.Run(ctx)
	if err != nil {
		return err
	}
	answered, err := r.Ledger.Exchanges(ctx)
	if err != nil {
		return err
	}
	if record.Detached || record.Parent != "" || len(answered) > 0 {
		return failure
	}
	return fault.Pause(fault.NoOutage(failure))
}
