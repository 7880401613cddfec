// Package buildtree keeps private build trees warm, and puts them back exactly between candidates.
//
// A tree's folder holds "work", where builds happen, "unpatched", a copy of it made when the
// unpatched build ended, and a stamp that says what "work" holds now. Both have the sources in
// "src" and room for out-of-tree builds in "out".
package buildtree

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/code-researcher/code-researcher/internal/store"
)

// Tree is a build tree. A Lease gives sole use of one.
type Tree struct {
	dir   string
	stamp stamp
}

// stamp says what a tree holds. It is cleared before the tree is touched and set once the tree is whole again,
// so a kill never leaves it claiming too much.
type stamp struct {
	// Saved means that the unpatched copy is complete.
	Saved bool `json:"saved"`
	// Built means that the work folder is a finished build of Patch, which nothing has run in.
	Built bool      `json:"built"`
	Patch store.Ref `json:"patch"`
	// Reservation is set by Lease.Reserve, and ends with the next stamp.
	Reservation reservation `json:"reservation,omitzero"`
}

// Dirs is one copy of a tree.
type Dirs string

// Src holds the sources.
func (d Dirs) Src() string { return filepath.Join(string(d), "src") }

// Out is for builds that leave the sources alone.
func (d Dirs) Out() string { return filepath.Join(string(d), "out") }

// Log is the file with the output of the build.
func (d Dirs) Log() string { return filepath.Join(string(d), "build.log") }

// Name is the name under which the tree was acquired.
func (t *Tree) Name() string { return filepath.Base(t.dir) }

// Work is where commands run.
func (t *Tree) Work() Dirs { return Dirs(filepath.Join(t.dir, "work")) }

// Unpatched is the saved unpatched build. It must not be written to.
func (t *Tree) Unpatched() Dirs { return Dirs(filepath.Join(t.dir, "unpatched")) }

// Warm makes the unpatched build, by calling build on an empty tree, unless it has been made before.
func (t *Tree) Warm(build func() error) error {
	if t.stamp.Saved {
		return nil
	}
	if err := RemoveAll(t.dir); err != nil {
		return err
	}
	for _, folder := range []string{t.Work().Src(), t.Work().Out()} {
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return err
		}
	}
	if err := build(); err != nil {
		return err
	}
	if err := syncDirs(t.Work(), t.Unpatched()); err != nil {
		return err
	}
	return t.writeStamp(stamp{Saved: true, Built: true})
}

// EnsureBuilt makes a warm tree hold a finished build of a patch. Unless it does already, the tree is
// put back as the unpatched build left it, and build is called to apply and compile the patch.
func (t *Tree) EnsureBuilt(patch store.Ref, build func() error) error {
	if t.stamp.Built && t.stamp.Patch == patch {
		return nil
	}
	if err := t.MarkDirty(); err != nil {
		return err
	}
	if err := syncDirs(t.Unpatched(), t.Work()); err != nil {
		return err
	}
	if err := build(); err != nil {
		return err
	}
	return t.writeStamp(stamp{Saved: true, Built: true, Patch: patch})
}

// Restore makes a warm tree hold the unpatched build.
func (t *Tree) Restore() error { return t.EnsureBuilt("", func() error { return nil }) }

// MarkDirty must be called before anything runs that may write to the work folder.
func (t *Tree) MarkDirty() error { return t.writeStamp(stamp{Saved: t.stamp.Saved}) }

// open reads a tree's stamp. Without a readable one, the tree counts as never built.
func open(dir string) Tree {
	// The folder's time tells `gc` when the tree was last used. A new tree has no folder yet.
	_ = os.Chtimes(dir, time.Time{}, time.Now())
	tree := Tree{dir: dir}
	content, err := os.ReadFile(tree.stampFile())
	if err != nil {
		return tree
	}
	if err := json.Unmarshal(content, &tree.stamp); err != nil {
		return Tree{dir: dir}
	}
	return tree
}

func (t *Tree) stampFile() string { return filepath.Join(t.dir, "stamp.json") }

func (t *Tree) writeStamp(next stamp) error {
	encoded, err := json.Marshal(next)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(t.stampFile(), encoded, 0o600, renameio.WithTempDir(t.dir)); err != nil {
		return err
	}
	t.stamp = next
	return nil
}

// remove deletes the stamp first, so that a kill cannot leave half a tree that passes for whole.
func (t *Tree) remove() error {
	if err := os.RemoveAll(t.stampFile()); err != nil {
		return err
	}
	return RemoveAll(t.dir)
}

// RemoveAll is os.RemoveAll that also removes folders which a build has made read-only.
func RemoveAll(path string) error {
	if err := os.RemoveAll(path); err == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(inner string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(inner, 0o700) // RemoveAll reports what still cannot go
		}
		return nil
	})
	return os.RemoveAll(path)
}
