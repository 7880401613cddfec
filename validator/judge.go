package validator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/validator/internal/patchcheck"
)

// check is one stage of a hearing. Its function returns the status and the evidence.
type check struct {
	name string
	run  func(*hearing, context.Context) (finding, error)
	// extra marks a check that the published method does not have.
	extra bool
}

// The checks run in this order, and the first to give a verdict ends the hearing.
var (
	buildChecks = []check{
		{name: "applies", run: (*hearing).checkApplies},
		{name: "forbidden-edit", run: (*hearing).checkForbidden, extra: true},
		{name: "builds", run: (*hearing).checkBuilds},
	}
	runChecks = []check{
		{name: "warnings", run: (*hearing).checkWarnings, extra: true},
		{name: "concerns", run: (*hearing).checkConcerns, extra: true},
		{name: "reproducer", run: (*hearing).checkReproducer},
		{name: "tests", run: (*hearing).checkTests, extra: true},
		{name: "corpus", run: (*hearing).checkCorpus, extra: true},
		{name: "neighbours", run: (*hearing).checkNeighbours, extra: true},
		{name: "checkpatch", run: (*hearing).checkStyle, extra: true},
	}
)

// finding is the outcome of a check. A verdict rejects the patch.
type finding struct {
	status   runs.Status
	evidence string
	verdict  runs.Verdict
	output   string
}

func passed(format string, args ...any) finding {
	return finding{status: runs.Passed, evidence: fmt.Sprintf(format, args...)}
}

func notRun(reason string) finding { return finding{status: runs.NotRun, evidence: reason} }

func rejected(verdict runs.Verdict, evidence, output string) finding {
	return finding{status: runs.Failed, verdict: verdict, evidence: evidence, output: output}
}

// hearing is the judging of one patch.
type hearing struct {
	*Validator
	runs.Judgement
	baseline runs.Baseline
	// original is the crash that the patch should stop.
	original *crash.Report
	diff     []byte
	changes  []patch.Change
	// tree is set once the patch has been built.
	tree *buildtree.Lease
	// displaced means that the tree may no longer hold the patch's build.
	displaced bool
	// read is set once the patch has been checked for forbidden edits.
	read patchcheck.Patch
}

// BuildPatch applies and builds a patch. The judgement has a verdict only if that rejects it.
func (v *Validator) BuildPatch(ctx context.Context, baseline runs.Baseline, diff []byte) (runs.Judgement, error) {
	return v.hear(ctx, baseline, diff, len(buildChecks))
}

// Judge gives a patch's verdict. It builds the patch again if the tree holds anything else by now.
func (v *Validator) Judge(ctx context.Context, baseline runs.Baseline, diff []byte) (runs.Judgement, error) {
	judgement, err := v.hear(ctx, baseline, diff, len(buildChecks)+len(runChecks))
	if err != nil || judgement.Verdict != "" {
		return judgement, err
	}
	var checked []string
	for _, check := range judgement.Checks {
		if check.Status == runs.Passed {
			checked = append(checked, check.Name)
		}
	}
	judgement.Verdict = runs.Accepted
	judgement.Summary = "The crash no longer reproduces. Checks passed: " + strings.Join(checked, ", ") + "."
	if count := len(judgement.Concerns); count > 0 {
		judgement.Summary += " A reviewer must look at " + text.Count(count, "concern") + "."
	}
	return judgement, nil
}

// hear runs the first count checks.
func (v *Validator) hear(ctx context.Context, baseline runs.Baseline, diff []byte, count int) (runs.Judgement, error) {
	original, err := store.Load[*crash.Report](ctx, v.blobs, baseline.Report)
	if err != nil {
		return runs.Judgement{}, err
	}
	h := &hearing{Validator: v, baseline: baseline, original: original, diff: diff}
	defer h.release()
	h.Concerns = []runs.Concern{}
	if v.pinned.HasReproducer() && !baseline.Reproduced() {
		h.Verdict, h.Summary, h.Output = runs.NotReproduced, baseline.Summary, baseline.Output
	}
	for i, check := range slices.Concat(buildChecks, runChecks) {
		found := notRun("judging ended before this check")
		if check.extra && !v.switches.ExtraChecks {
			found = notRun("the paper profile leaves it out")
		} else if i < count && h.Verdict == "" {
			if found, err = check.run(h, ctx); err != nil {
				return runs.Judgement{}, err
			}
		}
		h.Checks = append(h.Checks, runs.Check{Name: check.name, Status: found.status, Evidence: found.evidence})
		if found.verdict != "" {
			h.Verdict, h.Summary, h.Output = found.verdict, strings.ToUpper(found.evidence[:1])+found.evidence[1:]+".", found.output
		}
	}
	return h.Judgement, nil
}

