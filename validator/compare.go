package validator

import (
	"context"
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/store"
)

const (
	// probeTime bounds the unpatched build's runs of one set of probes. The patched build may be slower, and gets twice that.
	probeTime = time.Minute
	// Up to maxConfirmed differences of a kind are run confirmations more times on each build.
	maxConfirmed  = 3
	confirmations = 3
	// probeFormat changes when stored outcomes can no longer be compared with fresh ones.
	probeFormat = 1
)

// effect is what a patch does to one probe.
type effect int

const (
	unchanged effect = iota
	// cured means that the probe crashed only without the patch.
	cured
	// oldBug means that it hits another bug, which the unpatched build has too.
	oldBug
	// relapsed means that it shows the crash under repair.
	relapsed
	// related means that it shows a crash of the same kind in the same function, which the unpatched build has on another line.
	related
	// moved means that it crashed before, and now does so in a way that the unpatched build never showed.
	moved
	// broken means that it crashes only with the patch.
	broken
	// altered means that it crashes on neither build, and gives another exit status or output.
	altered
	// unsteady means that a build does not do the same with it each time.
	unsteady
)

type pair struct {
	probe
	before, after outcome
	effect        effect
}

// comparison is a set of probes run on both builds. There may have been no time for all that were planned.
type comparison struct {
	planned int
	pairs   []*pair
}

func (c comparison) with(effects ...effect) []*pair {
	return slices.DeleteFunc(slices.Clone(c.pairs), func(p *pair) bool { return !slices.Contains(effects, p.effect) })
}

// compare stops at the first relapse, which is enough to reject the patch.
func (v *validation) compare(ctx context.Context, probes []probe) (comparison, error) {
	c := comparison{planned: len(probes)}
	known, err := v.unpatchedOutcomes(ctx, probes)
	if err != nil {
		return c, err
	}
	b, err := v.patchedBench(ctx)
	if err != nil {
		return c, err
	}
	for begin, i := time.Now(), 0; i < len(known) && time.Since(begin) < 2*probeTime; i++ {
		p := &pair{probe: probes[i], before: known[i]}
		c.pairs = append(c.pairs, p)
		if p.before.Report != nil && p.before.Report.IsHang() && !v.original.IsHang() {
			p.after, p.effect = p.before, oldBug // it would only use up the time again
			continue
		}
		if p.after, err = b.try(ctx, p.probe); err != nil {
			return c, err
		}
		if p.effect = v.effectOf(p, known); p.effect == relapsed {
			return c, nil
		}
	}
	return c, v.confirm(ctx, b, c)
}

// unpatchedOutcomes runs as many of the probes as there is time for, once for all the patches of a case.
func (v *validation) unpatchedOutcomes(ctx context.Context, probes []probe) ([]outcome, error) {
	place := "" // without the sandbox, a program sees and may print the paths of this machine
	if v.settings.NoSandbox {
		place = string(v.tree.Work())
	}
	key, err := store.Key(struct {
		Format, MemoryMiB int
		Place             string
		Case              config.Pinned
		Probes            []probe
	}{probeFormat, v.settings.MemoryMiB, place, v.pinned, probes})
	if err != nil {
		return nil, err
	}
	return store.Once(ctx, v.blobs, "probes/"+key, func() (outcomes []outcome, err error) {
		b, err := v.unpatchedBench()
		for begin := time.Now(); err == nil && len(outcomes) < len(probes) && time.Since(begin) < probeTime; {
			var o outcome
			o, err = b.try(ctx, probes[len(outcomes)])
			outcomes = append(outcomes, o)
		}
		return outcomes, err
	})
}

func (v *validation) unpatchedBench() (bench, error) {
	v.displaced = true
	if err := v.tree.Restore(); err != nil {
		return bench{}, err
	}
	return v.bench()
}

func (v *validation) patchedBench(ctx context.Context) (bench, error) {
	if v.displaced {
		if err := v.buildPatched(ctx, v.tree, v.diff, v.changes); err != nil {
			return bench{}, err
		}
		v.displaced = false
	}
	return v.bench()
}

func (v *validation) effectOf(p *pair, known []outcome) effect {
	switch {
	case p.after.Report == nil && p.before.Report != nil:
		return cured
	case p.after.Report == nil && p.after.equal(p.before):
		return unchanged
	case p.after.Report == nil:
		return altered
	case v.isRelapse(p.after.Report) && (!p.before.equal(p.after) || !onAnotherLine(v.original, p.before.Report)):
		return relapsed
	case v.isRelapse(p.after.Report) && p.after.Report.Kind == v.original.Kind:
		return related
	case v.isRelapse(p.after.Report):
		return oldBug
	case p.before.Report == nil:
		return broken
	case slices.ContainsFunc(known, func(o outcome) bool { return o.equal(p.after) && !v.isRelapse(o.Report) }):
		return oldBug
	}
	return moved
}

// isRelapse is stricter than crash.Same: a helper that many callers can misuse is the site of many bugs.
// Reports that name no place at all cannot be told apart, and count as the same.
func (v *validation) isRelapse(report *crash.Report) bool {
	was, is := site(v.original), site(report)
	return crash.Same(v.original, report) && (len(was) < 2 || len(is) < 2 || was[1].Name() == is[1].Name())
}

// onAnotherLine compares two reports of one build.
func onAnotherLine(a, b *crash.Report) bool {
	first, second := site(a), site(b)
	return len(first) > 0 && len(second) > 0 && first[0].Line != second[0].Line
}

// site returns the program's own frames of a crash. For a leak, a hang or endless recursion, the innermost ones say little.
func site(r *crash.Report) []crash.Frame {
	if r.IsLeak() || r.IsHang() || r.Class == crash.StackOverflow {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Frames()), func(f crash.Frame) bool { return f.Runtime || f.Function == "" })
}

// confirm runs some differences again on both builds, the unpatched one last, so that a clock, a random number or a
// busy machine is not taken for the patch's doing. If one does not hold, none of its group is trusted.
func (v *validation) confirm(ctx context.Context, patched bench, c comparison) error {
	sameEnding := func(p *pair) bool { return p.before.Ending == p.after.Ending }
	endings := func(a, b outcome) bool { return a.Ending == b.Ending }
	groups := slices.DeleteFunc([]differences{
		{c.with(broken), endings},
		{slices.DeleteFunc(c.with(altered), sameEnding), endings},
		{slices.DeleteFunc(c.with(altered), func(p *pair) bool { return !sameEnding(p) }), outcome.equal},
	}, func(group differences) bool { return len(group.pairs) == 0 })
	if len(groups) == 0 {
		return nil
	}
	if err := patched.repeat(ctx, groups, func(p *pair) outcome { return p.after }); err != nil {
		return err
	}
	unpatched, err := v.unpatchedBench()
	if err != nil {
		return err
	}
	return unpatched.repeat(ctx, groups, func(p *pair) outcome { return p.before })
}

// differences are pairs that differ in one way. holds compares as much of two outcomes as that way needs.
type differences struct {
	pairs []*pair
	holds func(a, b outcome) bool
}

func (b bench) repeat(ctx context.Context, groups []differences, expected func(*pair) outcome) error {
	for _, group := range groups {
		for _, p := range slices.Repeat(group.pairs[:min(len(group.pairs), maxConfirmed)], confirmations) {
			if p.effect == unsteady {
				break
			}
			again, err := b.try(ctx, p.probe)
			if err != nil {
				return err
			}
			if !group.holds(again, expected(p)) {
				for _, alike := range group.pairs {
					alike.effect = unsteady
				}
			}
		}
	}
	return nil
}
