package validator

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

const defaultTimeout = time.Minute

// program is a user-space target, built and run by the case's shell commands.
type program struct{ *Validator }

// sanitizerOptions make every finding fatal and give it a stack. The case's own options come after them, and win.
var sanitizerOptions = []string{
	"ASAN_OPTIONS=handle_abort=1:handle_sigill=1",
	"MSAN_OPTIONS=handle_abort=1",
	"TSAN_OPTIONS=halt_on_error=1",
	"UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1",
}

func (p program) key(context.Context) (string, error) {
	// Inputs are not part of a build, so all the crashes of one harness share a tree.
	recipe := config.Pinned{Case: config.Case{Setup: p.pinned.Setup, Build: p.pinned.Build, Env: p.pinned.Env, Mounts: p.pinned.Mounts}}
	recipe.Files = maps.Clone(p.pinned.Files)
	maps.DeleteFunc(recipe.Files, func(name string, _ config.File) bool {
		input := slices.Contains(p.pinned.Input, name) || strings.HasPrefix(name, p.pinned.Corpus+"/")
		return input && !strings.Contains(p.pinned.Build, path.Base(name))
	})
	return store.Key(recipe)
}

func (p program) prepare(ctx context.Context, dirs buildtree.Dirs) error {
	if p.pinned.Setup == "" {
		return nil
	}
	box := p.box(dirs, true)
	box.Network = true
	result, err := p.shell(ctx, box, p.pinned.Setup)
	if err := cmp.Or(err, machineFault(result)); err != nil || result.OK() {
		return err
	}
	return fault.Setup("the case's `setup` %s; correct it, and add to `env` or `mounts` what it lacks:\n%s", failure(result), excerpt(result.Output))
}

func (p program) build(ctx context.Context, dirs buildtree.Dirs, _ []patch.Change) (sandbox.Result, error) {
	box := p.box(dirs, true)
	// A leak in a configure probe or a code generator would fail the build.
	box.Env = append([]string{"ASAN_OPTIONS=detect_leaks=0"}, box.Env...)
	return p.shell(ctx, box, p.pinned.Build)
}

func (p program) test(ctx context.Context, dirs buildtree.Dirs) (sandbox.Result, error) {
	result, err := p.shell(ctx, p.box(dirs, true), p.pinned.Test)
	return result, cmp.Or(err, testFault(result, dirs))
}

func (p program) leastRuns(time.Duration) int { return p.settings.Runs }

func (program) warnings(context.Context, buildtree.Dirs) []string { return nil }

// run gives the reproducer each input in turn, until one does not finish.
func (p program) run(ctx context.Context, dirs buildtree.Dirs, _ *runs.Baseline) (trial, error) {
	box := p.box(dirs, true)
	if len(p.pinned.Input) == 0 {
		return p.reproduce(ctx, box, "", p.timeout())
	}
	var last trial
	for _, input := range p.pinned.Input {
		var err error
		if last, err = p.reproduce(ctx, box, path.Join(guestCase, input), p.timeout()); err != nil || last.ending != finished {
			return last, err
		}
	}
	return last, nil
}

func (p program) timeout() time.Duration { return cmp.Or(p.pinned.Timeout, defaultTimeout) }

// reproduce runs the reproducer on one input, which is a guest path or empty.
func (p program) reproduce(ctx context.Context, box sandbox.Box, input string, timeout time.Duration) (trial, error) {
	box.Env = slices.Clone(box.Env)
	for _, ours := range sanitizerOptions {
		name, _, _ := strings.Cut(ours, "=")
		box.Env = append(box.Env, strings.TrimSuffix(ours+":"+p.pinned.Env[name], ":"))
	}
	if input != "" {
		box.Env = append(box.Env, "INPUT="+box.Path(input))
	}
	result, err := box.Run(ctx, sandbox.Command{
		Dir: guestSrc, Args: sandbox.Shell(p.pinned.Reproduce), Timeout: timeout, MaxMemory: int64(p.settings.MemoryMiB) << 20, Abort: true,
	})
	if err != nil {
		return trial{}, err
	}
	// A program that could not write may have given up before the bug, and have cleaned up since.
	if line := diskComplaint.Find(result.Output); line != nil && state.DiskTight(string(p.state)) {
		return trial{}, fmt.Errorf("the machine failed under the reproducer: %s", line)
	}
	return classify(result)
}

// notStarted matches the shell's and the loader's complaints, which a pipeline or an `|| true` may hide from the exit status.
var notStarted = regexp.MustCompile(`(?m)^(\S+: (line )?\d+: .*: (not found|command not found|No such file or directory|Permission denied|Exec format error)` +
	`|\S*sh: (line )?\d+: (cannot open|can't cd to) .*|\S+: error while loading shared libraries: .*|\S+: failed to run command .*)$`)

// deathNotice matches the shell's word that a child died, for when the child was not the script's last command.
var deathNotice = regexp.MustCompile(`(?m)^(?:\S+: line \d+: +\d+ )?(Segmentation fault|Aborted|Bus error|Illegal instruction|Floating point exception)(?: +\(core dumped\).*| {2,}.*)?$`)

var noticedSignals = map[string]syscall.Signal{
	"Segmentation fault": syscall.SIGSEGV, "Aborted": syscall.SIGABRT, "Bus error": syscall.SIGBUS,
	"Illegal instruction": syscall.SIGILL, "Floating point exception": syscall.SIGFPE,
}

func classify(result sandbox.Result) (trial, error) {
	const cannotExecute, notFound = 126, 127
	t := trial{ending: crashed, output: result.Output, took: result.Took}
	var err error
	if t.report, err = crash.Parse(bytes.NewReader(result.Output)); !errors.Is(err, crash.ErrNoCrash) {
		return t, err
	}
	complaint, broken := crash.SanitizerFailure(result.Output)
	notice := deathNotice.FindSubmatch(result.Output)
	switch {
	case broken:
		return t, fmt.Errorf("the sanitizer could not run on this machine: %s", complaint)
	case result.TimedOut:
		t.report = timedOut(result)
	case result.OutOfMemory:
		t.report = crash.FromOutOfMemory(result.Output)
	case result.Signal == syscall.SIGKILL:
		return t, errors.New("the reproducer was killed from outside, perhaps for lack of memory")
	case result.Signal != 0:
		t.report = crash.FromSignal(result.Signal, result.Output)
	case notice != nil:
		t.report = crash.FromSignal(noticedSignals[string(notice[1])], result.Output)
	case notStarted.Match(result.Output):
		t.ending, t.detail = unproved, text.Line(string(notStarted.Find(result.Output)), 200)
	case result.ExitCode == cannotExecute || result.ExitCode == notFound:
		t.ending, t.detail = unproved, fmt.Sprintf("exit status %d, which means a missing program", result.ExitCode)
	default:
		t.ending, t.detail = finished, fmt.Sprintf("exit status %d", result.ExitCode)
	}
	return t, nil
}

// timedOut describes a hang, with the stack that a sanitizer printed when the program was stopped.
func timedOut(result sandbox.Result) *crash.Report {
	report := crash.FromTimeout(result.Output)
	if stopped, err := crash.Parse(bytes.NewReader(result.LastWords)); err == nil && len(stopped.Frames()) > 0 {
		report.Stacks, report.GuiltyFile = stopped.Stacks[:1], stopped.GuiltyFile
		report.Text += "The program was sent SIGABRT at its time limit. The signal is not the bug, but it shows where the program was:\n" +
			text.Clip(stopped.Text, 2*maxExcerpt)
	}
	return report
}
