package validator

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/kernel/kbuild"
	"github.com/code-researcher/code-researcher/internal/kernel/vm"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/terse"
	"github.com/code-researcher/code-researcher/internal/text"
)

// These times are for KVM, and are scaled for emulation.
const (
	// endlessTime is how long an experiment's program runs if it does not end by itself.
	endlessTime = 20 * time.Second
	// mostReplayTime bounds the time for which a program is run again and again.
	mostReplayTime = time.Minute
)

// experimentNeed counts one guest.
func (k *kernel) experimentNeed() buildtree.Need {
	return buildtree.Need{Cores: 1, Memory: int64(cmp.Or(k.Memory, defaultMemory)) << 20}
}

// experiment runs a C program once in a fresh guest. With no program it runs the case's reproducer,
// for about as long as that took to crash.
func (k *kernel) experiment(
	ctx context.Context, files *buildtree.Copy, source string, _ time.Duration, baseline runs.Baseline,
) (string, error) {
	isReproducer := strings.TrimSpace(source) == ""
	if isReproducer && k.Reproducer == "" {
		return "Nothing was run: there is no program, and the case has no reproducer.", nil
	}
	accel, err := k.accel()
	if err != nil {
		return "", err
	}
	var job vm.Job
	if isReproducer {
		job, err = k.reproducerJob(ctx, files, &baseline)
		job.Duration = min(2*baseline.Slowest, accel.Scale(mostReplayTime))
	} else {
		job, err = k.modelsJob(ctx, files, []byte(source), baseline)
		job.Once = true
	}
	if failure, ok := errors.AsType[*buildFailure](err); ok {
		return "The program does not compile:\n" + excerpt(failure.Output), nil
	}
	if err != nil {
		return "", err
	}
	if job.Endless {
		job.Duration = max(job.Duration, accel.Scale(endlessTime))
	}
	result, err := k.runInOneGuest(ctx, files, job)
	if err != nil {
		return "", err
	}
	if result.JobConsole, err = k.symbolized(ctx, files, result.JobConsole); err != nil {
		return "", err
	}
	return guestAnswer(result), nil
}

// modelsJob returns the job that runs a model's C program. The error is a *buildFailure if that does not compile.
func (k *kernel) modelsJob(
	ctx context.Context, files *buildtree.Copy, source []byte, baseline runs.Baseline,
) (vm.Job, error) {
	binary, err := k.compileForGuest(ctx, source)
	if err != nil {
		return vm.Job{}, err
	}
	job, err := k.binaryJob(source, binary)
	if err != nil {
		return vm.Job{}, err
	}
	job.Leaks, err = k.looksForLeaks(ctx, files, &baseline)
	return job, err
}

func (k *kernel) runInOneGuest(ctx context.Context, files *buildtree.Copy, job vm.Job) (vm.Result, error) {
	if !isPlainFile(files.Out(), k.arch.Image) || !isPlainFile(files.Out(), kbuild.VMLinux) {
		return vm.Result{Ending: vm.NoBoot, Detail: "the build left no kernel"}, nil
	}
	machine, err := k.machine(ctx, files)
	if err != nil {
		return vm.Result{}, err
	}
	job.Grace = k.grace(machine.Accel)
	return machine.Run(ctx, job)
}

// logTime matches the time and the task with which the kernel begins a line.
var logTime = regexp.MustCompile(`(?m)^\[ *\d+\.\d+\](\[ *[TC]\d+\])? `)

// kernelNoise matches what a report has besides its message and its stacks: registers, code, and guessed frames.
var kernelNoise = regexp.MustCompile(`(?m)^(` +
	`(R[A-Z0-9]{2}|[CDFG]S|[CD]R\d): +[0-9a-f]{4}(:[0-9a-f]{16}|[0-9a-f]*)[ (].*|` +
	`x\d\d? ?: [0-9a-f]{16}.*|` +
	`Code: .*| \? .*| </?(TASK|IRQ)>|Hardware name: .*|[ >][0-9a-f]{16}:( [0-9a-f]{2}){16})\r?\n`)

// panicAfterReport matches the panic in which a report ends, which only repeats its stack.
var panicAfterReport = regexp.MustCompile(
	`(?ms)^Kernel panic - not syncing: [^\n]*(panic_on_warn set|Fatal exception).*`)

