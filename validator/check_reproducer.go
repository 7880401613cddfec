package validator

import (
	"context"
	"fmt"
	"time"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
)

// checkReproducer runs the reproducer until it fails, or until a useless patch would hardly have got so far.
func (v *validation) checkReproducer(ctx context.Context) (finding, error) {
	if !v.pinned.HasReproducer() {
		const evidence = "the case has no reproducer, so the patch is unverified"
		return finding{status: runs.NotRun, verdict: runs.Unverified, evidence: evidence}, nil
	}
	files, err := v.target.open(ctx, v.patched)
	if err != nil {
		return finding{}, err
	}
	defer files.Close()
	runner := v.target.runner(files, &v.baseline)
	defer runner.close()
	rate := crashRateBound(v.baseline.Crashes, v.baseline.Runs)
	var count int
	var last runResult
	var spent time.Duration
	for v.wantsMoreCleanRuns(count, rate, last, spent) {
		v.progress.set("running the reproducer on the patched build, in run %d", count+1)
		if last, err = runner.run(ctx); err != nil {
			return finding{}, err
		}
		spent += last.cost
		count++
		if last.ending != finished {
			return v.rejectRun(last, count), nil
		}
	}
	if last.doubt != "" {
		v.raise("reproducer-failed", "%s", last.doubt)
	}
	chance := falsePassChance(rate, count)
	result := passed("no crash in %s, against %d of %d unpatched; "+
		"a useless patch would pass at most %.2f%% of the time",
		text.Count(count, "run"), v.baseline.Crashes, v.baseline.Runs, 100*chance)
	if chance >= allowedChance && v.switches.AdaptiveRuns {
		result.evidence += ", which is all that --confidence-time allowed"
		if v.baseline.Crashes < v.baseline.Runs {
			v.raise("low-confidence", "the crash is flaky: %s", result.evidence)
			result.status = runs.Partial
		}
	}
	return result, nil
}

func (v *Validator) wantsMoreCleanRuns(count int, rate float64, last runResult, elapsed time.Duration) bool {
	if v.mustRunAgain(count, last) {
		return true
	}
	return v.mayRunAgain(count, last, elapsed) && falsePassChance(rate, count) >= allowedChance
}

// rejectRun gives the verdict for a run that did not finish. number counts the runs from 1.
func (v *validation) rejectRun(run runResult, number int) finding {
	switch run.ending {
	case notBooted:
		return rejected(runs.DoesNotBoot, "the patched kernel does not boot ("+run.detail+")", excerpt(run.output))
	case notStarted:
		evidence := "the reproducer did not run on the patched build (" + run.detail + ")"
		return rejected(runs.Unverified, evidence, excerpt(run.output))
	}
	reject := func(verdict runs.Verdict, behaviour string) finding {
		evidence := fmt.Sprintf("the patched build %s, in run %d: %s", behaviour, number, run.report.Title)
		return rejected(verdict, evidence, text.Clip(run.report.Text, 2*maxExcerpt))
	}
	remains := crash.Same(v.original, run.report) || (v.original.IsLeak() && run.report.IsLeak())
	switch {
	case remains && v.note.Stale != "":
		return rejected(runs.Unverified, "the crash remains, but "+v.note.Stale, "")
	case remains:
		return reject(runs.StillCrashes, "still crashes")
	case run.report.IsHang():
		return reject(runs.Hangs, "hangs")
	}
	return reject(runs.OtherCrash, "crashes in another way")
}
