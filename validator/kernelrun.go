package validator

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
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
	// A crash is quick if one guest shows it within quickCrashTime, scaled for emulation.
	quickCrashTime = 5 * time.Second
	// A patch for a quick crash is run for quickCrashMargin times as long as the slowest crash took,
	// and for shortestRun at least.
	quickCrashMargin = 10
	shortestRun      = 2 * time.Second
	// shortestSyzRun lets syz-execprog set up its sandbox and report some progress.
	shortestSyzRun = 20 * time.Second
	// One run of longRun or more is enough.
	longRun = time.Minute
	// testTime bounds the case's test, and is scaled for emulation.
	// A kernel that hangs in the test must not cost the hours that a build may.
	testTime = 10 * time.Minute
)

// plan is the size of one run.
type plan struct {
	vms      int
	duration time.Duration
}

// plans returns the runs to make, each only if the one before did not crash.
// The unpatched kernel gets a short run first, to find out whether its crash is quick.
func (k *kernel) plans(accel vm.Accel, baseline *runs.Baseline) []plan {
	full := plan{cmp.Or(k.VMs, fullVMs), cmp.Or(k.Duration, fullDuration)}
	quick := accel.Scale(quickCrashTime)
	shortest := shortestRun
	if k.isSyz() {
		shortest = accel.Scale(shortestSyzRun)
		quick += shortest
	}
	switch {
	case k.VMs != 0 || k.Duration != 0 || !k.switches.AdaptiveRuns:
		return []plan{full}
	case baseline == nil:
		return []plan{{1, quick}, full}
	case baseline.Crashes == baseline.Runs && baseline.Slowest <= quick:
		return []plan{{1, min(full.duration, max(shortest, quickCrashMargin*baseline.Slowest))}}
	}
	return []plan{full}
}

func (k *kernel) leastRuns(took time.Duration) int {
	if took >= longRun || !k.switches.AdaptiveRuns {
		return 1
	}
	return k.settings.Runs
}

// open makes no copy, since a guest writes nothing to the tree.
func (*kernel) open(ctx context.Context, build *buildtree.Build) (*buildtree.Copy, error) {
	return build.View(ctx)
}

// need counts a core for each guest of the largest run that may come.
func (k *kernel) need(baseline *runs.Baseline) buildtree.Need {
	accel, _ := k.accel() // the run itself reports a missing QEMU
	plans := k.plans(accel, baseline)
	guests := plans[len(plans)-1].vms
	return buildtree.Need{Cores: guests, Memory: int64(guests*cmp.Or(k.Memory, defaultMemory)) << 20}
}

func (k *kernel) runner(files *buildtree.Copy, baseline *runs.Baseline) runner {
	return kernelRunner{k, files, baseline}
}

type kernelRunner struct {
	kernel   *kernel
	files    *buildtree.Copy
	baseline *runs.Baseline
}

func (r kernelRunner) run(ctx context.Context) (runResult, error) {
	begin := time.Now()
	run, err := r.kernel.run(ctx, r.files, r.baseline)
	run.cost = time.Since(begin)
	return run, err
}

func (kernelRunner) expect(*crash.Report) {}
func (kernelRunner) close()               {}

func (k *kernel) run(ctx context.Context, files *buildtree.Copy, baseline *runs.Baseline) (runResult, error) {
	if !isPlainFile(files.Out(), k.arch.Image) || !isPlainFile(files.Out(), kbuild.VMLinux) {
		return runResult{ending: notBooted, detail: "the build left no kernel"}, nil
	}
	machine, err := k.machine(ctx, files)
	if err != nil {
		return runResult{}, err
	}
	job, err := k.reproducerJob(ctx, files, baseline)
	if err != nil {
		return runResult{}, err
	}
	job.Grace = k.grace(machine.Accel)
	var run runResult
	var earlierPlans time.Duration
	for _, plan := range k.plans(machine.Accel, baseline) {
		job.Duration = plan.duration
		results, err := machine.RunMany(ctx, job, plan.vms)
		if err != nil {
			return runResult{}, err
		}
		if run, err = k.classifyGuests(ctx, files, results); err != nil {
			return runResult{}, err
		}
		if run.report != nil && run.report.IsLeak() {
			run.took = plan.duration // the leak was found after the run, but made within it
		}
		run.took += earlierPlans
		earlierPlans += plan.duration
		if results[0].Ending == vm.Crashed || run.ending == notBooted {
			break
		}
	}
	if baseline == nil && run.ending == notBooted {
		return runResult{}, configFault{fault.Setup("the unpatched kernel does not boot (%s); "+
			"correct kernel.config, kernel.cmdline, kernel.memory or kernel.image:\n%s", run.detail, run.output)}
	}
	return run, nil
}

