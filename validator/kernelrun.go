package validator

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/kernel/kbuild"
	"github.com/code-researcher/code-researcher/internal/kernel/symbolize"
	"github.com/code-researcher/code-researcher/internal/kernel/vm"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// A full run is the published method's, and outlasts the kernel's own detectors of hangs.
	fullVMs      = 4
	fullDuration = 10 * time.Minute
	// A crash comes at once if one guest shows it within promptTime, scaled for emulation.
	promptTime = 5 * time.Second
	// A patch for such a crash is run for promptMargin times as long as the slowest one took, and shortestRun at least.
	promptMargin = 10
	shortestRun  = 2 * time.Second
	// shortestSyzRun lets syz-execprog set up its sandbox and report some progress.
	shortestSyzRun = 20 * time.Second
	// One run of longRun or more is enough.
	longRun = time.Minute
	// testTime bounds the case's test, scaled for emulation: a kernel that hangs in it must not cost the hours that a build may.
	testTime = 10 * time.Minute
)

// plan is the size of one run.
type plan struct {
	vms      int
	duration time.Duration
}

// plans returns the runs to make, each only if the one before did not crash.
// The unpatched kernel gets a short run first, to find out whether its crash comes at once.
func (k *kernel) plans(accel vm.Accel, baseline *runs.Baseline) []plan {
	full := plan{cmp.Or(k.VMs, fullVMs), cmp.Or(k.Duration, fullDuration)}
	prompt, shortest := accel.Scale(promptTime), shortestRun
	if k.isSyz() {
		shortest = accel.Scale(shortestSyzRun)
		prompt += shortest
	}
	switch {
	case k.VMs != 0 || k.Duration != 0 || !k.switches.AdaptiveRuns:
		return []plan{full}
	case baseline == nil:
		return []plan{{1, prompt}, full}
	case baseline.Crashes == baseline.Runs && baseline.Slowest <= prompt:
		return []plan{{1, min(full.duration, max(shortest, promptMargin*baseline.Slowest))}}
	}
	return []plan{full}
}

func (k *kernel) leastRuns(took time.Duration) int {
	if took >= longRun || !k.switches.AdaptiveRuns {
		return 1
	}
	return k.settings.Runs
}

func (k *kernel) run(ctx context.Context, dirs buildtree.Dirs, baseline *runs.Baseline) (trial, error) {
	if !isPlainFile(dirs.Out(), kbuild.Image) || !isPlainFile(dirs.Out(), kbuild.VMLinux) {
		return trial{ending: notBooted, detail: "the build left no kernel"}, nil
	}
	machine, err := k.machine(ctx, dirs)
	if err != nil {
		return trial{}, err
	}
	job, err := k.reproducerJob(ctx, dirs, baseline)
	if err != nil {
		return trial{}, err
	}
	job.Patience = cmp.Or(k.pinned.Timeout, machine.Accel.Scale(patience))
	var t trial
	var before time.Duration
	for _, plan := range k.plans(machine.Accel, baseline) {
		job.Duration = plan.duration
		results, err := machine.RunMany(ctx, job, plan.vms)
		if err != nil {
			return t, err
		}
		if t, err = k.judgeGuests(ctx, dirs, results); err != nil {
			return t, err
		}
		if t.report != nil && t.report.IsLeak() {
			t.took = plan.duration // it was found after the run, but made within it
		}
		t.took += before
		if before += plan.duration; results[0].Ending == vm.Crashed || t.ending == notBooted {
			break
		}
	}
	if baseline == nil && t.ending == notBooted {
		return t, fault.Setup("the unpatched kernel does not boot (%s); correct kernel.config, kernel.cmdline, kernel.memory or kernel.image:\n%s",
			t.detail, t.output)
	}
	return t, nil
}

// isPlainFile refuses a link, by which a build could have us read a file of the host.
func isPlainFile(dir, name string) bool {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return false
	}
	defer root.Close()
	info, err := root.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// judgeGuests reads the results of one run: either all finished, or there is just the one that did not.
