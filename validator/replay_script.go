package validator

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/validator/internal/logdiff"
)

// scriptRun is what a counterexample's script did on one build.
type scriptRun struct {
	sandbox.Result
	job scriptJob
	// report is the crash that the script showed, or claimed to.
	report *crash.Report
	// doubt says why that crash does not count.
	doubt string
	// changed names a tracked file that the script wrote to.
	changed string
}

func (r scriptRun) wasStopped() bool { return r.TimedOut || r.OutOfMemory }

// answersLike reports whether both runs ended in the same way, and printed the same.
func (r scriptRun) answersLike(other scriptRun) bool {
	return r.endsLike(other) && logdiff.Normalize(r.Output) == logdiff.Normalize(other.Output)
}

// endsLike reports whether both runs showed the same crash, or else ended with the same status.
func (r scriptRun) endsLike(other scriptRun) bool {
	if r.report != nil && other.report != nil {
		return crash.Same(r.report, other.report)
	}
	return r.report == other.report && r.ExitCode == other.ExitCode && r.wasStopped() == other.wasStopped()
}

// replayScript runs a script on both builds. It can raise a concern, but never rejects the patch,
// because a script may use the project's code in a way that is not allowed.
func (v *validation) replayScript(ctx context.Context, c runs.Counterexample) (replayed, error) {
	if sendsCrashSignal.MatchString(c.Script) {
		return showed(runs.Void, sentSignal), nil
	}
	job := scriptJob{text: c.Script, limit: v.scriptTime(v.baseline)}
	after, err := v.tryScript(ctx, v.patched, job)
	if err != nil {
		return replayed{}, err
	}
	before, err := v.tryScript(ctx, v.tree.Unpatched(), job)
	if err != nil {
		return replayed{}, err
	}
	result := v.judgeScript(c, before, after)
	if result.effect == runs.Doubts {
		job.launcher = withOtherProcessIDs
		again, err := v.tryScript(ctx, v.patched, job)
		if err != nil {
			return replayed{}, err
		}
		if reason := whyNotConfirmed(before, after, again); reason != "" {
			result = showed(runs.Void, "%s", reason)
		}
	}
	result.output = bothOutputs(job.answer(after.Result, patchedShare), job.answer(before.Result, unpatchedShare))
	return result, nil
}

// tryScript runs a script on a fresh copy of a build, and watches for the ways in which it could fake a failure.
func (v *validation) tryScript(ctx context.Context, build *buildtree.Build, job scriptJob) (scriptRun, error) {
	tracked, err := v.trackedFiles(ctx)
	if err != nil {
		return scriptRun{}, err
	}
	files, err := build.Copy(ctx)
	if err != nil {
		return scriptRun{}, err
	}
	defer files.Close()
	p := program{v.Validator}
	stock := takeStock(files, v.checkout)
	seal := newSeal()
	job.env = seal.env(p)
	result, err := p.runScript(ctx, files, job)
	if err != nil {
		return scriptRun{}, err
	}
	run := scriptRun{Result: result, job: job, changed: stock.firstChanged(v.checkout, tracked)}
	run.Output = seal.removeFrom(result.Output)
	if run.report, err = scriptCrash(run.Result); run.report != nil {
		run.doubt = run.doubtCrash(stock, seal.framesIn(result.Output))
	}
	return run, err
}

// trackedFiles returns the paths of the commit's files and of those that the patch adds.
func (v *validation) trackedFiles(ctx context.Context) ([]string, error) {
	entries, err := v.repo.Entries(ctx, v.pinned.Commit)
	var paths []string
	for _, entry := range entries {
		paths = append(paths, entry.Path)
	}
	for _, change := range v.changes {
		paths = append(paths, change.Path)
	}
	return paths, err
}

