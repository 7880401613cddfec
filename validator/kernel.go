package validator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/kernel/arch"
	"github.com/code-researcher/code-researcher/internal/kernel/kbuild"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/validator/internal/toolchain"
)

// kernel is a Linux kernel, built by kbuild and crashed in QEMU.
type kernel struct {
	*Validator
	*config.Kernel
	arch arch.Arch

	mu sync.Mutex
	// foundToolchain is set by the first successful call of hostToolchain.
	foundToolchain kbuild.Toolchain
}

func newKernel(v *Validator) (*kernel, error) {
	k := &kernel{Validator: v, Kernel: v.pinned.Kernel}
	kconfig, err := k.caseFile(k.Config)
	if err != nil {
		return nil, err
	}
	// Configuring refuses a configuration for an architecture that is not known.
	k.arch = arch.AMD64
	if named, known := arch.Named(cmp.Or(k.Arch, arch.InConfig(kconfig))); known {
		k.arch = named
	}
	return k, nil
}

// key leaves out the reproducer and the guest, so all the crashes of one commit and configuration share a tree.
func (k *kernel) key(ctx context.Context) (string, error) {
	recipe := struct {
		Toolchain kbuild.Toolchain
		Case      config.Case
		Files     []config.File
		SetupSees map[string]config.File
		Mounted   map[string]toolchain.File `json:",omitempty"`
	}{
		Case: config.Case{
			Setup: k.pinned.Setup, Env: k.pinned.Env, Mounts: k.pinned.Mounts,
			Kernel: &config.Kernel{Base: k.Base, Arch: k.Arch},
			Image:  k.pinned.ImagePin.ID, Checkout: k.keyCheckout(),
		},
	}
	if k.hasImage() {
		// The image's ID stands for its compilers.
		recipe.Toolchain.Compiler = k.Compiler
		recipe.Mounted = toolchain.Identify(k.caseBox(), k.pinned.Env, k.Compiler)
	} else {
		found, err := k.hostToolchain(ctx)
		if err != nil {
			return "", err
		}
		recipe.Toolchain = found
	}
	for _, name := range append([]string{k.Config}, k.Patches...) {
		recipe.Files = append(recipe.Files, config.File{Content: k.pinned.Files[name].Content})
	}
	current, err := k.narrowing(ctx)
	if err != nil {
		return "", err
	}
	if current.Config != "" {
		recipe.Files = append(recipe.Files, config.File{Content: store.Hash([]byte(current.Config))})
	}
	if k.pinned.Setup != "" {
		recipe.SetupSees = k.pinned.Files
	}
	return store.Key(recipe)
}

func (k *kernel) hostToolchain(ctx context.Context) (_ kbuild.Toolchain, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.foundToolchain.Compiler == "" {
		k.foundToolchain, err = k.findToolchain(ctx, k.toolBox())
	}
	return k.foundToolchain, err
}

func (k *kernel) findToolchain(ctx context.Context, box sandbox.Box) (kbuild.Toolchain, error) {
	kconfig, err := k.caseFile(k.Config)
	if err != nil {
		return kbuild.Toolchain{}, err
	}
	script, err := k.repo.ReadFile(ctx, k.pinned.Commit, kbuild.VersionScript)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return kbuild.Toolchain{}, err
	}
	return kbuild.Search{Box: box, Arch: k.arch, Compiler: k.Compiler, Config: kconfig, VersionScript: script}.Find(ctx)
}

// An image's toolchain can be tried only in a copy of the image. So that is done once, and noted beside the build.
func toolchainPath(dirs buildtree.Dirs) string { return filepath.Join(string(dirs), "toolchain.json") }

func (k *kernel) noteImageToolchain(ctx context.Context, files *buildtree.Copy) error {
	if !k.hasImage() {
		return nil
	}
	found, err := k.findToolchain(ctx, k.buildBox(files))
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(found)
	if err != nil {
		return err
	}
	return os.WriteFile(toolchainPath(files.Dirs), encoded, 0o600)
}

