// Package buildtree keeps private build trees warm, and puts them back exactly between candidates.
//
// A tree's folder holds "work", where builds happen, "unpatched", a copy of it made when the
// unpatched build ended, and a stamp that says what "work" holds now. Both have the sources in
// "src" and room for out-of-tree builds in "out".
package buildtree

import (
	"encoding/json"
	"errors"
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

// stamp is written before the tree is touched and after it is whole again, so a kill never leaves it too hopeful.
type stamp struct {
	// Saved means that the unpatched copy is complete.
	Saved bool `json:"saved"`
	// Built means that the work folder is a finished build of Patch, which nothing has run in.
	Built bool      `json:"built"`
	Patch store.Ref `json:"patch"`
}

// Dirs is one copy of a tree.
type Dirs string

// Src holds the sources.
func (d Dirs) Src() string { return filepath.Join(string(d), "src") }

// Out is for builds that leave the sources alone.
func (d Dirs) Out() string { return filepath.Join(string(d), "out") }

// Log is the file with the output of the build.
func (d Dirs) Log() string { return filepath.Join(string(d), "build.log") }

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
	if err := errors.Join(os.MkdirAll(t.Work().Src(), 0o755), os.MkdirAll(t.Work().Out(), 0o755)); err != nil {
		return err
	}
	if err := build(); err != nil {
		return err
	}
	if err := match(string(t.Work()), string(t.Unpatched())); err != nil {
		return err
	}
	return t.mark(stamp{Saved: true, Built: true})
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
	if err := match(string(t.Unpatched()), string(t.Work())); err != nil {
		return err
	}
	if err := build(); err != nil {
		return err
	}
	return t.mark(stamp{Saved: true, Built: true, Patch: patch})
}

// Restore makes a warm tree hold the unpatched build.
func (t *Tree) Restore() error { return t.EnsureBuilt("", func() error { return nil }) }

// MarkDirty must be called before anything runs that may write to the work folder.
func (t *Tree) MarkDirty() error { return t.mark(stamp{Saved: t.stamp.Saved}) }

// open reads a tree's stamp. Without a readable one, the tree counts as never built.
func open(dir string) Tree {
	_ = os.Chtimes(dir, time.Time{}, time.Now()) // This is for `gc`, and a new tree has no folder yet.
	tree := Tree{dir: dir}
	content, err := os.ReadFile(tree.stampFile())
	if err != nil || json.Unmarshal(content, &tree.stamp) != nil {
		return Tree{dir: dir}
	}
	return tree
}

func (t *Tree) stampFile() string { return filepath.Join(t.dir, "stamp.json") }

func (t *Tree) mark(next stamp) error {
	encoded, err := json.Marshal(next)
	if err == nil {
		err = renameio.WriteFile(t.stampFile(), encoded, 0o600, renameio.WithTempDir(t.dir))
	}
	if err == nil {
		t.stamp = next
	}
	return err
}

// RemoveAll also removes folders that a build has made read-only.
func RemoveAll(path string) error {
	if os.RemoveAll(path) == nil {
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
