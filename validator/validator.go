// Package validator decides whether a patch stops a crash. Nothing else may accept a patch.
//
// A bad patch is a verdict. An error is never the patch's fault: it is either the user's set-up
// or the machine's, and then the call may be repeated.
package validator

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Commands see these paths on every machine, so reports and compiler caches do not depend on the host's.
const (
	// guestSrc is the checkout of a case that names no other.
	guestSrc  = "/src"
	guestOut  = "/out"
	guestCase = "/case"
)

// Validator judges patches for one case. Its methods may be called side by side.
type Validator struct {
	state    state.Dir
	blobs    *store.Store
	pinned   config.Pinned
	settings config.Checking
	switches config.Switches
	repo     *git.Repo
	// caseDir is where the case's snapshot is laid out on this machine.
	caseDir string
	// checkout is where commands find the sources.
	checkout string
	// image is nil until a session has opened the case's image.
	image  atomic.Pointer[openedImage]
	target target
	trees  *buildtree.Pool
	// onProgress may be nil.
	onProgress func(line string)
	// waited is in nanoseconds.
	waited atomic.Int64
}

// New prepares to judge patches for a case.
func New(
	ctx context.Context, dir state.Dir, blobs *store.Store, pinned config.Pinned, settings config.Checking,
) (*Validator, error) {
	if settings.NoSandbox && !pinned.ImagePin.IsZero() && pinned.Builds() {
		return nil, fault.Setup("the case's `image` is the sandbox's root, and --no-sandbox turns the sandbox off; " +
			"leave out one of them")
	}
	repo, err := config.State{Dir: dir, Blobs: blobs}.Repository(ctx, pinned)
	if err != nil {
		return nil, err
	}
	v := &Validator{
		state:    dir,
		blobs:    blobs,
		pinned:   pinned,
		settings: settings,
		switches: settings.Switches(),
		repo:     repo,
		checkout: path.Clean(cmp.Or(pinned.Checkout, guestSrc)),
		trees:    buildtree.NewPool(dir, buildtree.DefaultBuilds()),
	}
	if err := v.layOutCase(ctx); err != nil {
		return nil, err
	}
	if pinned.Kernel == nil {
		v.target = program{v}
	} else if v.target, err = newKernel(v); err != nil {
		return nil, err
	}
	return v, nil
}

// UsePool makes the validator take its trees from a pool that it shares with others.
func (v *Validator) UsePool(trees *buildtree.Pool) { v.trees = trees }

// OnProgress sets a function that is told, every 20 seconds, what a long call is doing.
func (v *Validator) OnProgress(report func(line string)) { v.onProgress = report }

// Waited returns the time that the validator has so far spent waiting for other work on the machine.
func (v *Validator) Waited() time.Duration { return time.Duration(v.waited.Load()) }

func (v *Validator) layOutCase(ctx context.Context) error {
	key, err := store.Key(v.pinned.Files)
	if err != nil {
		return err
	}
	v.caseDir = v.state.Join(state.Cases, key)
	return state.MakeOnce(ctx, v.caseDir, func(draft string) error {
		if err := os.MkdirAll(draft, 0o755); err != nil {
			return err
		}
		for name, file := range v.pinned.Files {
			if err := v.writeCaseFile(ctx, filepath.Join(draft, name), file); err != nil {
				return err
			}
		}
		return nil
	})
}

func (v *Validator) writeCaseFile(ctx context.Context, path string, file config.File) error {
	content, err := v.blobs.Get(ctx, file.Content)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if file.Executable {
		return os.WriteFile(path, content, 0o555)
	}
	return os.WriteFile(path, content, 0o444)
}

// readCaseFile returns a file of the case's snapshot, from the store.
func (v *Validator) readCaseFile(ctx context.Context, name string) ([]byte, error) {
	return v.blobs.Get(ctx, v.pinned.Files[name].Content)
}