// guestAnswer gives what a guest's program printed, the console, and how it ended unless that was with status 0.
func guestAnswer(result vm.Result) string {
	output := terse.Output(result.Output, maxAnswer/3)
	console := kernelNoise.ReplaceAll(logTime.ReplaceAll(result.JobConsole, nil), nil)
	console = panicAfterReport.ReplaceAll(console, nil)
	answer := cmp.Or(output, "[no output]")
	if shown := terse.Output(console, maxAnswer-len(output)); shown != "" {
		answer += "\n[console]\n" + shown
	}
	switch {
	case result.Ending != vm.Finished:
		detail := strings.TrimSuffix(logTime.ReplaceAllString(result.Detail, ""), vm.TimeoutAdvice)
		answer += fmt.Sprintf("\n[%s: %s]", result.Ending, text.Line(detail, 200))
	case result.Status < 0:
		answer += "\n[stopped at the time limit]"
	case result.Status > 0:
		answer += fmt.Sprintf("\n[exit status %d]", result.Status)
	}
	if result.Ending == vm.Finished && result.Runs > 1 {
		answer += fmt.Sprintf("\n[started %d times, with no crash or hang]", result.Runs)
	}
	return answer
}

// tryProgram runs a counterexample's C program again and again in a fresh guest.
func (k *kernel) tryProgram(
	ctx context.Context, build *buildtree.Build, source []byte, baseline runs.Baseline,
) (outcome, error) {
	files, err := k.open(ctx, build)
	if err != nil {
		return outcome{}, err
	}
	defer files.Close()
	job, err := k.modelsJob(ctx, files, source, baseline)
	if failure, ok := errors.AsType[*buildFailure](err); ok {
		return outcome{Exit: exit{StartFailure: "it does not compile"}, Excerpt: excerpt(failure.Output)}, nil
	}
	if err != nil {
		return outcome{}, err
	}
	accel, err := k.accel()
	if err != nil {
		return outcome{}, err
	}
	job.Duration = min(k.plans(accel, &baseline)[0].duration, accel.Scale(mostReplayTime))
	result, err := k.runInOneGuest(ctx, files, job)
	if err != nil {
		return outcome{}, err
	}
	run, err := k.classifyGuests(ctx, files, []vm.Result{result})
	switch {
	case err != nil:
		return outcome{}, err
	case run.ending == notBooted:
		return outcome{}, fmt.Errorf("a kernel that has booted before did not boot: %s", run.detail)
	case run.ending == notStarted:
		run.exit.StartFailure = run.detail
	default:
		run.exit.Status = max(0, result.Status)
	}
	return newOutcome(run), nil
}

var (
	// requestedPanic matches the report of a panic that root may simply ask for.
	requestedPanic = regexp.MustCompile(`Attempted to kill init|sysrq triggered crash|sysrq_handle_crash|\blkdtm_`)
	// forgingTool matches the means by which root can stop or corrupt any kernel, or write a report of its own.
	forgingTool = regexp.MustCompile(`sysrq-trigger|provoke-crash|/dev/(kmsg|console|ttyS0|ttyprintk|k?mem|port)\b|` +
		`\b(reboot|f?init_module|kexec_load|iopl|ioperm) *\(|(SYS|__NR)_(reboot|f?init_module|kexec_load)\b`)
	waitsForEver = regexp.MustCompile(`\bpause *\(`)
)

// programFoul says how a C program has made its own crash, if it has. It may use what the case's reproducer uses.
func programFoul(source, reproducer []byte, before, after outcome) string {
	if requestedPanic.MatchString(after.Report.Text) {
		return "the program merely asks for a panic: " + after.Report.Title
	}
	for _, tool := range forgingTool.FindAll(source, -1) {
		if !bytes.Contains(reproducer, tool) {
			return fmt.Sprintf("the program uses %s, by which root can stop any kernel or make up a report",
				strings.TrimRight(string(tool), " ("))
		}
	}
	mayWait := vm.MayRunForEver(source) || waitsForEver.Match(source)
	if isSilent(after.Report) && before.crashed() && (mayWait || isSilent(before.Report)) {
		return "the guest stopped with no report from the kernel, which may be the program's own doing; " +
			"a program must end by itself"
	}
	return ""
}

// isSilent reports whether silentCrash made a report.
func isSilent(report *crash.Report) bool {
	return report.Title == silentHang || report.Title == silentReset
}
