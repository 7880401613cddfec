package buildtree

import (
	"context"
	"os"
	"path"
	"time"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/state"
)

// Export writes a commit's files, and those of its submodules, into the folder target. It writes the
// stored bytes, with no filter or line-ending conversion, because those are what patches are made against.
func Export(ctx context.Context, dir state.Dir, repo *git.Repo, commit, target string) error {
	top := project{state: dir, objects: repo, settings: repo, commit: commit, mayFetch: true}
	if err := top.export(ctx, target); err != nil {
		return repo.Explain(ctx, err)
	}
	// In a repository that has gone, a submodule looks like one that is to be left empty.
	return repo.CheckPinned(ctx)
}

// project is a commit of the user's repository, or of one of its submodules.
type project struct {
	state state.Dir
	// objects has the commit. settings is the user's own clone if there is one, even if it lacks the commit.
	objects, settings *git.Repo
	commit            string
	// mayFetch is false inside a submodule that git does not update.
	mayFetch bool
}

func (p project) export(ctx context.Context, target string) error {
	entries, err := p.objects.Entries(ctx, p.commit)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(target)
	if err != nil {
		return err
	}
	defer root.Close()
	return p.write(ctx, root, entries)
}

// write adds some entries of the commit to a folder that lacks them.
func (p project) write(ctx context.Context, root *os.Root, entries []git.Entry) error {
	var files []git.Entry
	var ids []string
	for _, entry := range entries {
		if entry.Mode == filemode.Submodule {
			if err := p.exportSubmodule(ctx, entry, root); err != nil {
				return err
			}
			continue
		}
		files = append(files, entry)
		ids = append(ids, entry.ID)
	}
	// All files get the same time, which keeps make from regenerating checked-in files such as configure.
	now := time.Now()
	write := func(i int, content []byte) error { return writeEntry(root, files[i], content, now) }
	return p.objects.Blobs(ctx, ids, write)
}

func writeEntry(root *os.Root, entry git.Entry, content []byte, modTime time.Time) error {
	if err := root.MkdirAll(path.Dir(entry.Path), 0o755); err != nil {
		return err
	}
	mode := os.FileMode(0o644)
	switch entry.Mode {
	case filemode.Symlink:
		return root.Symlink(string(content), entry.Path)
	case filemode.Executable:
		mode = 0o755
	}
	if err := root.WriteFile(entry.Path, content, mode); err != nil {
		return err
	}
	return root.Chtimes(entry.Path, modTime, modTime)
}