// scriptCrash returns the crash that a script shows, or nil. Unlike findCrash, it blames nothing on the machine,
// since a script can print or do anything.
func scriptCrash(result sandbox.Result) (*crash.Report, error) {
	report, err := crash.Parse(bytes.NewReader(result.Output))
	switch {
	case err == nil && !report.MayBeHealthy():
		return report, nil
	case err != nil && !errors.Is(err, crash.ErrNoCrash):
		return nil, err
	case result.Signal != 0 && !result.TimedOut && !result.OutOfMemory:
		return crash.FromSignal(result.Signal, result.Output), nil
	}
	if match := signalMessage.FindSubmatch(result.Output); match != nil {
		return crash.FromSignal(signalsByMessage[string(match[1])], result.Output), nil
	}
	return nil, nil
}

func (v *validation) judgeScript(c runs.Counterexample, before, after scriptRun) replayed {
	for _, run := range []scriptRun{after, before} {
		if run.changed != "" {
			return showed(runs.Void, "the script changes or touches %s, and may not write to a tracked file",
				run.changed)
		}
	}
	if after.doubt != "" {
		return showed(runs.Void, "%s", after.doubt)
	}
	if after.report == nil {
		return judgeAnswer(c, before, after)
	}
	title := after.report.Title
	switch {
	case crash.Same(v.original, after.report):
		return showed(runs.Doubts, "a script still shows a crash like the one under repair: %s", title)
	case before.report == nil:
		return showed(runs.Doubts, "a script crashes only the patched build: %s", title)
	case !before.endsLike(after):
		return showed(runs.Doubts, "a script that failed with %s now fails with %s", before.report.Title, title)
	case c.Unrelated:
		return showed(runs.OldBug, "the script shows another bug, the same on both builds: %s", title)
	}
	return showed(runs.Doubts, "a script shows another crash, with and without the patch: %s", title)
}

// judgeAnswer judges a script that shows no crash on the patched build.
func judgeAnswer(c runs.Counterexample, before, after scriptRun) replayed {
	ending := after.job.ending(after.Result)
	if complaint, failed := crash.SanitizerFailure(after.Output); failed {
		return showed(runs.Void, "the sanitizer could not do its work under the script: %s", complaint)
	}
	switch {
	case after.wasStopped():
		return showed(runs.Void, "the script did not end by itself on the patched build: it was %s", ending)
	case isMissingProgram(after.ExitCode):
		return showed(runs.Void, "the script ends with %s, which means a missing program", ending)
	case before.report != nil && (after.OK() || c.Rule == ""):
		return showed(runs.Survived, "the script crashes only the unpatched build: %s", before.report.Title)
	case after.OK():
		return showed(runs.Survived, "the script succeeds on the patched build")
	case c.Rule == "":
		return showed(runs.Void, "the script ends with %s, but shows no crash and cites no rule", ending)
	case before.answersLike(after) && c.Unrelated:
		return showed(runs.OldBug, "both builds answer alike, with %s", ending)
	case before.answersLike(after):
		return showed(runs.Doubts, "a script fails with %s, and both builds answer alike", ending)
	}
	return showed(runs.Doubts, "a script fails with %s on the patched build, and %s", ending, describeUnpatched(before))
}

func isMissingProgram(status int) bool { return status == 126 || status == 127 }

func describeUnpatched(before scriptRun) string {
	switch {
	case before.report != nil:
		return fmt.Sprintf("crashes the unpatched one (%s)", before.report.Title)
	case before.OK():
		return "succeeds on the unpatched one"
	}
	return "gets another answer from the unpatched one"
}

// whyNotConfirmed says why a second run on the patched build does not bear out the first, if it does not.
func whyNotConfirmed(before, first, second scriptRun) string {
	onlyOutputDiffers := first.report == nil && first.endsLike(before)
	switch {
	case !first.endsLike(second) || second.doubt != "" || onlyOutputDiffers && !first.answersLike(second):
		return "the script does not give the same result twice on the patched build"
	case first.report != nil && signalWasSent(first.report, second.report):
		return sentSignal
	}
	return ""
}
