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
func (h *hearing) compare(ctx context.Context, probes []probe) (comparison, error) {
	c := comparison{planned: len(probes)}
	known, err := h.unpatchedOutcomes(ctx, probes)
	if err != nil {
		return c, err
	}
	b, err := h.patchedBench(ctx)
	if err != nil {
		return c, err
	}
	for begin, i := time.Now(), 0; i < len(known) && time.Since(begin) < 2*probeTime; i++ {
		p := &pair{probe: probes[i], before: known[i]}
		c.pairs = append(c.pairs, p)
		if p.before.Report != nil && p.before.Report.IsHang() && !h.original.IsHang() {
			p.after, p.effect = p.before, oldBug // it would only use up the time again
			continue
		}
		if p.after, err = b.try(ctx, p.probe); err != nil {
			return c, err
		}
		if p.effect = h.effectOf(p, known); p.effect == relapsed {
			return c, nil
		}
	}
	return c, h.confirm(ctx, b, c)
}

// unpatchedOutcomes runs as many of the probes as there is time for, once for all the patches of a case.
func (h *hearing) unpatchedOutcomes(ctx context.Context, probes []probe) ([]outcome, error) {
	place := "" // without the sandbox, a program sees and may print the paths of this machine
	if h.settings.NoSandbox {
		place = string(h.tree.Work())
	}
	key, err := store.Key(struct {
		Format, MemoryMiB int
		Place             string
		Case              config.Pinned
		Probes            []probe
	}{probeFormat, h.settings.MemoryMiB, place, h.pinned, probes})
	if err != nil {
		return nil, err
	}
	return store.Once(ctx, h.blobs, "probes/"+key, func() (outcomes []outcome, err error) {
		b, err := h.unpatchedBench()
		for begin := time.Now(); err == nil && len(outcomes) < len(probes) && time.Since(begin) < probeTime; {
			var o outcome
			o, err = b.try(ctx, probes[len(outcomes)])
			outcomes = append(outcomes, o)
		}
		return outcomes, err
	})
}

func (h *hearing) unpatchedBench() (bench, error) {
	h.displaced = true
	if err := h.tree.Restore(); err != nil {
		return bench{}, err
	}
	return h.bench()
}

func (h *hearing) patchedBench(ctx context.Context) (bench, error) {
	if h.displaced {
		if err := h.buildPatched(ctx, h.tree, h.diff, h.changes); err != nil {
			return bench{}, err
		}
		h.displaced = false
	}
	return h.bench()
}

func (h *hearing) effectOf(p *pair, known []outcome) effect {
	switch {
	case p.after.Report == nil && p.before.Report != nil:
		return cured
	case p.after.Report == nil && p.after.equal(p.before):
		return unchanged
	case p.after.Report == nil:
		return altered
	case h.isRelapse(p.after.Report):
		return relapsed
	case p.before.Report == nil:
		return broken
	case slices.ContainsFunc(known, func(o outcome) bool { return o.equal(p.after) && !h.isRelapse(o.Report) }):
		return oldBug
	}
	return moved
}

// isRelapse is stricter than crash.Same: a helper that many callers can misuse is the site of many bugs.
// Reports that name no place at all cannot be told apart, and count as the same.
func (h *hearing) isRelapse(report *crash.Report) bool {
	caller := func(r *crash.Report) string {
		own := slices.DeleteFunc(slices.Clone(r.Frames()), func(f crash.Frame) bool { return f.Runtime || f.Function == "" })
		if len(own) < 2 || r.IsLeak() || r.IsHang() || r.Class == crash.StackOverflow {
			return ""
		}
		return own[1].Name()
	}
	was, is := caller(h.original), caller(report)
	return crash.Same(h.original, report) && (was == is || was == "" || is == "")
}

// confirm runs some differences again on both builds, the unpatched one last, so that a clock, a random number or a
// busy machine is not taken for the patch's doing. If one does not hold, none of its kind is trusted.
func (h *hearing) confirm(ctx context.Context, patched bench, c comparison) error {
	var chosen []*pair
	for _, kind := range []effect{broken, altered} {
		found := c.with(kind)
		chosen = append(chosen, found[:min(len(found), maxConfirmed)]...)
	}
	if len(chosen) == 0 {
		return nil
	}
	if err := patched.repeat(ctx, c, chosen, func(p *pair) outcome { return p.after }); err != nil {
		return err
	}
	unpatched, err := h.unpatchedBench()
	if err != nil {
		return err
	}
	return unpatched.repeat(ctx, c, chosen, func(p *pair) outcome { return p.before })
}

func (b bench) repeat(ctx context.Context, c comparison, chosen []*pair, expected func(*pair) outcome) error {
	for _, p := range chosen {
		for run := 0; run < confirmations && p.effect != unsteady; run++ {
			again, err := b.try(ctx, p.probe)
			if err != nil {
				return err
			}
			// A new crash stands however the unpatched build's output varies, so long as that build does not crash.
			if holds := again.equal(expected(p)) || p.effect == broken && again.Report == nil && expected(p).Report == nil; !holds {
				for _, alike := range c.with(p.effect) {
					alike.effect = unsteady
				}
			}
		}
	}
	return nil
}
