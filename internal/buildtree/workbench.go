package buildtree

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/state"
)

const builtName = "built.json"

// Workbench is a build that moves from commit to commit, for one user at a time.
// Its folder lies among the trees, and is collected like them.
type Workbench struct {
	*Copy
	dir   string
	state state.Dir
	lock  *flock.Flock
	// layered means that the files hold only their differences from an image.
	layered bool
}

// Built describes the finished build that a workbench holds. The zero value stands for none.
type Built struct {
	Commit string `json:"commit"`
	// Clean means that the build began with nothing but the commit's files.
	Clean bool `json:"clean"`
}

// OpenWorkbench waits for sole use of the workbench of a name, which is empty at first. The caller closes it.
// image is as in a Recipe.
func (p *Pool) OpenWorkbench(ctx context.Context, name string, image Dirs) (*Workbench, error) {
	dir := p.dir.Join(state.Trees, name)
	lock, err := state.Lock(ctx, dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	files := Dirs(filepath.Join(dir, workName))
	w := &Workbench{
		Copy: &Copy{Dirs: files, BuiltAt: files, Image: image},
		dir:  dir, state: p.dir, lock: lock, layered: p.layersOver(ctx, image),
	}
	if err := w.mount(ctx); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return w, nil
}

func (w *Workbench) mount(ctx context.Context) error {
	if !w.layered {
		return nil
	}
	return w.layOverImage(ctx)
}

// RemoveWorkbench deletes the workbench of a name, if there is one. The name must not be used again.
func (p *Pool) RemoveWorkbench(ctx context.Context, name string) error {
	w, err := p.OpenWorkbench(ctx, name, "")
	if err != nil {
		return err
	}
	defer w.Close()
	if err := w.forget(); err != nil {
		return err
	}
	if err := RemoveAll(w.dir); err != nil {
		return err
	}
	return os.Remove(w.lock.Path())
}

// Close leaves the files for the next user.
func (w *Workbench) Close() {
	w.Copy.Close()
	_ = w.lock.Close() // nothing was written
}

// Built returns what SetBuilt last recorded, unless the files have been changed since.
func (w *Workbench) Built() Built {
	var built Built
	content, err := os.ReadFile(filepath.Join(w.dir, builtName))
	if err != nil || json.Unmarshal(content, &built) != nil {
		return Built{}
	}
	return built
}

// SetBuilt records that a build has succeeded.
func (w *Workbench) SetBuilt(built Built) error {
	encoded, err := json.Marshal(built)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(w.dir, builtName), encoded, 0o600, renameio.WithTempDir(w.dir))
}

// forget comes before any change, so that what a kill leaves never passes for a build.
func (w *Workbench) forget() error { return os.RemoveAll(filepath.Join(w.dir, builtName)) }

func (w *Workbench) empty() error {
	if err := w.forget(); err != nil {
		return err
	}
	w.Copy.Close()
	w.Dirs = w.BuiltAt
	return RemoveAll(string(w.Dirs))
}

// Seed fills the workbench with a copy of a tree's unpatched build, which is that of commit. It leaves the workbench
// as it is if the tree is unconfined: such a build holds the tree's own paths, and would write there.
func (w *Workbench) Seed(ctx context.Context, tree *Tree, commit string) error {
	if tree.unconfined {
		return nil
	}
	if err := w.empty(); err != nil {
		return err
	}
	if err := copyFiles(ctx, tree.View().Dirs, w.Dirs); err != nil {
		return err
	}
	if err := w.mount(ctx); err != nil {
		return err
	}
	return w.SetBuilt(Built{Commit: commit, Clean: true})
}

// Reset leaves nothing but a commit's files, and the image.
func (w *Workbench) Reset(ctx context.Context, repo *git.Repo, commit string) error {
	if err := w.empty(); err != nil {
		return err
	}
	if err := w.begin(ctx, w.layered); err != nil {
		return err
	}
	return Export(ctx, w.state, repo, commit, w.Src())
}

// Move lays a commit's files over the finished build, as a checkout would. It writes only those that differ between
// the two commits, and those in edited.
func (w *Workbench) Move(ctx context.Context, repo *git.Repo, commit string, edited []string) error {
	old, err := repo.Entries(ctx, w.Built().Commit)
	if err != nil {
		return err
	}
	wanted, err := repo.Entries(ctx, commit)
	if err != nil {
		return err
	}
	if err := w.forget(); err != nil {
		return err
	}
	root, err := os.OpenRoot(w.Src())
	if err != nil {
		return err
	}
	defer root.Close()
	added := differing(wanted, old, edited)
	doomed := slices.Clone(edited)
	for _, entry := range slices.Concat(differing(old, wanted, nil), added) {
		doomed = append(doomed, entry.Path)
	}
	for _, name := range doomed {
		if err := root.RemoveAll(name); err != nil {
			return err
		}
		// A script may test for a folder, so one that is now empty goes too.
		for folder := path.Dir(name); folder != "." && root.Remove(folder) == nil; {
			folder = path.Dir(folder)
		}
	}
	top := project{state: w.state, objects: repo, settings: repo, commit: commit, mayFetch: true}
	return top.write(ctx, root, added)
}

// differing returns the entries that others lacks, and those whose paths are in also.
func differing(entries, others []git.Entry, also []string) []git.Entry {
	known := make(map[git.Entry]bool, len(others))
	for _, entry := range others {
		known[entry] = !slices.Contains(also, entry.Path)
	}
	return slices.DeleteFunc(slices.Clone(entries), func(entry git.Entry) bool { return known[entry] })
}
