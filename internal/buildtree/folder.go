package buildtree

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/code-researcher/code-researcher/internal/state"
)

// keepTime is how long a folder that nobody holds is left alone. It allows for a worker's restart between a
// patch's build and its checks.
const keepTime = 10 * time.Minute

// folder holds one copy, and is locked by its owner. If the owner dies, a later user of the tree removes it.
type folder struct {
	path string
	lock *flock.Flock
}

func newFolder(parent string) (*folder, error) {
	path := filepath.Join(parent, rand.Text())
	if err := os.MkdirAll(path, 0o755); err != nil {
		return nil, err
	}
	f := &folder{path: path, lock: state.LockOf(path)}
	return f, f.lock.Lock()
}

// claimFolder returns nil unless the folder is there and nobody holds it. It takes the folder's name away, so that
// what a kill leaves of it is never found under that name.
func claimFolder(path string) *folder {
	f := &folder{path: filepath.Join(filepath.Dir(path), rand.Text()), lock: state.LockOf(path)}
	if free, _ := f.lock.TryLock(); !free {
		return nil
	}
	if err := os.Rename(path, f.path); err != nil {
		_ = f.lock.Close() // nothing was written
		return nil
	}
	return f
}

func (f *folder) join(name string) string { return filepath.Join(f.path, name) }

// leaveAs gives up the folder under a name. It reports false, and keeps the folder, if the name is taken.
func (f *folder) leaveAs(name string) bool {
	_ = os.Chtimes(f.path, time.Time{}, time.Now()) // at worst it is swept early, and made again
	if err := os.Rename(f.path, filepath.Join(filepath.Dir(f.path), name)); err != nil {
		return false
	}
	_ = f.lock.Close() // nothing was written
	return true
}

func (f *folder) remove() {
	_ = RemoveAll(f.path) // a later sweep tries again
	_ = f.lock.Close()
}

// sweep removes what killed or cancelled users of the tree have left.
func (t *Tree) sweep() {
	copies := string(t.path(copiesName))
	entries, _ := os.ReadDir(copies) // there may be none yet
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < keepTime {
			continue
		}
		if abandoned := claimFolder(filepath.Join(copies, entry.Name())); abandoned != nil {
			abandoned.remove()
		}
	}
	if !t.unconfined {
		// An earlier release kept a second build here. In an unconfined tree, the next command clears the place.
		_ = RemoveAll(string(t.path(workName)))
	}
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