// grace is how long a program may overrun or stay blocked.
func (k *kernel) grace(accel vm.Accel) time.Duration {
	return vm.Stretch(cmp.Or(k.pinned.Timeout, accel.Scale(defaultGrace)))
}

// classifyGuests reads the results of one run. Either all the guests finished, or there is just the one that did not.
func (k *kernel) classifyGuests(ctx context.Context, files *buildtree.Copy, results []vm.Result) (runResult, error) {
	first := results[0]
	run := runResult{detail: text.Line(first.Detail, 300), output: first.Output, took: first.Ran}
	switch first.Ending {
	case vm.Finished:
		run.ending = finished
		run.detail = describeGuests(results)
		if first.Status > 0 {
			run.doubt = fmt.Sprintf("the reproducer ends with exit status %d; "+
				"check that the patch turns it away at the bug, and not before. It printed: %s",
				first.Status, text.Line(text.Decode(first.Output), 300))
		}
	case vm.NotRun:
		run.ending = notStarted
	case vm.NoBoot:
		run.ending = notBooted
		run.output = []byte(bootLog(first.Console))
	case vm.Hung:
		run.ending = crashed
		run.report = silentCrash(first, silentHang, crash.Hang)
	case vm.Lost:
		run.ending = crashed
		run.report = silentCrash(first, silentReset, crash.Other)
	case vm.Crashed:
		report, err := k.readReport(ctx, files, first)
		if err != nil {
			return runResult{}, err
		}
		run.ending = crashed
		run.report = report
	}
	return run, nil
}

func describeGuests(results []vm.Result) string {
	starts := 0
	for _, result := range results {
		starts += result.Runs
	}
	detail := fmt.Sprintf("the reproducer was started %s in %s",
		text.Count(starts, "time"), text.Count(len(results), "VM"))
	if status := results[0].Status; status >= 0 {
		return fmt.Sprintf("%s, and first ended with exit status %d", detail, status)
	}
	return detail + ", and was still working when its time was up"
}

// symbolized returns a console with a file and a line for each frame.
func (k *kernel) symbolized(ctx context.Context, files *buildtree.Copy, console []byte) ([]byte, error) {
	if len(console) == 0 {
		return nil, nil
	}
	sources := k.checkout
	if k.settings.NoSandbox {
		sources = files.BuiltAt.Src()
	}
	return symbolize.Kernel(ctx, filepath.Join(files.Out(), kbuild.VMLinux), sources, console)
}

func (k *kernel) readReport(ctx context.Context, files *buildtree.Copy, result vm.Result) (*crash.Report, error) {
	console, err := k.symbolized(ctx, files, result.Console)
	if err != nil {
		return nil, err
	}
	report, err := crash.Parse(bytes.NewReader(console))
	if errors.Is(err, crash.ErrNoCrash) {
		return silentCrash(result, "unreadable kernel report", crash.Other), nil
	}
	return report, err
}

// These are the titles for a guest that failed without a word.
const (
	silentHang  = "hang without a report"
	silentReset = "lost connection to test machine"
)

// silentCrash makes a report for a guest that failed without printing one.
func silentCrash(result vm.Result, title string, class crash.Class) *crash.Report {
	return &crash.Report{
		Title: title, Kind: title, Class: class, Kernel: true, Stacks: []crash.Stack{},
		Text: fmt.Sprintf("%s: %s\n\nThe end of the console since the boot:\n%s",
			title, printable([]byte(result.Detail)), cmp.Or(excerpt(result.JobConsole), "[nothing]")),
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
func (k *kernel) test(ctx context.Context, files *buildtree.Copy, limit time.Duration) (sandbox.Result, error) {
	machine, err := k.machine(ctx, files)
	if err != nil {
		return sandbox.Result{}, err
	}
	guestFiles, err := k.guestFiles(true, true)
	if err != nil {
		return sandbox.Result{}, err
	}
	setEnv := []string{"/bin/sh", "-c", `exec env "$@"`, "sh"}
	result, err := machine.Run(ctx, vm.Job{
		Files: guestFiles,
		Args:  slices.Concat(setEnv, k.pinned.Environ(), sandbox.Shell(k.pinned.Test)),
		Grace: vm.Stretch(min(limit, machine.Accel.Scale(testTime))),
	})
	if err != nil {
		return sandbox.Result{}, err
	}
	if result.Ending == vm.Finished {
		return sandbox.Result{Output: result.Output, ExitCode: result.Status, Took: result.Ran}, nil
	}
	output := fmt.Appendf(result.Output, "\nThe guest did not finish (%s: %s):\n%s",
		result.Ending, result.Detail, bootLog(result.Console))
	return sandbox.Result{Output: output, ExitCode: 1, TimedOut: result.Ending == vm.Hung, Took: result.Ran}, nil
}
