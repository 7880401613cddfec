package validator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Reproduce runs the reproducer and the tests on the unpatched build. If that build has been measured before, the
// crash need only come once more. For a case with no reproducer it runs nothing, and the baseline holds the user's
// report.
func (v *Validator) Reproduce(ctx context.Context) (runs.Baseline, error) {
	if !v.pinned.HasReproducer() {
		return v.baselineFromReport(ctx)
	}
	var baseline runs.Baseline
	err := v.widening(ctx, func(s *session, isLast bool) (content bool, err error) {
		baseline, err = s.findBaseline(ctx, isLast)
		// Tests that fail turn their check off, and may only lack an option.
		return err == nil && baseline.Reproduced() && baseline.Tests != runs.Failed, err
	})
	return baseline, err
}

// findBaseline is Reproduce on one build. On the last that is tried, a related crash may stand for the reported one.
func (s *session) findBaseline(ctx context.Context, isLast bool) (runs.Baseline, error) {
	if err := s.openTree(ctx); err != nil {
		return runs.Baseline{}, err
	}
	earlier, err := loadBaseline(ctx, s, s.settings)
	if err != nil {
		return runs.Baseline{}, err
	}
	again, err := s.crashesAgain(ctx, earlier)
	if err != nil {
		return runs.Baseline{}, err
	}
	if again {
		report, err := store.Load[*crash.Report](ctx, s.blobs, earlier.Report)
		if err != nil {
			return runs.Baseline{}, err
		}
		earlier.Severity = report.Rate() // an earlier release may have stored none
		earlier.Summary = strings.TrimSuffix(earlier.Summary, ".") + " (counted earlier, and seen again now)."
		return earlier, saveBaseline(ctx, s, earlier, earlier)
	}
	baseline, err := s.reproduce(ctx, s.pinned.Reported, isLast && s.switches.ExtraChecks)
	if err != nil || !baseline.Reproduced() {
		return baseline, err
	}
	if err := saveBaseline(ctx, s, s.settings, baseline); err != nil {
		return baseline, err
	}
	return baseline, saveBaseline(ctx, s, baseline, baseline)
}

func (v *Validator) baselineFromReport(ctx context.Context) (runs.Baseline, error) {
	reported, err := store.Load[*crash.Report](ctx, v.blobs, v.pinned.Reported)
	if err != nil {
		return runs.Baseline{}, err
	}
	baseline := runs.Baseline{
		Tests:   runs.NotRun,
		Summary: "The case has no reproducer, so no patch can be verified.",
	}
	err = v.storeReport(ctx, &baseline, reported)
	return baseline, err
}

// reproduce measures a baseline for the crash in a report. With no report, it takes the first crash that comes.
// With orRelated, it takes a kernel's related crash if only that comes.
func (s *session) reproduce(ctx context.Context, report store.Ref, orRelated bool) (baseline runs.Baseline, err error) {
	wanted, err := store.Load[*crash.Report](ctx, s.blobs, report)
	if err != nil {
		return baseline, err
	}
	err = s.onUnpatched(ctx, func(files *buildtree.Copy) (err error) {
		var others []*crash.Report
		if baseline, others, err = s.measure(ctx, files, wanted); err != nil {
			return err
		}
		if orRelated && !baseline.Reproduced() {
			if baseline, err = s.measureRelated(ctx, files, baseline, wanted, others); err != nil {
				return err
			}
		}
		baseline.Warnings = slices.Concat(baseline.Warnings, s.target.warnings(ctx, files), s.imageWarnings(ctx))
		baseline.Image = s.pinned.ImagePin.String()
		if k, isKernel := s.target.(*kernel); isKernel {
			if baseline.Configuration, err = k.describeConfig(ctx, files); err != nil {
				return err
			}
		}
		if !baseline.Reproduced() || !s.testsWanted() {
			return nil
		}
		return s.testUnpatched(ctx, &baseline)
	})
	return baseline, err
}

