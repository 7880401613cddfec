package buildtree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/code-researcher/code-researcher/internal/sandbox"
)

// A copy's folder holds its files, or only their differences from another build, which a link then names.
const (
	filesName   = "files"
	baseName    = "base"
	scratchName = "scratch"
)

// Build is a finished build. Nothing writes to it.
type Build struct {
	tree *Tree
	// top holds all the files, or those that differ from base.
	top, base Dirs
	// folder is nil for a build that is the tree's own.
	folder *folder
}

// Copy is a build's files, where commands and we can get at them.
type Copy struct {
	Dirs
	// Place must be given to each sandbox that mounts the files. It may be nil.
	Place sandbox.Place
	// Scratch is an empty folder that goes with a throwaway copy. Commands find it at the same path in every copy.
	Scratch string
	// BuiltAt is where the files were when they were built. Unconfined commands found them there.
	BuiltAt Dirs
	// Image has the Root that the build began with. It is empty if there was none.
	Image Dirs

	// build is what the copy becomes when it is frozen. It is nil if the files are not the copy's own.
	build   *Build
	overlay *overlay
}

// inPlace returns files as they are, with no copy made.
func (t *Tree) inPlace(dirs Dirs) *Copy {
	return &Copy{Dirs: dirs, BuiltAt: t.path(workName), Image: t.image}
}

// Written returns a folder that has at least the files which the build itself wrote, such as its log.
func (b *Build) Written() Dirs { return b.top }

// View returns the build's files for reading only, as Tree.View does. It copies none.
func (b *Build) View(ctx context.Context) (*Copy, error) {
	if b.base == "" {
		return b.tree.inPlace(b.top), nil
	}
	return b.Copy(ctx)
}

// Copy returns a throwaway copy of the build. It must be closed before the build is.
func (b *Build) Copy(ctx context.Context) (*Copy, error) {
	own, err := newFolder(string(b.tree.path(copiesName)))
	if err != nil {
		return nil, err
	}
	c := b.tree.inPlace(Dirs(own.join(filesName)))
	c.build = &Build{tree: b.tree, top: c.Dirs, folder: own}
	if b.base != "" || b.tree.overlays(ctx) {
		err = c.mount(ctx, b)
	} else {
		err = c.fill(ctx, b)
	}
	if err == nil {
		err = os.MkdirAll(c.Scratch, 0o755)
	}
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("copy the build: %w", err)
	}
	return c, nil
}

// overlays reports whether the tree's copies can be overlays. An unconfined command cannot have one, because in the
// overlay's namespace it would run as another user.
func (t *Tree) overlays(ctx context.Context) bool {
	return !t.unconfined && t.pool.CheckOverlays(ctx) == nil
}

func (c *Copy) mount(ctx context.Context, original *Build) (err error) {
	layers := []Dirs{original.top}
	if original.base != "" {
		layers = append(layers, original.base)
	}
	if original.tree.layered {
		layers = append(layers, c.Image)
	}
	if c.overlay, err = mountOverlay(ctx, c.Dirs, layers); err != nil {
		return err
	}
	c.build.base = original.top
	c.Dirs = c.overlay.dirs()
	c.Place = c.overlay
	c.Scratch = c.build.folder.join(scratchName)
	return nil
}

func (c *Copy) fill(ctx context.Context, original *Build) error {
	c.Scratch = filepath.Join(string(c.Dirs), scratchName)
	if original.tree.unconfined {
		c.Place = turns{tree: original.tree, copy: c.Dirs}
	}
	return copyFiles(ctx, original.top, c.Dirs)
}

// copyFiles keeps the times that make goes by, and follows no link. It shares blocks where the file system can.
func copyFiles(ctx context.Context, from, to Dirs) error {
	output, err := exec.CommandContext(ctx, "cp", "-a", "--reflink=auto", string(from), string(to)).CombinedOutput()
	if err != nil {
		return errors.Join(ctx.Err(), fmt.Errorf("%w: %.500s", err, output))
	}
	return nil
}

// Freeze turns a copy of the unpatched build, or of the sources, into a build of its own, which the caller closes.
// Closing the copy then does nothing.
func (c *Copy) Freeze() *Build {
	build := c.build
	c.build = nil
	c.Close()
	return build
}

// Close throws the copy away. It may be called more than once.
func (c *Copy) Close() {
	if c.overlay != nil {
		c.overlay.close()
		c.overlay = nil
	}
	if c.build != nil {
		c.build.Close()
		c.build = nil
	}
}

// Close throws away a build that came from a copy. It may be called more than once.
func (b *Build) Close() {
	if b.folder != nil {
		b.folder.remove()
		b.folder = nil
	}
}

// Keep closes a build that came from a copy, but leaves it for Take to find within keepTime.
func (b *Build) Keep(name string) error {
	defer b.Close()
	if b.base != "" {
		link := b.folder.join(baseName)
		if err := os.Symlink(filepath.Base(string(b.base)), link); err != nil && !errors.Is(err, os.ErrExist) {
			return err
		}
	}
	if b.folder.leaveAs(name) {
		b.folder = nil
	}
	return nil
}

// Take returns a build that was kept under a name, or nil. No other caller gets the same one.
func (t *Tree) Take(name string) *Build {
	own := claimFolder(filepath.Join(string(t.path(copiesName)), name))
	if own == nil {
		return nil
	}
	build := &Build{tree: t, top: Dirs(own.join(filesName)), folder: own}
	if base, err := os.Readlink(own.join(baseName)); err == nil {
		build.base = t.path(base)
	}
	return build
}
