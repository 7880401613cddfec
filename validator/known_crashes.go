package validator

import (
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/crash"
)

// knownCrashes holds the reports of one build's crashes. A sanitizer takes many times as long to look up a stack's
// symbols as most programs take to crash, and the addresses alone show that a crash has come before.
// The nil value knows nothing, and learns nothing.
type knownCrashes struct {
	reports map[string]crash.Report
	// Each miss costs a second run, so the attempt is given up for a build whose stacks keep changing.
	hits, misses int
}

// frameAddress captures the part of a frame's address that randomisation leaves alone.
var frameAddress = regexp.MustCompile(`(?m)^ +#\d+ 0x[0-9a-f]*([0-9a-f]{3}) `)

// fingerprint is the same with and without symbols. It is empty for a run with no sanitizer's stack.
func fingerprint(run runResult) string {
	if run.ending != crashed {
		return ""
	}
	var addresses []string
	for _, match := range frameAddress.FindAllSubmatch(run.output, -1) {
		addresses = append(addresses, string(match[1]))
	}
	if len(addresses) == 0 {
		return ""
	}
	// With symbols, an address has a frame for each call that was inlined there.
	return run.report.Kind + " " + strings.Join(slices.Compact(addresses), " ")
}

func (k *knownCrashes) worthTrying() bool {
	const allowedMisses = 4
	return k != nil && len(k.reports) > 0 && k.misses < k.hits+allowedMisses
}

// learn takes a run that had symbols.
func (k *knownCrashes) learn(run runResult) {
	if k == nil {
		return
	}
	key := fingerprint(run)
	if key == "" {
		return
	}
	if k.reports == nil {
		k.reports = map[string]crash.Report{}
	}
	report := *run.report
	report.Stacks = slices.Clone(report.Stacks)
	for i, stack := range report.Stacks {
		report.Stacks[i].Frames = slices.Clone(stack.Frames)
	}
	report.Text = "The stacks were those of this earlier run:\n" + report.Text
	k.reports[key] = report
}

// complete gives a run without symbols the report that it would have had with them. It reports false if it cannot.
func (k *knownCrashes) complete(run *runResult) bool {
	key := fingerprint(*run)
	if key == "" {
		return true
	}
	report, ok := k.reports[key]
	if !ok {
		k.misses++
		return false
	}
	k.hits++
	run.report = &report
	return true
}