// measureRelated measures the first of the other crashes that is related to the reported one.
// If there is none, or it does not come again, the baseline that missed stands.
func (s *session) measureRelated(
	ctx context.Context, files *buildtree.Copy, missed runs.Baseline, reported *crash.Report, others []*crash.Report,
) (runs.Baseline, error) {
	i := slices.IndexFunc(others, func(other *crash.Report) bool {
		return crash.Related(reported, other) || slices.Contains(s.pinned.OtherTitles, other.Title)
	})
	if i < 0 {
		return missed, nil
	}
	baseline, _, err := s.measure(ctx, files, others[i])
	if err != nil || !baseline.Reproduced() {
		return missed, err
	}
	notice := fmt.Sprintf("the reported %q did not come, so the work is on the related %q; "+
		"check that it is the same bug", reported.Title, baseline.Title)
	baseline.Warnings = []string{notice}
	baseline.Summary += fmt.Sprintf(" That is not the reported %q, but is related to it.", reported.Title)
	return baseline, nil
}

// measure counts how often the wanted crash comes. It also returns one report of each other crash that came.
func (s *session) measure(
	ctx context.Context, files *buildtree.Copy, wanted *crash.Report,
) (baseline runs.Baseline, others []*crash.Report, err error) {
	baseline = runs.Baseline{Tests: runs.NotRun}
	// miss is the run that best shows what happened instead: the first other crash, or else the latest run.
	var last, miss runResult
	var spent time.Duration
	runner := s.target.runner(files, nil)
	defer runner.close()
	for s.wantsMoreRuns(baseline, last, spent) {
		s.progress.set("reproducing the crash, in run %d", baseline.Runs+1)
		if last, err = runner.run(ctx); err != nil {
			return baseline, nil, err
		}
		spent += last.cost
		switch {
		case last.ending == notStarted || last.ending == notBooted:
			return baseline, nil, configFault{fault.Setup("the reproducer did not start on the unpatched build (%s); "+
				"check that the case builds what it runs:\n%s", last.detail, excerpt(last.output))}
		case last.ending == crashed && (wanted == nil || crash.Same(wanted, last.report)):
			wanted = cmp.Or(wanted, last.report)
			baseline.Crashes++
			if baseline.Crashes == 1 {
				s.placeFrames(last.report)
				if err := s.storeReport(ctx, &baseline, last.report); err != nil {
					return baseline, nil, err
				}
			}
			baseline.Slowest = max(baseline.Slowest, last.took)
		default:
			isKernelCrash := last.ending == crashed && last.report.Kernel
			if isKernelCrash && !slices.Contains(baseline.OtherCrashes, last.report.Title) {
				baseline.OtherCrashes = append(baseline.OtherCrashes, last.report.Title)
				others = append(others, last.report)
			}
			if miss.ending != crashed {
				miss = last
			}
		}
		baseline.Runs++
	}
	summarize(&baseline, wanted, miss)
	return baseline, others, nil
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
	baseline.Severity = report.Rate()
	baseline.Report, err = store.Save(ctx, v.blobs, report)
	return err
}

func (v *Validator) testsWanted() bool { return v.pinned.Test != "" && v.switches.ExtraChecks }

func (s *session) testUnpatched(ctx context.Context, baseline *runs.Baseline) error {
	s.progress.set("running the tests without a patch")
	var result sandbox.Result
	err := s.onBuild(ctx, s.tree.Unpatched(), func(files *buildtree.Copy) (err error) {
		result, err = s.target.test(ctx, files, s.settings.BuildTimeout)
		return err
	})
	if err != nil {
		return err
	}
	baseline.TestTime = result.Took
	baseline.Tests = runs.Passed
	if !result.OK() {
		baseline.Tests = runs.Failed
		warning := "on the unpatched build the case's `test` " + describeFailure(result)
		baseline.Warnings = append(baseline.Warnings, warning)
	}
	baseline.TestLog, err = s.blobs.Put(ctx, result.Output)
	return err
}
