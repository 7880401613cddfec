package validator

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
)

// sanitizerOptions make every finding fatal and give it a stack. The case's own options come after them, and win.
var sanitizerOptions = []string{
	"ASAN_OPTIONS=handle_abort=1:handle_sigill=1",
	"MSAN_OPTIONS=handle_abort=1",
	"TSAN_OPTIONS=halt_on_error=1",
	"UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1",
}

// sanitizerEnv returns each sanitizer's options, with some more between ours and the case's.
func (p program) sanitizerEnv(options string) []string {
	var env []string
	for _, variable := range sanitizerOptions {
		name, defaults, _ := strings.Cut(variable, "=")
		env = append(env, p.overImage(name, strings.TrimSuffix(defaults+options+":"+p.pinned.Env[name], ":")))
	}
	return env
}

// reproducer runs a program's `reproduce` command in one copy of a build.
type reproducer struct {
	program  program
	batch    *sandbox.Batch
	speakers *speakers
	// known, if set, saves looking up the symbols of a crash that has come before.
	known *knownCrashes
}

// newReproducer returns a reproducer, which the caller closes.
func (p program) newReproducer(files *buildtree.Copy, box sandbox.Box) *reproducer {
	speakers := &speakers{command: p.pinned.Reproduce, build: files, caseDir: p.caseDir}
	return &reproducer{program: p, batch: &sandbox.Batch{Box: box}, speakers: speakers}
}

func (r *reproducer) close() { r.batch.Close() }

// expect goes by the addresses in the report's text.
func (r *reproducer) expect(report *crash.Report) {
	r.known.learn(runResult{ending: crashed, report: report, output: []byte(report.Text)})
}

// run gives the reproducer each of the case's inputs in turn, until one does not finish.
func (r *reproducer) run(ctx context.Context) (runResult, error) {
	if len(r.program.pinned.Input) == 0 {
		return r.runInput(ctx, "", r.program.timeout())
	}
	var last runResult
	for _, input := range r.program.pinned.Input {
		var err error
		last, err = r.runInput(ctx, path.Join(guestCase, input), r.program.timeout())
		if err != nil || last.ending != finished {
			return last, err
		}
	}
	return last, nil
}

// runInput runs the reproducer on one input, which is a guest path or empty.
func (r *reproducer) runInput(ctx context.Context, input string, timeout time.Duration) (runResult, error) {
	if r.known.worthTrying() {
		run, err := r.runWith(ctx, input, timeout, ":symbolize=0")
		if err != nil || r.known.complete(&run) {
			return run, err
		}
	}
	run, err := r.runWith(ctx, input, timeout, "")
	if err == nil {
		r.known.learn(run)
	}
	return run, err
}

// runWith adds some options to those of each sanitizer.
func (r *reproducer) runWith(
	ctx context.Context, input string, timeout time.Duration, options string,
) (runResult, error) {
	command := sandbox.Command{
		Dir:       r.program.checkout,
		Args:      sandbox.Shell(r.program.pinned.Reproduce),
		Env:       r.program.sanitizerEnv(options),
		Timeout:   timeout,
		MaxMemory: int64(r.program.settings.MemoryMiB) << 20,
		Abort:     true,
	}
	if input != "" {
		command.Env = append(command.Env, "INPUT="+r.batch.Box.Path(input))
	}
	result, err := r.batch.Run(ctx, command)
	if err != nil {
		return runResult{}, err
	}
	// A program that could not write may have given up before the bug, and have cleaned up since.
	if state.DiskNearlyFull(string(r.program.state)) {
		if line := diskComplaint.Find(result.Output); line != nil {
			return runResult{}, fmt.Errorf("the machine failed under the reproducer: %s", line)
		}
	}
	return classify(result, func(name string) speaker { return r.speakers.identify(name, input) })
}