func (k *kernel) judgeGuests(ctx context.Context, dirs buildtree.Dirs, results []vm.Result) (t trial, err error) {
	first := results[0]
	t = trial{detail: text.Line(first.Detail, 300), output: first.Output, took: first.Ran}
	switch first.Ending {
	case vm.Finished:
		t.ending, t.detail = finished, describeGuests(results)
		if first.Status > 0 {
			t.doubt = fmt.Sprintf("the reproducer ends with exit status %d; check that the patch turns it away at the bug, "+
				"and not before. It printed: %s", first.Status, text.Line(text.Decode(first.Output), 300))
		}
	case vm.NotRun:
		t.ending = unproved
	case vm.NoBoot:
		t.ending, t.output = notBooted, []byte(bootLog(first.Console))
	case vm.Hung:
		t.ending, t.report = crashed, silentCrash(first, "hang without a report", crash.Hang)
	case vm.Lost:
		t.ending, t.report = crashed, silentCrash(first, "lost connection to test machine", crash.Other)
	case vm.Crashed:
		t.ending = crashed
		t.report, err = k.readReport(ctx, dirs, first)
	}
	return t, err
}

func describeGuests(results []vm.Result) string {
	runs := 0
	for _, result := range results {
		runs += result.Runs
	}
	detail := fmt.Sprintf("the reproducer was started %s in %s", text.Count(runs, "time"), text.Count(len(results), "VM"))
	if status := results[0].Status; status >= 0 {
		return fmt.Sprintf("%s, and first ended with exit status %d", detail, status)
	}
	return detail + ", and was still working when its time was up"
}

func (k *kernel) readReport(ctx context.Context, dirs buildtree.Dirs, result vm.Result) (*crash.Report, error) {
	console, err := symbolize.Kernel(ctx, filepath.Join(dirs.Out(), kbuild.VMLinux), k.box(dirs, false).Path(guestSrc), result.Console)
	if err != nil {
		return nil, err
	}
	report, err := crash.Parse(bytes.NewReader(console))
	if errors.Is(err, crash.ErrNoCrash) {
		return silentCrash(result, "unreadable kernel report", crash.Other), nil
	}
	return report, err
}

// silentCrash makes a report for a guest that failed without printing one.
func silentCrash(result vm.Result, title string, class crash.Class) *crash.Report {
	return &crash.Report{
		Title: title, Kind: title, Class: class, Kernel: true, Stacks: []crash.Stack{},
		Text: fmt.Sprintf("%s: %s\n\nThe end of the console:\n%s", title, tidy([]byte(result.Detail)), excerpt(result.Console)),
	}
}

// bootLog returns the report that ended a boot, or else the end of the console.
func bootLog(console []byte) string {
	if report, err := crash.Parse(bytes.NewReader(console)); err == nil {
		return text.Clip(report.Text, maxExcerpt)
	}
	return excerpt(console)
}

// test runs the case's test in a guest. A guest that does not get to the end of it fails it.
func (k *kernel) test(ctx context.Context, dirs buildtree.Dirs) (sandbox.Result, error) {
	machine, err := k.machine(ctx, dirs)
	if err != nil {
		return sandbox.Result{}, err
	}
	files, err := k.guestFiles(ctx, true, true)
	if err != nil {
		return sandbox.Result{}, err
	}
	result, err := machine.Run(ctx, vm.Job{
		Files: files, Patience: min(k.settings.BuildTimeout, machine.Accel.Scale(testTime)),
		Args: slices.Concat([]string{"/bin/sh", "-c", `exec env "$@"`, "sh"}, k.pinned.Environ(), sandbox.Shell(k.pinned.Test)),
	})
	if result.Ending == vm.Finished {
		return sandbox.Result{Output: result.Output, ExitCode: result.Status, Took: result.Ran}, err
	}
	output := fmt.Appendf(result.Output, "\nThe guest did not finish (%s: %s):\n%s", result.Ending, result.Detail, bootLog(result.Console))
	return sandbox.Result{Output: output, ExitCode: 1, TimedOut: result.Ending == vm.Hung, Took: result.Ran}, err
}