// readInputs returns the content of each of the case's inputs.
func (v *Validator) readInputs(ctx context.Context) ([][]byte, error) {
	var inputs [][]byte
	for _, name := range v.pinned.Input {
		content, err := v.readCaseFile(ctx, name)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, content)
	}
	return inputs, nil
}

// caseBox is the sandbox without a tree. It has the case's snapshot, mounts and environment.
func (v *Validator) caseBox() sandbox.Box {
	box := sandbox.Box{
		Disabled: v.settings.NoSandbox, Hidden: []string{v.repo.Dir, string(v.state)}, Image: v.hasImage(),
	}
	for _, path := range v.pinned.Mounts {
		box.Mounts = append(box.Mounts, sandbox.Mount{Host: path, Guest: path})
	}
	box.Mounts = append(box.Mounts, sandbox.Mount{Host: v.caseDir, Guest: guestCase})
	box.Env = slices.Concat(v.imageEnviron(), v.pinned.Environ(), []string{"CASE_DIR=" + box.Path(guestCase)})
	return box
}

// toolBox is caseBox for the host's own tools, to which an image and the variables meant for it do not apply.
func (v *Validator) toolBox() sandbox.Box {
	box := v.caseBox()
	if box.Image {
		box.Image = false
		box.Env = []string{"CASE_DIR=" + guestCase}
	}
	return box
}

// sourceBox lets the host's tools read a build's sources, at guestSrc.
func (v *Validator) sourceBox(files *buildtree.Copy) sandbox.Box {
	box := v.toolBox()
	box.Mounts = append(box.Mounts, sandbox.Mount{Host: files.Src(), Guest: guestSrc})
	return box
}

// buildBox adds a build's files to caseBox.
func (v *Validator) buildBox(files *buildtree.Copy) sandbox.Box {
	box := v.caseBox()
	box.Place = files.Place
	box.Mounts = append(box.Mounts, sandbox.Mount{Host: files.Src(), Guest: v.checkout, Writable: true})
	isKernel := v.pinned.Kernel != nil
	// A program in an image has the image's own /out.
	if isKernel || !box.Image {
		box.Mounts = append(box.Mounts, sandbox.Mount{Host: files.Out(), Guest: guestOut, Writable: true})
	}
	if v.pinned.Cache != "" {
		box.Mounts = append(box.Mounts, sandbox.Mount{Host: files.Cache(), Guest: v.pinned.Cache, Writable: true})
	}
	if !isKernel || box.Image {
		box.Root = files.Root()
	}
	return box
}

// box is the sandbox in which a finished build is run.
func (v *Validator) box(files *buildtree.Copy) sandbox.Box {
	box := v.buildBox(files)
	v.lendPrograms(&box)
	return box
}

// keyCheckout is the checkout as a build's key has it, which leaves out the default.
func (v *Validator) keyCheckout() string {
	if v.checkout == guestSrc {
		return ""
	}
	return v.checkout
}

// buildMemory returns the bytes that one build, or one run of the tests, may use.
func (v *Validator) buildMemory() int64 {
	return cmp.Or(int64(v.settings.BuildMemoryMiB)<<20, buildtree.HostMemory()/4*3)
}

// shell runs one of the case's commands at the root of the sources, with the limits of a build.
func (v *Validator) shell(
	ctx context.Context, box sandbox.Box, script string, timeout time.Duration,
) (sandbox.Result, error) {
	return box.Run(ctx, sandbox.Command{
		Dir: v.checkout, Args: sandbox.Shell(script), Timeout: timeout, MaxMemory: v.buildMemory(), Build: true,
	})
}

// isPlainFile refuses a link that leads out of dir, by which a build could have us read a file of the host.
func isPlainFile(dir, name string) bool {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return false
	}
	defer root.Close()
	info, err := root.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// readPlainFile reports false for a file that isPlainFile refuses.
func readPlainFile(dir, name string) ([]byte, bool) {
	if !isPlainFile(dir, name) {
		return nil, false
	}
	content, err := os.ReadFile(filepath.Join(dir, name))
	return content, err == nil
}
