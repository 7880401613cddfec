// Package validator decides whether a patch stops a crash. Nothing else may accept a patch.
//
// A bad patch is a verdict. An error is never the patch's fault: it is either the user's set-up
// or the machine's, and then the call may be repeated.
package validator

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// Commands see these paths on every machine, so reports and compiler caches do not depend on the host's.
const (
	guestSrc  = "/src"
	guestOut  = "/out"
	guestCase = "/case"
)

// Validator judges patches for one case. Each method waits for sole use of the case's build tree.
type Validator struct {
	state    state.Dir
	blobs    *store.Store
	pinned   config.Pinned
	settings config.Checking
	switches config.Switches
	repo     *git.Repo
	// caseDir is where the case's snapshot is laid out on this machine.
	caseDir string
	target  target
	trees   *buildtree.Pool
	waited  time.Duration
}

// New prepares to judge patches for a case.
func New(ctx context.Context, dir state.Dir, blobs *store.Store, pinned config.Pinned, settings config.Checking) (*Validator, error) {
	v := &Validator{state: dir, blobs: blobs, pinned: pinned, settings: settings, switches: settings.Switches()}
	v.trees = buildtree.NewPool(dir, buildtree.Unlimited)
	var err error
	if v.repo, err = (config.State{Dir: dir, Blobs: blobs}).Repository(ctx, pinned); err != nil {
		return nil, err
	}
	if err := v.layOutCase(ctx); err != nil {
		return nil, err
	}
	if v.target = (program{v}); pinned.Kernel != nil {
		v.target = newKernel(v)
	}
	return v, nil
}

// UsePool makes the validator take its trees from a pool that it shares with others.
func (v *Validator) UsePool(trees *buildtree.Pool) { v.trees = trees }

// Waited returns the time that the validator has so far spent waiting for its tree.
func (v *Validator) Waited() time.Duration { return v.waited }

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
			content, err := v.blobs.Get(ctx, file.Content)
			if err != nil {
				return err
			}
			path, mode := filepath.Join(draft, name), os.FileMode(0o444)
			if file.Executable {
				mode = 0o555
			}
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, mode)); err != nil {
				return err
			}
		}
		return nil
	})
}

// acquire returns the case's tree, with the unpatched build made. The caller closes it.
func (v *Validator) acquire(ctx context.Context) (*buildtree.Lease, error) {
	recipe, err := v.target.key(ctx)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%.12s-%s", v.pinned.Commit, recipe)
	if v.settings.NoSandbox {
		name += "-unconfined" // its files name other paths
	}
	tree, err := v.trees.Acquire(ctx, name)
	if err != nil {
		return nil, err
	}
	v.waited += tree.Waited
	if err := tree.Warm(func() error { return v.buildUnpatched(ctx, tree.Work()) }); err != nil {
		return nil, errors.Join(err, tree.Close())
	}
	return tree, nil
}

// box gives commands one copy of the tree, the case's snapshot and the case's mounts.
func (v *Validator) box(dirs buildtree.Dirs, writable bool) sandbox.Box {
	box := sandbox.Box{Disabled: v.settings.NoSandbox, Hidden: []string{v.repo.Dir, string(v.state)}}
	for _, path := range v.pinned.Mounts {
		box.Mounts = append(box.Mounts, sandbox.Mount{Host: path, Guest: path})
	}
	box.Mounts = append(box.Mounts,
		sandbox.Mount{Host: dirs.Src(), Guest: guestSrc, Writable: writable},
		sandbox.Mount{Host: dirs.Out(), Guest: guestOut, Writable: writable},
		sandbox.Mount{Host: v.caseDir, Guest: guestCase},
	)
	box.Env = append(v.pinned.Environ(), "CASE_DIR="+box.Path(guestCase))
	return box
}

// shell runs one of the case's commands at the root of the sources, with the time that a build has.
func (v *Validator) shell(ctx context.Context, box sandbox.Box, script string) (sandbox.Result, error) {
	return box.Run(ctx, sandbox.Command{Dir: guestSrc, Args: sandbox.Shell(script), Timeout: v.settings.BuildTimeout})
}
