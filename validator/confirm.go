package validator

import (
	"context"
	"slices"
)

// Up to maxConfirmed differences of a kind are run again on each build, confirmations times each.
const (
	maxConfirmed  = 3
	confirmations = 3
)

// differences are pairs that differ in one way. same compares as much of two outcomes as that way needs.
type differences struct {
	pairs []*pair
	same  func(a, b outcome) bool
}

// confirm runs some differences again on both builds, the unpatched one last, so that a clock, a random number or a
// busy machine is not taken for the patch's doing.
func (v *validation) confirm(ctx context.Context, patched *probeRunner, c comparison) error {
	if len(c.filter(newCrash, newResult)) == 0 {
		return nil
	}
	v.progress.set("running the inputs that differ again")
	crashes := differences{pairs: c.filter(newCrash), same: outcome.sameEnding}
	endings := differences{same: outcome.sameEnding}
	outputs := differences{same: outcome.equal}
	for _, p := range c.filter(newResult) {
		if p.before.sameEnding(p.after) {
			outputs.pairs = append(outputs.pairs, p)
		} else {
			endings.pairs = append(endings.pairs, p)
		}
	}
	groups := []differences{crashes, endings, outputs}
	for _, group := range groups {
		if err := group.repeat(ctx, patched, func(p *pair) outcome { return p.after }); err != nil {
			return err
		}
	}
	unpatched, err := v.newProbeRunner(ctx, v.tree.Unpatched())
	if err != nil {
		return err
	}
	defer unpatched.close()
	for _, group := range groups {
		if err := group.repeat(ctx, unpatched, func(p *pair) outcome { return p.before }); err != nil {
			return err
		}
	}
	return nil
}

// repeat runs the first few pairs again on one build. If one does not give the expected outcome,
// the whole group is marked as flaky.
func (d differences) repeat(ctx context.Context, runner *probeRunner, expected func(*pair) outcome) error {
	firstFew := d.pairs[:min(len(d.pairs), maxConfirmed)]
	for _, p := range slices.Repeat(firstFew, confirmations) {
		if p.effect == flaky {
			break
		}
		actual, err := runner.try(ctx, p.probe)
		if err != nil {
			return err
		}
		if !d.same(actual, expected(p)) {
			for _, member := range d.pairs {
				member.effect = flaky
			}
		}
	}
	return nil
}
