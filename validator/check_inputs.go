package validator

import (
	"context"
	"fmt"
	"strings"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
)

// The checks here run more inputs than the crashing one, on both builds.

// minChanges is how many inputs must give a new result before a pattern among them rejects a patch.
const minChanges = 3

func (v *validation) checkNeighbours(ctx context.Context) (finding, error) {
	if v.pinned.Kernel != nil || len(v.pinned.Input) == 0 {
		return notRun("the case names no input file that a program reads"), nil
	}
	probes, err := v.neighbours(ctx)
	if err != nil {
		return finding{}, err
	}
	c, err := v.compare(ctx, probes)
	if err != nil {
		return finding{}, err
	}
	return v.judgeComparison(c, "neighbouring input", c.sweepingChange()), nil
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
	var change string
	if count := len(c.filter(newResult)); count > 0 {
		change = "the result changes for " + text.Count(count, "file") + " of the corpus"
	}
	return v.judgeComparison(c, "corpus file", change), nil
}

// sweepingChange describes a change of behaviour that no fix needs, if there is one. A right fix may well change what
// happens to some malformed inputs, and most variations are malformed, so anything less is left to a reviewer.
func (c comparison) sweepingChange() string {
	all := c.filter(unchanged, newResult, flaky)
	changed := c.filter(newResult)
	if len(changed) < minChanges {
		return ""
	}
	isWorkingSample := func(p *pair) bool { return p.Sample && p.before.succeeded() }
	samples := countPairs(all, isWorkingSample)
	changedSamples := countPairs(changed, isWorkingSample)
	newFailures := countPairs(changed, func(p *pair) bool { return p.before.succeeded() && !p.after.succeeded() })
	successes := countPairs(all, func(p *pair) bool { return p.after.succeeded() })
	equalResults := countPairs(all, func(p *pair) bool { return p.after.equal(all[0].after) })
	switch {
	case changedSamples >= minChanges && 4*changedSamples >= samples:
		return fmt.Sprintf("the result changes for %d of %d of the repository's own samples", changedSamples, samples)
	case len(changed) == len(all):
		return fmt.Sprintf("the result changes for all %d inputs that never crashed", len(all))
	case newFailures >= minChanges && successes == 0:
		return fmt.Sprintf("all %d inputs that used to succeed now fail", newFailures)
	case equalResults == len(all):
		return fmt.Sprintf("all %d inputs that never crashed now give one and the same result", len(all))
	}
	return ""
}

func countPairs(pairs []*pair, matches func(*pair) bool) int {
	count := 0
	for _, p := range pairs {
		if matches(p) {
			count++
		}
	}
	return count
}

// judgeComparison turns a comparison into a finding. noun is what to call a probe. change, if not empty,
// is a change of behaviour that rejects the patch.
func (v *validation) judgeComparison(c comparison, noun, change string) finding {
	if pairs := c.filter(sameCrash); len(pairs) > 0 {
		evidence := "the patch stops the reproducer, but the same crash comes with " + pairs[0].Label
		return rejected(runs.StillCrashes, evidence, pairs[0].details())
	}
	if pairs := c.filter(newCrash); len(pairs) > 0 {
		report := pairs[0].after.Report
		evidence := fmt.Sprintf("only the patched build fails on %s: %s", pairs[0].Label, report.Title)
		if report.IsHang() {
			return rejected(runs.Hangs, evidence, pairs[0].details())
		}
		return rejected(runs.OtherCrash, evidence, pairs[0].details())
	}
	if change != "" {
		example := c.filter(newResult)[0]
		return rejected(runs.ChangesBehaviour, change+", such as "+example.Label, example.details())
	}
	if len(c.filter(newResult, movedCrash, relatedCrash)) > 0 {
		v.raiseDifferences(c)
		return flagged("%s", c.tally(noun))
	}
	if len(c.filter(unchanged, fixed)) == 0 {
		return notRun(c.tally(noun))
	}
	if len(c.pairs) < c.planned || len(c.filter(tooSlow, flaky)) > 0 {
		return partial("%s", c.tally(noun))
	}
	return passed("%s", c.tally(noun))
}

// raiseDifferences raises a concern for each effect that does not reject a patch, but may show that it is wrong.
func (v *validation) raiseDifferences(c comparison) {
	if pairs := c.filter(newResult); len(pairs) > 0 {
		v.raise("behaviour-differs",
			"the result changes for %s that never crashed, which is right only for malformed input. %s",
			text.Count(len(pairs), "input"), pairs[0].summary())
	}
	if pairs := c.filter(movedCrash); len(pairs) > 0 {
		v.raise("crash-moved",
			"a new failure takes the crash's place for %s: it is the same bug, or one that it hid. %s",
			text.Count(len(pairs), "input"), pairs[0].summary())
	}
	if pairs := c.filter(relatedCrash); len(pairs) > 0 {
		v.raise("related-crash",
			"the same kind of crash remains on another line of the function, where it was before too: %s, with %s",
			pairs[0].after.Report.Title, pairs[0].quote(120))
	}
}

// effectLabels lists the effects that a tally can have, in its order.
var effectLabels = []struct {
	effect effect
	label  string
}{
	{unchanged, "no crash and the same result"},
	{fixed, "no longer crashing"},
	{oldBug, "another bug, the same on both builds"},
	{relatedCrash, "a related crash"},
	{movedCrash, "a new failure"},
	{newResult, "another result"},
	{flaky, "not compared, as the result varies from run to run"},
	{tooSlow, "not compared, as it is too slow"},
}

// tally says how many probes were run, and how many had each effect.
func (c comparison) tally(noun string) string {
	total := "ran " + text.Count(len(c.pairs), noun) + " on both builds"
	if len(c.pairs) < c.planned {
		total += fmt.Sprintf(", all that there was time for out of %d", c.planned)
	}
	var parts []string
	for _, row := range effectLabels {
		pairs := c.filter(row.effect)
		if len(pairs) == 0 {
			continue
		}
		part := fmt.Sprintf("%s, %d", row.label, len(pairs))
		if row.effect == oldBug {
			part += fmt.Sprintf(" (%s, with %s)", pairs[0].after.Report.Title, pairs[0].Label)
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		return total
	}
	return total + ": " + strings.Join(parts, "; ")
}

// quote names the input. If the user has no file of it, it adds up to limit bytes of its content.
func (p probe) quote(limit int) string {
	if p.content == nil || p.Sample {
		return p.Label
	}
	if len(p.content) <= limit {
		return fmt.Sprintf("%s, %q", p.Label, p.content)
	}
	return fmt.Sprintf("%s, %q and %d bytes more", p.Label, p.content[:limit], len(p.content)-limit)
}

func (p *pair) details() string {
	return fmt.Sprintf("Input: %s\n\nWith the patch: %s\n\nWithout it: %s",
		p.quote(500), p.after, text.Clip(p.before.String(), maxExcerpt/4))
}

func (p *pair) summary() string {
	return fmt.Sprintf("With %s, %s became %s", p.quote(120), p.before.summary(), p.after.summary())
}
