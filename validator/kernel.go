package validator

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/kernel/kbuild"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// kernel is a Linux kernel, built by kbuild and crashed in QEMU.
type kernel struct {
	*Validator
	*config.Kernel

	mu sync.Mutex
	// foundToolchain is set by the first successful call of toolchain.
	foundToolchain kbuild.Toolchain
}

// key leaves out the reproducer and the guest, so all the crashes of one commit and configuration share a tree.
func (k *kernel) key(ctx context.Context) (string, error) {
	toolchain, err := k.toolchain(ctx)
	if err != nil {
		return "", err
	}
	recipe := struct {
		Toolchain kbuild.Toolchain
		Case      config.Case
		Files     []config.File
		SetupSees map[string]config.File
	}{
		Toolchain: toolchain,
		Case: config.Case{
			Setup: k.pinned.Setup, Env: k.pinned.Env, Mounts: k.pinned.Mounts, Kernel: &config.Kernel{Base: k.Base},
		},
	}
	for _, name := range append([]string{k.Config}, k.Patches...) {
		recipe.Files = append(recipe.Files, config.File{Content: k.pinned.Files[name].Content})
	}
	if k.pinned.Setup != "" {
		recipe.SetupSees = k.pinned.Files
	}
	return store.Key(recipe)
}

func (k *kernel) toolchain(ctx context.Context) (kbuild.Toolchain, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.foundToolchain.Compiler != "" {
		return k.foundToolchain, nil
	}
	kconfig, err := k.caseFile(k.Config)
	if err != nil {
		return kbuild.Toolchain{}, err
	}
	k.foundToolchain, err = kbuild.FindToolchain(ctx, k.toolBox(), k.Compiler, kconfig)
	return k.foundToolchain, err
}

// caseFile reads the file that a key of the case names, if it names one.
func (k *kernel) caseFile(name string) ([]byte, error) {
	if name == "" {
		return nil, nil
	}
	if _, isFile := k.pinned.Files[name]; !isFile {
		return nil, fault.Setup("%s is not a file; correct the path under `kernel`", filepath.Base(name))
	}
	return os.ReadFile(filepath.Join(k.caseDir, name))
}

func (k *kernel) tree(ctx context.Context, files *buildtree.Copy) (kbuild.Tree, error) {
	toolchain, err := k.toolchain(ctx)
	if err != nil {
		return kbuild.Tree{}, err
	}
	return kbuild.Tree{
		Box: k.box(files, true), Out: files.Out(), Toolchain: toolchain,
		Timeout: k.settings.BuildTimeout, MaxMemory: k.buildMemory(),
	}, nil
}

// prepare configures the tree. It also finds whatever would stop the kernel from being run, before the long build.
func (k *kernel) prepare(ctx context.Context, files *buildtree.Copy) error {
	if _, err := os.Stat(filepath.Join(files.Src(), "arch", "x86", "Kconfig")); err != nil {
		return fault.Setup("commit %.12s is not a Linux kernel; correct `repo`, "+
			"or use `build` and `reproduce` instead of `kernel`", k.pinned.Commit)
	}
	if err := k.applyBuildPatches(ctx, files); err != nil {
		return err
	}
	if err := (program{k.Validator}).prepare(ctx, files); err != nil {
		return err
	}
	if err := k.configure(ctx, files); err != nil {
		return err
	}
	if k.Reproducer == "" {
		return nil
	}
	if _, err := k.machine(ctx, files); err != nil {
		return err
	}
	_, err := k.reproducerJob(ctx, files, nil)
	return err
}

// applyBuildPatches changes only the unpatched tree. Candidates are diffs against the commit, so they never
// include these patches.
func (k *kernel) applyBuildPatches(ctx context.Context, files *buildtree.Copy) error {
	for _, name := range k.Patches {
		diff, err := patch.Read(filepath.Join(k.caseDir, name))
		if err != nil {
			return err
		}
		err = patch.Apply(ctx, files.Src(), diff)
		if refusal, ok := errors.AsType[*patch.Refusal](err); ok {
			return fault.Setup("%s does not apply to commit %.12s; "+
				"take it out of kernel.patches if the commit has it already:\n%s",
				filepath.Base(name), k.pinned.Commit, refusal.Reason)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (k *kernel) configure(ctx context.Context, files *buildtree.Copy) error {
	tree, err := k.tree(ctx, files)
	if err != nil {
		return err
	}
	kconfig, err := k.caseFile(k.Config)
	if err != nil {
		return err
	}
	result, err := tree.Configure(ctx, k.Base, kconfig)
	if err != nil {
		return err
	}
	if result.OK() {
		return nil
	}
	if err := machineFault(result); err != nil {
		return err
	}
	return fault.Setup("configuring the kernel %s; correct kernel.base or kernel.config:\n%s",
		describeFailure(result), excerpt(result.Output))
}

func (k *kernel) build(ctx context.Context, files *buildtree.Copy, changes []patch.Change) (sandbox.Result, error) {
	tree, err := k.tree(ctx, files)
	if err != nil {
		return sandbox.Result{}, err
	}
	if len(changes) == 0 {
		return tree.Build(ctx, k.state.Join(state.CompilerCache))
	}
	changed := make([]string, len(changes))
	for i, change := range changes {
		changed[i] = change.Path
	}
	return tree.Rebuild(ctx, changed)
}

func (k *kernel) warnings(ctx context.Context, files *buildtree.Copy) []string {
	const unchecked = "the kernel's configuration could not be checked: "
	tree, err := k.tree(ctx, files)
	if err != nil {
		return []string{unchecked + err.Error()}
	}
	kconfig, err := k.caseFile(k.Config)
	if err != nil {
		return []string{unchecked + err.Error()}
	}
	warnings := tree.Warnings(kconfig)
	if len(k.pinned.Input) > 0 || k.pinned.Corpus != "" {
		warnings = append(warnings, "a kernel case does not use `input` or `corpus`")
	}
	return warnings
}
