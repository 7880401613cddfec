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
		baseline := runs.Baseline{
			Tests:   runs.NotRun,
			Summary: "The case has no reproducer, so no patch can be verified.",
		}
		err := v.storeReport(ctx, &baseline, reported)
		return baseline, err
	}
	tree, err := v.acquire(ctx)
	if err != nil {
		return runs.Baseline{}, err
	}
	defer tree.Close()
	if err := restoreForRun(tree); err != nil {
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

// restoreForRun puts the unpatched build in the work folder, where commands may then change it.
func restoreForRun(tree *buildtree.Lease) error {
	if err := tree.Restore(); err != nil {
		return err
	}
	return tree.MarkDirty()
}

// measure counts how often the wanted crash comes. If wanted is nil, the first crash that comes is the wanted one.
func (v *Validator) measure(ctx context.Context, dirs buildtree.Dirs, wanted *crash.Report) (runs.Baseline, error) {
	baseline := runs.Baseline{Tests: runs.NotRun}
	// miss is the run that best shows what happened instead: the first other crash, or else the latest run.
	var last, miss runResult
	begin := time.Now()
	for v.wantsMoreRuns(baseline, last, time.Since(begin)) {
		var err error
		if last, err = v.target.run(ctx, dirs, nil); err != nil {
			return baseline, err
		}
		switch {
		case last.ending == notStarted || last.ending == notBooted:
			return baseline, fault.Setup("the reproducer did not start on the unpatched build (%s); "+
				"check that the case builds what it runs:\n%s", last.detail, excerpt(last.output))
		case last.ending == crashed && (wanted == nil || crash.Same(wanted, last.report)):
			wanted = cmp.Or(wanted, last.report)
			baseline.Crashes++
			if baseline.Crashes == 1 {
				if err := v.storeReport(ctx, &baseline, last.report); err != nil {
					return baseline, err
				}
			}
			baseline.Slowest = max(baseline.Slowest, last.took)
		case miss.ending != crashed:
			miss = last
		}
		baseline.Runs++
	}
	summarize(&baseline, wanted, miss)
	return baseline, nil
}

func (v *Validator) wantsMoreRuns(baseline runs.Baseline, last runResult, elapsed time.Duration) bool {
	switch {
	case v.mustRunAgain(baseline.Runs, last):
		return true
	case !v.mayRunAgain(baseline.Runs, last, elapsed):
		return false
	case baseline.Crashes == 0:
		return baseline.Runs < searchRuns
	case baseline.Crashes == baseline.Runs:
		return baseline.Runs < steadyRuns
	}
	return baseline.Crashes < flakyCrashes
}

// mustRunAgain reports whether count runs are fewer than every build gets.
func (v *Validator) mustRunAgain(count int, last runResult) bool {
	return count < max(1, v.target.leastRuns(last.took))
}

// mayRunAgain reports whether the settings allow one more run that only adds confidence.
func (v *Validator) mayRunAgain(count int, last runResult, elapsed time.Duration) bool {
	return v.switches.AdaptiveRuns && count < maxRuns && elapsed+last.took <= v.settings.ConfidenceTime
}

func summarize(baseline *runs.Baseline, wanted *crash.Report, miss runResult) {
	count := text.Count(baseline.Runs, "run")
	switch {
	case baseline.Reproduced():
		baseline.Summary = fmt.Sprintf("The unpatched build crashed in %d of %s: %s.",
			baseline.Crashes, count, baseline.Title)
	case miss.ending == crashed:
		baseline.Summary = fmt.Sprintf("The unpatched build crashes with %q, which is not the reported %q. "+
			"Check the commit and the input, or leave `crash` out to repair this crash.",
			miss.report.Title, wanted.Title)
		baseline.Output = text.Clip(miss.report.Text, maxExcerpt)
	default:
		baseline.Summary = fmt.Sprintf("The unpatched build did not crash in %s (%s). "+
			"Check the commit, the input and that the build has the right sanitizer.", count, miss.detail)
		baseline.Output = excerpt(miss.output)
	}
}

// storeReport stores a report, with its frames named by the repository's own paths.
func (v *Validator) storeReport(ctx context.Context, baseline *runs.Baseline, report *crash.Report) error {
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
	baseline.Tests = runs.Passed
	if !result.OK() {
		baseline.Tests = runs.Failed
		warning := "on the unpatched build the case's `test` " + describeFailure(result)
		baseline.Warnings = append(baseline.Warnings, warning)
	}
	baseline.TestLog, err = v.blobs.Put(ctx, result.Output)
	return err
}
