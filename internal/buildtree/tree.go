// Package buildtree makes each unpatched build once, and lends out throwaway copies of it.
//
// A tree's folder holds:
//
//	unpatched    the finished build, which is never written to again
//	sources      the same files from before the build, if the recipe keeps them
//	stamp.json   written last, to say that both are whole
//	copies       a folder for each copy that is in use, or that is kept for its next user
//	work         where the unpatched build is made, and where unconfined commands find their copy
package buildtree

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/google/renameio/v2"

	"github.com/code-researcher/code-researcher/internal/state"
)

const (
	unpatchedName = "unpatched"
	sourcesName   = "sources"
	stampName     = "stamp.json"
	copiesName    = "copies"
	workName      = "work"
	rootName      = "root"
)

// Dirs holds the files of one build.
type Dirs string

// Src holds the sources.
func (d Dirs) Src() string { return filepath.Join(string(d), "src") }

// Out is for builds that leave the sources alone.
func (d Dirs) Out() string { return filepath.Join(string(d), "out") }

// Root holds what a confined build has written anywhere else.
func (d Dirs) Root() string { return filepath.Join(string(d), rootName) }

// Log is the file with the output of the build.
func (d Dirs) Log() string { return filepath.Join(string(d), "build.log") }

// Recipe says how to make a tree.
type Recipe struct {
	// Name must stand for all that the unpatched build depends on.
	Name string
	// Unconfined means that commands run without the sandbox, and so see the host's paths.
	Unconfined bool
	// Image, if set, has the Root that the build begins with. It must stay for as long as the tree is open.
	Image Dirs
	// KeepSources saves the files as Prepare leaves them, for builds that must start from nothing.
	KeepSources bool
	// Prepare fills an empty tree, and Build then compiles it.
	Prepare, Build func(*Copy) error
}

// Tree is a finished unpatched build. Any number of users, in any process, may have it open at once.
type Tree struct {
	// ID is different each time that a tree is built.
	ID string

	pool       *Pool
	dir        string
	unconfined bool
	image      Dirs
	// layered means that the builds hold only their differences from image.
	layered bool
	release func()
	// waited is in nanoseconds.
	waited atomic.Int64
}

// stamp says that a tree is whole.
type stamp struct {
	Saved bool   `json:"saved"`
	ID    string `json:"id"`
}

// Open returns a recipe's tree, which it builds unless that has been done. The caller closes it.
func (p *Pool) Open(ctx context.Context, recipe Recipe) (*Tree, error) {
	t := &Tree{
		pool: p, dir: p.dir.Join(state.Trees, recipe.Name), unconfined: recipe.Unconfined,
		image: recipe.Image, layered: p.layersOver(ctx, recipe.Image),
	}
	if t.layered {
		t.dir += "-layered" // it is of no use to a process that has no overlays
	}
	begin := time.Now()
	lock, err := state.Lock(ctx, t.dir)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	t.countWait(begin)

	current := readStamp(t.dir)
	if !current.Saved {
		if err := t.build(ctx, recipe); err != nil {
			return nil, err
		}
	}
	t.ID = current.ID
	if t.ID == "" {
		if err := t.writeStamp(); err != nil {
			return nil, err
		}
	}
	if t.release, err = state.Use(t.dir); err != nil {
		return nil, err
	}
	t.sweep()
	return t, nil
}

// Close lets the tree be removed. Its copies must have been closed.
func (t *Tree) Close() { t.release() }

// Waited returns the time that this user of the tree has spent waiting for others.
func (t *Tree) Waited() time.Duration { return time.Duration(t.waited.Load()) }

func (t *Tree) countWait(since time.Time) { t.waited.Add(int64(time.Since(since))) }

// Unpatched returns the unpatched build.
func (t *Tree) Unpatched() *Build { return &Build{tree: t, top: t.path(unpatchedName)} }

// View returns the unpatched build's files for reading only. They need no closing.
// Their Root may lack what the build has inherited from an image.
func (t *Tree) View() *Copy { return t.inPlace(t.path(unpatchedName)) }

// Sources returns the files from before the unpatched build, of a recipe that keeps them.
func (t *Tree) Sources() *Build { return &Build{tree: t, top: t.path(sourcesName)} }

func (t *Tree) path(name string) Dirs { return Dirs(filepath.Join(t.dir, name)) }

func (t *Tree) build(ctx context.Context, recipe Recipe) error {
	release, err := t.ReserveBuild(ctx)
	if err != nil {
		return err
	}
	defer release()
	if err := RemoveAll(t.dir); err != nil {
		return err
	}
	work := t.inPlace(t.path(workName))
	defer work.Close()
	if err := work.begin(ctx, t.layered); err != nil {
		return err
	}
	if err := recipe.Prepare(work); err != nil {
		return err
	}
	if recipe.KeepSources {
		if err := copyFiles(ctx, work.BuiltAt, t.path(sourcesName)); err != nil {
			return err
		}
	}
	if err := recipe.Build(work); err != nil {
		return err
	}
	work.Close()
	return os.Rename(string(work.BuiltAt), string(t.path(unpatchedName)))
}

// readStamp returns the zero stamp for a tree that has no readable one, which counts as never built.
func readStamp(dir string) stamp {
	var current stamp
	content, err := os.ReadFile(filepath.Join(dir, stampName))
	if err != nil || json.Unmarshal(content, &current) != nil || !current.Saved {
		return stamp{}
	}
	return current
}

func (t *Tree) writeStamp() error {
	t.ID = rand.Text()
	encoded, err := json.Marshal(stamp{Saved: true, ID: t.ID})
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(t.dir, stampName), encoded, 0o600, renameio.WithTempDir(t.dir))
}

// removeTree waits until nobody has a tree open, and deletes it.
func removeTree(ctx context.Context, dir string) error {
	lock, err := state.Lock(ctx, dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	users := state.LockOf(dir)
	defer users.Close()
	if _, err := users.TryLockContext(ctx, pollInterval); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	// The stamp goes first, so that a kill cannot leave half a tree that passes for whole.
	if err := os.RemoveAll(filepath.Join(dir, stampName)); err != nil {
		return err
	}
	return RemoveAll(dir)
}