// toolchain returns the one that a configured tree is built with.
func (k *kernel) toolchain(ctx context.Context, files *buildtree.Copy) (found kbuild.Toolchain, err error) {
	if !k.hasImage() {
		return k.hostToolchain(ctx)
	}
	encoded, err := os.ReadFile(toolchainPath(files.Dirs))
	if err != nil {
		return found, err
	}
	err = json.Unmarshal(encoded, &found)
	return found, err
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
	found, err := k.toolchain(ctx, files)
	if err != nil {
		return kbuild.Tree{}, err
	}
	return kbuild.Tree{
		Box: k.buildBox(files), Source: k.checkout, Out: files.Out(), Arch: k.arch, Toolchain: found,
		Timeout: k.settings.BuildTimeout, MaxMemory: k.buildMemory(),
	}, nil
}

// prepare configures the tree. It also finds whatever would stop the kernel from being run, before the long build.
func (k *kernel) prepare(ctx context.Context, files *buildtree.Copy) error {
	if _, err := os.Stat(filepath.Join(files.Src(), "arch", k.arch.Folder, "Kconfig")); err != nil {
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
	tree, err := k.tree(ctx, files)
	if err != nil {
		return err
	}
	if err := k.checkConfigured(ctx, tree); err != nil {
		return err
	}
	if err := k.checkGuest(ctx, files); err != nil {
		return err
	}
	return k.prepareWhole(ctx, tree)
}

func (k *kernel) checkConfigured(ctx context.Context, tree kbuild.Tree) error {
	kconfig, err := k.caseFile(k.Config)
	if err != nil {
		return err
	}
	reported, err := store.Load[crash.Report](ctx, k.blobs, k.pinned.Reported)
	if err != nil {
		return err
	}
	if err := tree.CheckDropped(kconfig, reported.Text); err != nil {
		return err
	}
	return tree.CheckTools(ctx)
}

func (k *kernel) checkGuest(ctx context.Context, files *buildtree.Copy) error {
	if k.Reproducer == "" {
		return nil
	}
	if _, err := k.machine(ctx, files); err != nil {
		return err
	}
	if _, err := k.guestFiles(k.testsWanted(), false); err != nil {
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
	if err := k.noteImageToolchain(ctx, files); err != nil {
		return err
	}
	tree, err := k.tree(ctx, files)
	if err != nil {
		return err
	}
	kconfig, err := k.kconfig(ctx)
	if err != nil {
		return err
	}
	result, err := tree.Configure(ctx, k.Base, kconfig)
	if err != nil {
		return err
	}
	return setupFault(result, "configuring the kernel", "correct kernel.base or kernel.config")
}

func (k *kernel) build(ctx context.Context, files *buildtree.Copy, changes []patch.Change) (sandbox.Result, error) {
	tree, err := k.tree(ctx, files)
	if err != nil {
		return sandbox.Result{}, err
	}
	if len(changes) == 0 {
		return k.buildCached(ctx, tree)
	}
	changed := make([]string, len(changes))
	for i, change := range changes {
		changed[i] = change.Path
	}
	return tree.Rebuild(ctx, changed)
}

// buildCached gives each image a compiler cache of its own, since an image could put anything there.
func (k *kernel) buildCached(ctx context.Context, tree kbuild.Tree) (sandbox.Result, error) {
	if !k.hasImage() {
		return tree.Build(ctx, k.state.Join(state.CompilerCache))
	}
	ctx, release := context.WithCancel(ctx)
	defer release()
	cache := k.state.Join(state.Images, "ccache-"+k.pinned.ImagePin.Folder())
	if err := state.MakeOnce(ctx, cache, func(draft string) error { return os.Mkdir(draft, 0o700) }); err != nil {
		return sandbox.Result{}, err
	}
	return tree.Build(ctx, cache)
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
	if beside := tree.Beside(wholeFolder); len(beside.Options()) > 0 {
		tree = beside // what narrowing has turned off is no loss
	}
	warnings := tree.Warnings(kconfig)
	if len(k.pinned.Input) > 0 || k.pinned.Corpus != "" {
		warnings = append(warnings, "a kernel case does not use `input` or `corpus`")
	}
	return warnings
}
