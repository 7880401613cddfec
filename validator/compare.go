package validator

import (
	"context"
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/store"
)

// probeTime bounds the unpatched build's runs of one set of probes. The patched build may be slower, and gets twice
// that.
const probeTime = time.Minute

// probeFormat changes when stored outcomes can no longer be compared with fresh ones.
const probeFormat = 3

// effect is what a patch does to one probe.
type effect int

const (
	unchanged effect = iota
	// fixed means that the probe crashes only without the patch.
	fixed
	// oldBug means that it hits another bug, which the unpatched build has too.
	oldBug
	// sameCrash means that it shows the crash under repair.
	sameCrash
	// relatedCrash means that it shows a crash of the same kind in the same function, which the unpatched
	// build has on another line.
	relatedCrash
	// movedCrash means that it crashed before, and now does so in a way that the unpatched build never showed.
	movedCrash
	// newCrash means that it crashes only with the patch.
	newCrash
	// newResult means that it crashes on neither build, and gives another exit status or output.
	newResult
	// flaky means that a build does not do the same with it each time.
	flaky
	// tooSlow means that the unpatched build did not finish it within a probe's short limit.
	tooSlow
)

// pair is a probe with its outcomes before and after the patch.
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

// filter returns the pairs that have one of the effects.
func (c comparison) filter(effects ...effect) []*pair {
	return slices.DeleteFunc(slices.Clone(c.pairs), func(p *pair) bool { return !slices.Contains(effects, p.effect) })
}

// compare runs probes on both builds. It stops at the first that shows the crash under repair,
// which is enough to reject the patch.
func (v *validation) compare(ctx context.Context, probes []probe) (comparison, error) {
	c := comparison{planned: len(probes)}
	unpatched, err := v.unpatchedOutcomes(ctx, probes)
	if err != nil {
		return c, err
	}
	runner, err := v.newProbeRunner(ctx, v.patched)
	if err != nil {
		return c, err
	}
	defer runner.close()
	for i, before := range unpatched {
		if runner.spent >= 2*probeTime {
			break
		}
		v.progress.set("comparing the builds, at input %d of %d", i+1, len(probes))
		p := &pair{probe: probes[i], before: before}
		c.pairs = append(c.pairs, p)
		if before.crashed() && before.Report.IsHang() && !v.original.IsHang() {
			// This input would only use up the time again.
			p.after = before
			p.effect = oldBug
			if runner.wasCutShort(before) {
				p.effect = tooSlow
			}
			continue
		}
		if p.after, err = runner.tryPatiently(ctx, p.probe); err != nil {
			return c, err
		}
		p.effect = v.effectOf(p, unpatched)
		if p.effect == sameCrash {
			return c, nil
		}
	}
	return c, v.confirm(ctx, runner, c)
}

// unpatchedOutcomes runs as many of the probes as there is time for, once for all the patches of a case.
func (v *validation) unpatchedOutcomes(ctx context.Context, probes []probe) ([]outcome, error) {
	key, err := store.Key(struct {
		Format, MemoryMiB int
		Tree              string
		Case              config.Pinned
		Probes            []probe
	}{probeFormat, v.settings.MemoryMiB, v.tree.ID, v.pinned, probes})
	if err != nil {
		return nil, err
	}
	return store.Once(ctx, v.blobs, "probes/"+key, func() ([]outcome, error) {
		runner, err := v.newProbeRunner(ctx, v.tree.Unpatched())
		if err != nil {
			return nil, err
		}
		defer runner.close()
		runner.known = &knownCrashes{}
		var outcomes []outcome
		for i := 0; i < len(probes) && runner.spent < probeTime; i++ {
			v.progress.set("running more inputs on the unpatched build, at %d of %d", i+1, len(probes))
			o, err := runner.try(ctx, probes[i])
			if err != nil {
				return nil, err
			}
			outcomes = append(outcomes, o)
		}
		return outcomes, nil
	})
}

// effectOf compares a pair's outcomes. unpatched holds those of all the probes on the unpatched build.
func (v *validation) effectOf(p *pair, unpatched []outcome) effect {
	if !p.after.crashed() {
		switch {
		case p.before.crashed():
			return fixed
		case p.after.equal(p.before):
			return unchanged
		}
		return newResult
	}
	if v.isOriginal(p.after.Report) {
		// A patch moves lines, so only the unpatched build's report can show that this is another line.
		switch {
		case !p.before.equal(p.after) || !onAnotherLine(v.original, p.before.Report):
			return sameCrash
		case p.after.Report.Kind == v.original.Kind:
			return relatedCrash
		}
		return oldBug
	}
	if !p.before.crashed() {
		return newCrash
	}
	if slices.ContainsFunc(unpatched, func(o outcome) bool { return o.equal(p.after) && !v.isOriginal(o.Report) }) {
		return oldBug
	}
	return movedCrash
}

// isOriginal reports whether a crash is the one under repair. It is stricter than crash.Same, and compares the
// callers too: a helper that many callers can misuse is the site of many bugs. Reports that name no caller
// cannot be told apart, and count as the same.
func (v *validation) isOriginal(report *crash.Report) bool {
	if !crash.Same(v.original, report) {
		return false
	}
	want := programFrames(v.original)
	have := programFrames(report)
	return len(want) < 2 || len(have) < 2 || want[1].Name() == have[1].Name()
}

// onAnotherLine compares two reports of one build.
func onAnotherLine(a, b *crash.Report) bool {
	first := programFrames(a)
	second := programFrames(b)
	return len(first) > 0 && len(second) > 0 && first[0].Line != second[0].Line
}

// programFrames returns the program's own frames of a crash. It returns none for a leak, a hang or endless
// recursion, whose innermost frames say little.
func programFrames(r *crash.Report) []crash.Frame {
	if r.IsLeak() || r.IsHang() || r.Class == crash.StackOverflow {
		return nil
	}
	isForeign := func(f crash.Frame) bool { return f.Runtime || f.Function == "" }
	return slices.DeleteFunc(slices.Clone(r.Frames()), isForeign)
}
