package validator

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/validator/internal/toolchain"
)

const defaultTimeout = time.Minute

// program is a user-space target, built and run by the case's shell commands.
type program struct{ *Validator }

// treeFormat changes when a program's stored tree lacks something that is now needed.
const treeFormat = 2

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
		Format    int
		Case      config.Case
		Files     map[string]config.File
		Toolchain map[string]toolchain.File
	}{
		Format: treeFormat,
		Case: config.Case{
			Setup: p.pinned.Setup, Build: p.pinned.Build, Env: p.pinned.Env, Mounts: p.pinned.Mounts,
			Cache: p.pinned.Cache,
			Image: p.pinned.ImagePin.ID, Checkout: p.keyCheckout(),
		},
		Files:     files,
		Toolchain: toolchain.Identify(p.caseBox(), p.pinned.Env, scripts...),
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

func (p program) prepare(ctx context.Context, files *buildtree.Copy) error {
	if p.pinned.Cache != "" {
		if err := os.MkdirAll(files.Cache(), 0o755); err != nil {
			return err
		}
	}
	if p.pinned.Setup == "" {
		return nil
	}
	box := p.buildBox(files)
	box.Network = true
	result, err := p.shell(ctx, box, p.pinned.Setup, p.settings.BuildTimeout)
	if err != nil {
		return err
	}
	return setupFault(result, "the case's `setup`", "correct it, and add to `env` or `mounts` what it lacks")
}

func (p program) build(ctx context.Context, files *buildtree.Copy, _ []patch.Change) (sandbox.Result, error) {
	box := p.buildBox(files)
	if err := p.lendCompilerCache(ctx, &box); err != nil {
		return sandbox.Result{}, err
	}
	// A leak in a configure probe or a code generator would fail the build.
	if _, isSet := p.pinned.Env["ASAN_OPTIONS"]; !isSet {
		box.Env = append(box.Env, p.overImage("ASAN_OPTIONS", "detect_leaks=0"))
	}
	return p.shell(ctx, box, p.pinned.Build, p.settings.BuildTimeout)
}

func (program) open(ctx context.Context, build *buildtree.Build) (*buildtree.Copy, error) {
	return build.Copy(ctx)
}

func (program) need(*runs.Baseline) buildtree.Need { return buildtree.Need{Cores: 1} }

func (p program) test(ctx context.Context, files *buildtree.Copy, limit time.Duration) (sandbox.Result, error) {
	result, err := p.shell(ctx, p.box(files), p.pinned.Test, limit)
	if err != nil {
		return result, err
	}
	return result, testFault(result, string(p.state))
}

func (p program) leastRuns(time.Duration) int { return p.settings.Runs }

func (program) warnings(context.Context, *buildtree.Copy) []string { return nil }

func (p program) runner(files *buildtree.Copy, baseline *runs.Baseline) runner {
	r := p.newReproducer(files, p.box(files))
	// A patched build's first crash is its last, and a rare one must not be lost in a second run for its symbols.
	if baseline == nil {
		r.known = &knownCrashes{}
	}
	return r
}

func (p program) timeout() time.Duration { return cmp.Or(p.pinned.Timeout, defaultTimeout) }
