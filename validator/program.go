package validator

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/validator/internal/toolchain"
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

// key leaves out the inputs, which are no part of a build, so that all the crashes of one harness share a tree.
func (p program) key(ctx context.Context) (string, error) {
	files := maps.Clone(p.pinned.Files)
	maps.DeleteFunc(files, func(name string, _ config.File) bool {
		input := slices.Contains(p.pinned.Input, name) || strings.HasPrefix(name, p.pinned.Corpus+"/")
		return input && !strings.Contains(p.pinned.Build, path.Base(name))
	})
	scripts, err := p.buildScripts(ctx, files)
	if err != nil {
		return "", err
	}
	return store.Key(struct {
		Case      config.Case
		Files     map[string]config.File
		Toolchain map[string]toolchain.File
	}{
		Case: config.Case{
			Setup: p.pinned.Setup, Build: p.pinned.Build, Env: p.pinned.Env, Mounts: p.pinned.Mounts,
		},
		Files:     files,
		Toolchain: toolchain.Identify(p.toolBox(), p.pinned.Env, scripts...),
	})
}

// scriptExtensions are those of the files that may name a compiler. A Makefile has none.
var scriptExtensions = []string{"", ".sh", ".bash", ".mk", ".cmake"}

// buildScripts returns the commands that make the unpatched build, and the scripts that they name among the files.
func (p program) buildScripts(ctx context.Context, files map[string]config.File) ([]string, error) {
	commands := p.pinned.Setup + "\n" + p.pinned.Build
	scripts := []string{commands}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !strings.Contains(commands, "/"+name) || !slices.Contains(scriptExtensions, path.Ext(name)) {
			continue
		}
		content, err := p.readCaseFile(ctx, name)
		if err != nil {
			return nil, err
		}
		if utf8.Valid(content) {
			scripts = append(scripts, string(content))
		}
	}
	return scripts, nil
}

func (p program) prepare(ctx context.Context, dirs buildtree.Dirs) error {
	if p.pinned.Setup == "" {
		return nil
	}
	box := p.box(dirs, true)
	box.Network = true
	result, err := p.shell(ctx, box, p.pinned.Setup)
	if err != nil {
		return err
	}
	if result.OK() {
		return nil
	}
	if err := machineFault(result); err != nil {
		return err
	}
	return fault.Setup("the case's `setup` %s; correct it, and add to `env` or `mounts` what it lacks:\n%s",
		describeFailure(result), excerpt(result.Output))
}

func (p program) build(ctx context.Context, dirs buildtree.Dirs, _ []patch.Change) (sandbox.Result, error) {
	box := p.box(dirs, true)
	// A leak in a configure probe or a code generator would fail the build.
	box.Env = append([]string{"ASAN_OPTIONS=detect_leaks=0"}, box.Env...)
	return p.shell(ctx, box, p.pinned.Build)
}

func (p program) test(ctx context.Context, dirs buildtree.Dirs) (sandbox.Result, error) {
	result, err := p.shell(ctx, p.box(dirs, true), p.pinned.Test)
	if err != nil {
		return result, err
	}
	return result, testFault(result, dirs)
}

func (p program) leastRuns(time.Duration) int { return p.settings.Runs }

func (program) warnings(context.Context, buildtree.Dirs) []string { return nil }

// run gives the reproducer each input in turn, until one does not finish.
func (p program) run(ctx context.Context, dirs buildtree.Dirs, _ *runs.Baseline) (runResult, error) {
	box := p.box(dirs, true)
	if len(p.pinned.Input) == 0 {
		return p.reproduce(ctx, box, "", p.timeout())
	}
	var last runResult
	for _, input := range p.pinned.Input {
		var err error
		last, err = p.reproduce(ctx, box, path.Join(guestCase, input), p.timeout())
		if err != nil || last.ending != finished {
			return last, err
		}
	}
	return last, nil
}

func (p program) timeout() time.Duration { return cmp.Or(p.pinned.Timeout, defaultTimeout) }

// reproduce runs the reproducer on one input, which is a guest path or empty.
func (p program) reproduce(
	ctx context.Context, box sandbox.Box, input string, timeout time.Duration,
) (runResult, error) {
	box.Env = slices.Clone(box.Env)
	for _, defaults := range sanitizerOptions {
		name, _, _ := strings.Cut(defaults, "=")
		box.Env = append(box.Env, strings.TrimSuffix(defaults+":"+p.pinned.Env[name], ":"))
	}
	if input != "" {
		box.Env = append(box.Env, "INPUT="+box.Path(input))
	}
	result, err := box.Run(ctx, sandbox.Command{
		Dir:       guestSrc,
		Args:      sandbox.Shell(p.pinned.Reproduce),
		Timeout:   timeout,
		MaxMemory: int64(p.settings.MemoryMiB) << 20,
		Abort:     true,
	})
	if err != nil {
		return runResult{}, err
	}
	// A program that could not write may have given up before the bug, and have cleaned up since.
	if line := diskComplaint.Find(result.Output); line != nil && state.DiskNearlyFull(string(p.state)) {
		return runResult{}, fmt.Errorf("the machine failed under the reproducer: %s", line)
	}
	return classify(result)
}
