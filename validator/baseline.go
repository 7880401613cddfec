package validator

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Reproduce runs the reproducer and the tests on the unpatched build.
// For a case with no reproducer it runs nothing, and the baseline holds the user's report.
func (v *Validator) Reproduce(ctx context.Context) (runs.Baseline, error) {
	reported, err := store.Load[*crash.Report](ctx, v.blobs, v.pinned.Reported)
	if err != nil {
		return runs.Baseline{}, err
	}
	if !v.pinned.HasReproducer() {
		baseline := runs.Baseline{Tests: runs.NotRun, Summary: "The case has no reproducer, so no patch can be verified."}
		return baseline, v.keepReport(ctx, &baseline, reported)
	}
	tree, err := v.acquire(ctx)
	if err != nil {
		return runs.Baseline{}, err
	}
	defer tree.Close()
	if err := cmp.Or(tree.Restore(), tree.MarkDirty()); err != nil {
		return runs.Baseline{}, err
	}
	baseline, err := v.measure(ctx, tree.Work(), reported)
	if err != nil {
		return baseline, err
	}
	baseline.Warnings = v.target.warnings(ctx, tree.Work())
	if baseline.Reproduced() && v.testsWanted() {
		err = v.testUnpatched(ctx, tree.Work(), &baseline)
	}
	return baseline, err
}

// measure counts how often the wanted crash comes. With none wanted, the first crash is the one.
func (v *Validator) measure(ctx context.Context, dirs buildtree.Dirs, wanted *crash.Report) (runs.Baseline, error) {
	baseline := runs.Baseline{Tests: runs.NotRun}
	var last, miss trial
	for begin := time.Now(); v.wantsMoreRuns(baseline, last, time.Since(begin)); baseline.Runs++ {
		var err error
		if last, err = v.target.run(ctx, dirs, nil); err != nil {
			return baseline, err
		}
		switch {
		case last.ending == unproved || last.ending == notBooted:
			return baseline, fault.Setup("the reproducer did not start on the unpatched build (%s); "+
				"check that the case builds what it runs:\n%s", last.detail, excerpt(last.output))
		case last.ending == crashed && (wanted == nil || crash.Same(wanted, last.report)):
			if baseline.Crashes++; baseline.Crashes == 1 {
				wanted = cmp.Or(wanted, last.report)
				if err := v.keepReport(ctx, &baseline, last.report); err != nil {
					return baseline, err
				}
			}
			baseline.Slowest = max(baseline.Slowest, last.took)
		case miss.ending != crashed:
			miss = last
		}
	}
	describe(&baseline, wanted, miss)
	return baseline, nil
}

func (v *Validator) wantsMoreRuns(so runs.Baseline, last trial, spent time.Duration) bool {
	switch {
	case so.Runs < max(1, v.target.leastRuns(last.took)):
		return true
	case !v.switches.AdaptiveRuns || spent+last.took > v.settings.ConfidenceTime || so.Runs >= maxRuns:
		return false
	case so.Crashes == 0:
		return so.Runs < searchRuns
	case so.Crashes == so.Runs:
		return so.Runs < steadyRuns
	}
	return so.Crashes < flakyCrashes
}

func describe(baseline *runs.Baseline, wanted *crash.Report, miss trial) {
	runs := text.Count(baseline.Runs, "run")
	switch {
	case baseline.Reproduced():
		baseline.Summary = fmt.Sprintf("The unpatched build crashed in %d of %s: %s.", baseline.Crashes, runs, baseline.Title)
	case miss.ending == crashed:
		baseline.Summary = fmt.Sprintf("The unpatched build crashes with %q, which is not the reported %q. "+
			"Check the commit and the input, or leave `crash` out to repair this crash.", miss.report.Title, wanted.Title)
		baseline.Output = text.Clip(miss.report.Text, maxExcerpt)
	default:
		baseline.Summary = fmt.Sprintf("The unpatched build did not crash in %s (%s). "+
			"Check the commit, the input and that the build has the right sanitizer.", runs, miss.detail)
		baseline.Output = excerpt(miss.output)
	}
}

// keepReport stores a report with its frames named by the repository's own paths.
func (v *Validator) keepReport(ctx context.Context, baseline *runs.Baseline, report *crash.Report) error {
	entries, err := v.repo.Entries(ctx, v.pinned.Commit)
	if err != nil {
		return err
	}
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = entry.Path
	}
	report.Localize(paths)
	baseline.Title = report.Title
	baseline.Report, err = store.Save(ctx, v.blobs, report)
	return err
}

func (v *Validator) testsWanted() bool { return v.pinned.Test != "" && v.switches.ExtraChecks }

func (v *Validator) testUnpatched(ctx context.Context, dirs buildtree.Dirs, baseline *runs.Baseline) error {
	begin := time.Now()
	result, err := v.target.test(ctx, dirs)
	if err != nil {
		return err
	}
	baseline.TestTime = time.Since(begin)
	if baseline.Tests = runs.Passed; !result.OK() {
		baseline.Tests = runs.Failed
		baseline.Warnings = append(baseline.Warnings, "on the unpatched build the case's `test` "+failure(result))
	}
	baseline.TestLog, err = v.blobs.Put(ctx, result.Output)
	return err
}
