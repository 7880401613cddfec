package validator

import (
	"context"
	"errors"
	"fmt"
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

// stage groups the checks. BuildPatch runs the first stage, and Judge runs both.
type stage int

const (
	buildStage stage = iota
	runStage
)

// check is one row of the table of checks.
type check struct {
	// name is shown to the user.
	name  string
	stage stage
	// run returns an error only for a fault that is not the patch's.
	run func(*validation, context.Context) (finding, error)
	// extra marks a check that the published method does not have.
	extra bool
}

// checks run in this order, and the first to give a verdict ends the validation. To add one, write a method of
// validation that returns passed, flagged, rejected or notRun, and give it a row here.
var checks = []check{
	{name: "applies", stage: buildStage, run: (*validation).checkApplies},
	{name: "forbidden-edit", stage: buildStage, run: (*validation).checkForbidden, extra: true},
	{name: "builds", stage: buildStage, run: (*validation).checkBuilds},
	{name: "warnings", stage: runStage, run: (*validation).checkWarnings, extra: true},
	{name: "concerns", stage: runStage, run: (*validation).checkConcerns, extra: true},
	{name: "reproducer", stage: runStage, run: (*validation).checkReproducer},
	{name: "tests", stage: runStage, run: (*validation).checkTests, extra: true},
	{name: "corpus", stage: runStage, run: (*validation).checkCorpus, extra: true},
	{name: "neighbours", stage: runStage, run: (*validation).checkNeighbours, extra: true},
	{name: "checkpatch", stage: runStage, run: (*validation).checkStyle, extra: true},
}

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

// validation is the judging of one patch.
type validation struct {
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
	return v.validate(ctx, baseline, diff, buildStage)
}

// Judge gives a patch's verdict. It builds the patch again if the tree holds anything else by now.
func (v *Validator) Judge(ctx context.Context, baseline runs.Baseline, diff []byte) (runs.Judgement, error) {
	judgement, err := v.validate(ctx, baseline, diff, runStage)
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

// validate runs the checks, up to the end of the last stage.
func (v *Validator) validate(
	ctx context.Context, baseline runs.Baseline, diff []byte, last stage,
) (runs.Judgement, error) {
	original, err := store.Load[*crash.Report](ctx, v.blobs, baseline.Report)
	if err != nil {
		return runs.Judgement{}, err
	}
	current := &validation{Validator: v, baseline: baseline, original: original, diff: diff}
	defer current.release()
	return current.runChecks(ctx, last)
}

// runChecks records every check in the judgement, whether it runs or not.
func (v *validation) runChecks(ctx context.Context, last stage) (runs.Judgement, error) {
	v.Concerns = []runs.Concern{}
	if v.pinned.HasReproducer() && !v.baseline.Reproduced() {
		v.Verdict = runs.NotReproduced
		v.Summary = v.baseline.Summary
		v.Output = v.baseline.Output
	}
	for _, check := range checks {
		result, err := v.runCheck(ctx, check, last)
		if err != nil {
			return runs.Judgement{}, err
		}
		v.Checks = append(v.Checks, runs.Check{Name: check.name, Status: result.status, Evidence: result.evidence})
		if result.verdict != "" {
			v.Verdict = result.verdict
			v.Summary = strings.ToUpper(result.evidence[:1]) + result.evidence[1:] + "."
			v.Output = result.output
		}
	}
	return v.Judgement, nil
}

func (v *validation) runCheck(ctx context.Context, c check, last stage) (finding, error) {
	switch {
	case c.extra && !v.switches.ExtraChecks:
		return notRun("the paper profile leaves it out"), nil
	case c.stage > last || v.Verdict != "":
		return notRun("judging ended before this check"), nil
	}
	return c.run(v, ctx)
}

func (v *validation) release() {
	if v.tree != nil {
		_ = v.tree.Close() // closing the lock's file cannot leave it held
	}
}

// checkApplies tries the patch on the commit's own files, since a build tree also holds files that the user has not.
func (v *validation) checkApplies(ctx context.Context) (finding, error) {
	var err error
	v.changes, err = patch.Preview(ctx, v.diff, func(path string) ([]byte, error) { return v.repo.ReadFile(ctx, v.pinned.Commit, path) })
	if refusal, ok := errors.AsType[*patch.Refusal](err); ok {
		if refusal.Escapes {
			return rejected(runs.ForbiddenEdit, "the patch is forbidden: "+refusal.Reason, ""), nil
		}
		return rejected(runs.DoesNotApply, fmt.Sprintf("the patch does not apply to the files of commit %.12s "+
			"(those of submodules are not among them)", v.pinned.Commit), refusal.Reason), nil
	}
	return passed("changes %s of commit %.12s", text.Count(len(v.changes), "file"), v.pinned.Commit), err
}

func (v *validation) checkBuilds(ctx context.Context) (finding, error) {
	if !v.pinned.Builds() {
		return notRun("the case does not say how to build"), nil
	}
	var err error
	if v.tree, err = v.acquire(ctx); err != nil {
		return finding{}, err
	}
	err = v.buildPatched(ctx, v.tree, v.diff, v.changes)
	if refusal, ok := errors.AsType[*patch.Refusal](err); ok {
		return rejected(runs.DoesNotApply, "the patch changes lines that the build itself rewrites", refusal.Reason), nil
	}
	if failed, ok := errors.AsType[*buildFailure](err); ok {
		return rejected(runs.BuildFails, "the patched build "+failed.Error(), excerpt(failed.Output)), nil
	}
	return passed("rebuilt from the unpatched build's tree"), err
}

func (v *validation) checkReproducer(ctx context.Context) (finding, error) {
	if !v.pinned.HasReproducer() {
		return finding{status: runs.NotRun, verdict: runs.Unverified, evidence: "the case has no reproducer, so the patch is unverified"}, nil
	}
	if err := v.tree.MarkDirty(); err != nil {
		return finding{}, err
	}
	rate := crashRateBound(v.baseline.Crashes, v.baseline.Runs)
	trials, last := 0, trial{}
	for begin := time.Now(); v.wantsMoreCleanRuns(trials, rate, last, time.Since(begin)); trials++ {
		var err error
		if last, err = v.target.run(ctx, v.tree.Work(), &v.baseline); err != nil {
			return finding{}, err
		}
		if last.ending != finished {
			return v.reject(last, trials+1), nil
		}
	}
	if last.doubt != "" {
		v.Concerns = append(v.Concerns, runs.Concern{Kind: "reproducer-failed", Detail: last.doubt})
	}
	chance := luck(rate, trials)
	found := passed("no crash in %s, against %d of %d unpatched; a useless patch would pass at most %.2f%% of the time",
		text.Count(trials, "run"), v.baseline.Crashes, v.baseline.Runs, 100*chance)
	if chance >= allowedChance && v.switches.AdaptiveRuns {
		found.evidence += ", which is all that --confidence-time allowed"
		if v.baseline.Crashes < v.baseline.Runs {
			v.Concerns = append(v.Concerns, runs.Concern{Kind: "low-confidence", Detail: "the crash is flaky: " + found.evidence})
		}
	}
	return found, nil
}

func (v *validation) wantsMoreCleanRuns(trials int, rate float64, last trial, spent time.Duration) bool {
	if trials < max(1, v.target.leastRuns(last.took)) {
		return true
	}
	return v.switches.AdaptiveRuns && luck(rate, trials) >= allowedChance && trials < maxRuns && spent+last.took <= v.settings.ConfidenceTime
}

func (v *validation) reject(t trial, run int) finding {
	switch t.ending {
	case notBooted:
		return rejected(runs.DoesNotBoot, "the patched kernel does not boot ("+t.detail+")", excerpt(t.output))
	case unproved:
		return rejected(runs.Unverified, "the reproducer did not run on the patched build ("+t.detail+")", excerpt(t.output))
	}
	verdict, what := runs.OtherCrash, "crashes in another way"
	if crash.Same(v.original, t.report) || v.original.IsLeak() && t.report.IsLeak() {
		verdict, what = runs.StillCrashes, "still crashes"
	} else if t.report.IsHang() {
		verdict, what = runs.Hangs, "hangs"
	}
	return rejected(verdict, fmt.Sprintf("the patched build %s, in run %d: %s", what, run, t.report.Title), text.Clip(t.report.Text, 2*maxExcerpt))
}
