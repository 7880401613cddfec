package validator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
)

// fewestToConvict inputs must have changed before a pattern among them rejects a patch.
const fewestToConvict = 3

func (v *validation) checkNeighbours(ctx context.Context) (finding, error) {
	if v.pinned.Kernel != nil || len(v.pinned.Input) == 0 {
		return notRun("the case names no input file that a program reads"), nil
	}
	probes, err := v.variations(ctx)
	if err != nil {
		return finding{}, err
	}
	c, err := v.compare(ctx, probes)
	if err != nil {
		return finding{}, err
	}
	return v.weigh(c, "neighbouring input", c.sweepingChange()), nil
}

// checkCorpus allows no change at all, since the user has said that these inputs must keep working.
func (v *validation) checkCorpus(ctx context.Context) (finding, error) {
	if v.pinned.Kernel != nil || v.pinned.Corpus == "" {
		return notRun("the case names no corpus that a program reads"), nil
	}
	probes := v.corpus()
	if len(probes) == 0 {
		return notRun("the corpus has no files"), nil
	}
	c, err := v.compare(ctx, probes)
	if err != nil {
		return finding{}, err
	}
	if changed := c.with(altered); len(changed) > 0 {
		return v.weigh(c, "corpus file", "the result changes for "+text.Count(len(changed), "file")+" of the corpus"), nil
	}
	return v.weigh(c, "corpus file", ""), nil
}

// sweepingChange describes a change of behaviour that no fix needs, if there is one. A right fix may well change what
// happens to some malformed inputs, and most variations are malformed, so anything less is left to a reviewer.
func (c comparison) sweepingChange() string {
	compared := c.with(unchanged, altered, unsteady)
	count := func(counts func(*pair) bool) (all, changed int) {
		for _, p := range compared {
			if counts(p) {
				if all++; p.effect == altered {
					changed++
				}
			}
		}
		return all, changed
	}
	samples, changedSamples := count(func(p *pair) bool { return p.Sample && p.before.succeeded() })
	all, changed := count(func(*pair) bool { return true })
	_, nowFailing := count(func(p *pair) bool { return p.before.succeeded() && !p.after.succeeded() })
	switch {
	case changed < fewestToConvict:
		return ""
	case changedSamples >= fewestToConvict && 4*changedSamples >= samples:
		return fmt.Sprintf("the result changes for %d of %d of the repository's own samples", changedSamples, samples)
	case changed == all:
		return fmt.Sprintf("the result changes for all %d inputs that never crashed", all)
	case nowFailing >= fewestToConvict && !slices.ContainsFunc(compared, func(p *pair) bool { return p.after.succeeded() }):
		return fmt.Sprintf("all %d inputs that used to succeed now fail", nowFailing)
	case !slices.ContainsFunc(compared, func(p *pair) bool { return !p.after.equal(compared[0].after) }):
		return fmt.Sprintf("all %d inputs that never crashed now give one and the same result", all)
	}
	return ""
}

// weigh turns a comparison into a finding. change, if not empty, is a change of behaviour that rejects the patch.
func (v *validation) weigh(c comparison, noun, change string) finding {
	if found := c.with(relapsed); len(found) > 0 {
		return rejected(runs.StillCrashes, fmt.Sprintf("the patch stops the reproducer, but the same crash comes with %s", found[0].Label), found[0].show())
	}
	if found := c.with(broken); len(found) > 0 {
		verdict, report := runs.OtherCrash, found[0].after.Report
		if report.IsHang() {
			verdict = runs.Hangs
		}
		return rejected(verdict, fmt.Sprintf("only the patched build fails on %s: %s", found[0].Label, report.Title), found[0].show())
	}
	changed := c.with(altered)
	if change != "" {
		return rejected(runs.ChangesBehaviour, change+", such as "+changed[0].Label, changed[0].show())
	}
	found, concerns := passed("%s", c.tally(noun)), len(v.Concerns)
	if len(changed) > 0 {
		v.Concerns = append(v.Concerns, runs.Concern{Kind: "behaviour-differs", Detail: fmt.Sprintf(
			"the result changes for %s that never crashed, which is right only for malformed input. %s", text.Count(len(changed), "input"), changed[0].brief())})
	}
	if shifted := c.with(moved); len(shifted) > 0 {
		v.Concerns = append(v.Concerns, runs.Concern{Kind: "crash-moved", Detail: fmt.Sprintf(
			"a new failure takes the crash's place for %s: it is the same bug, or one that it hid. %s", text.Count(len(shifted), "input"), shifted[0].brief())})
	}
	if near := c.with(related); len(near) > 0 {
		v.Concerns = append(v.Concerns, runs.Concern{Kind: "related-crash", Detail: fmt.Sprintf(
			"the same kind of crash remains on another line of the function, where it was before too: %s, with %s", near[0].after.Report.Title, near[0].input(120))})
	}
	if len(v.Concerns) > concerns {
		found.status = runs.Failed
	} else if len(c.with(unchanged, cured)) == 0 {
		found.status = runs.NotRun
	}
	return found
}

func (c comparison) tally(noun string) string {
	ran := "ran " + text.Count(len(c.pairs), noun) + " on both builds"
	if len(c.pairs) < c.planned {
		ran += fmt.Sprintf(", all that there was time for out of %d", c.planned)
	}
	var parts []string
	for kind, words := range []string{
		unchanged: "no crash and the same result", cured: "no longer crashing", altered: "another result", moved: "a new failure", related: "a related crash",
		unsteady: "not compared, as the result varies from run to run", oldBug: "another bug, the same on both builds",
	} {
		if found := c.with(effect(kind)); len(found) > 0 && effect(kind) == oldBug {
			parts = append(parts, fmt.Sprintf("%s, %d (%s, with %s)", words, len(found), found[0].after.Report.Title, found[0].Label))
		} else if len(found) > 0 {
			parts = append(parts, fmt.Sprintf("%s, %d", words, len(found)))
		}
	}
	return strings.TrimSuffix(ran+": "+strings.Join(parts, "; "), ": ")
}

// input quotes the start of an input that the user has no file of.
func (p *pair) input(limit int) string {
	if p.content == nil || p.Sample {
		return p.Label
	}
	quoted := fmt.Sprintf("%s, %q", p.Label, p.content[:min(len(p.content), limit)])
	if len(p.content) > limit {
		quoted += fmt.Sprintf(" and %d bytes more", len(p.content)-limit)
	}
	return quoted
}

func (p *pair) show() string {
	return fmt.Sprintf("Input: %s\n\nWith the patch: %s\n\nWithout it: %s", p.input(500), p.after, text.Clip(p.before.String(), maxExcerpt/4))
}

func (p *pair) brief() string {
	say := func(o outcome) string {
		if o.Report != nil {
			return o.Report.Title
		}
		return fmt.Sprintf("%q and %s", text.Line(o.Shown, 120), o.Ending)
	}
	return fmt.Sprintf("With %s, %s became %s", p.input(120), say(p.before), say(p.after))
}