func (h *hearing) release() {
	if h.tree != nil {
		_ = h.tree.Close() // closing the lock's file cannot leave it held
	}
}

// checkApplies tries the patch on the commit's own files, since a build tree also holds files that the user has not.
func (h *hearing) checkApplies(ctx context.Context) (finding, error) {
	var err error
	h.changes, err = patch.Preview(ctx, h.diff, func(path string) ([]byte, error) { return h.repo.ReadFile(ctx, h.pinned.Commit, path) })
	if refusal, ok := errors.AsType[*patch.Refusal](err); ok {
		if refusal.Escapes {
			return rejected(runs.ForbiddenEdit, "the patch is forbidden: "+refusal.Reason, ""), nil
		}
		return rejected(runs.DoesNotApply, fmt.Sprintf("the patch does not apply to the files of commit %.12s "+
			"(those of submodules are not among them)", h.pinned.Commit), refusal.Reason), nil
	}
	return passed("changes %s of commit %.12s", text.Count(len(h.changes), "file"), h.pinned.Commit), err
}

func (h *hearing) checkBuilds(ctx context.Context) (finding, error) {
	if !h.pinned.Builds() {
		return notRun("the case does not say how to build"), nil
	}
	var err error
	if h.tree, err = h.acquire(ctx); err != nil {
		return finding{}, err
	}
	err = h.buildPatched(ctx, h.tree, h.diff, h.changes)
	if refusal, ok := errors.AsType[*patch.Refusal](err); ok {
		return rejected(runs.DoesNotApply, "the patch changes lines that the build itself rewrites", refusal.Reason), nil
	}
	if failed, ok := errors.AsType[*buildFailure](err); ok {
		return rejected(runs.BuildFails, "the patched build "+failed.Error(), excerpt(failed.Output)), nil
	}
	return passed("rebuilt from the unpatched build's tree"), err
}

func (h *hearing) checkReproducer(ctx context.Context) (finding, error) {
	if !h.pinned.HasReproducer() {
		return finding{status: runs.NotRun, verdict: runs.Unverified, evidence: "the case has no reproducer, so the patch is unverified"}, nil
	}
	if err := h.tree.MarkDirty(); err != nil {
		return finding{}, err
	}
	rate := crashRateBound(h.baseline.Crashes, h.baseline.Runs)
	trials, last := 0, trial{}
	for begin := time.Now(); h.wantsMoreCleanRuns(trials, rate, last, time.Since(begin)); trials++ {
		var err error
		if last, err = h.target.run(ctx, h.tree.Work(), &h.baseline); err != nil {
			return finding{}, err
		}
		if last.ending != finished {
			return h.reject(last, trials+1), nil
		}
	}
	if last.doubt != "" {
		h.Concerns = append(h.Concerns, runs.Concern{Kind: "reproducer-failed", Detail: last.doubt})
	}
	chance := luck(rate, trials)
	found := passed("no crash in %s, against %d of %d unpatched; a useless patch would pass at most %.2f%% of the time",
		text.Count(trials, "run"), h.baseline.Crashes, h.baseline.Runs, 100*chance)
	if chance >= allowedChance && h.switches.AdaptiveRuns {
		found.evidence += ", which is all that --confidence-time allowed"
		if h.baseline.Crashes < h.baseline.Runs {
			h.Concerns = append(h.Concerns, runs.Concern{Kind: "low-confidence", Detail: "the crash is flaky: " + found.evidence})
		}
	}
	return found, nil
}

func (h *hearing) wantsMoreCleanRuns(trials int, rate float64, last trial, spent time.Duration) bool {
	if trials < max(1, h.target.leastRuns(last.took)) {
		return true
	}
	return h.switches.AdaptiveRuns && luck(rate, trials) >= allowedChance && trials < maxRuns && spent+last.took <= h.settings.ConfidenceTime
}

func (h *hearing) reject(t trial, run int) finding {
	switch t.ending {
	case notBooted:
		return rejected(runs.DoesNotBoot, "the patched kernel does not boot ("+t.detail+")", excerpt(t.output))
	case unproved:
		return rejected(runs.Unverified, "the reproducer did not run on the patched build ("+t.detail+")", excerpt(t.output))
	}
	verdict, what := runs.OtherCrash, "crashes in another way"
	if crash.Same(h.original, t.report) || h.original.IsLeak() && t.report.IsLeak() {
		verdict, what = runs.StillCrashes, "still crashes"
	} else if t.report.IsHang() {
		verdict, what = runs.Hangs, "hangs"
	}
	return rejected(verdict, fmt.Sprintf("the patched build %s, in run %d: %s", what, run, t.report.Title), text.Clip(t.report.Text, 2*maxExcerpt))
}
