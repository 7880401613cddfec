package buildtree

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	gitconfig "github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/git/mirror"
	"github.com/code-researcher/code-researcher/internal/state"
)

// Export writes a commit's files, and those of its submodules, into the folder to. It writes the
// stored bytes, with no filter or line-ending conversion, because those are what patches are made against.
func Export(ctx context.Context, dir state.Dir, repo *git.Repo, commit, to string) error {
	entries, err := repo.Entries(ctx, commit)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer root.Close()
	var files []git.Entry
	var ids []string
	for _, entry := range entries {
		if entry.Mode != filemode.Submodule {
			files, ids = append(files, entry), append(ids, entry.ID)
		} else if err := exportSubmodule(ctx, dir, repo, commit, entry, root); err != nil {
			return err
		}
	}
	// One time for all keeps make from regenerating checked-in files such as configure.
	now := time.Now()
	return repo.Blobs(ctx, ids, func(i int, content []byte) error { return write(root, files[i], content, now) })
}

func write(root *os.Root, entry git.Entry, content []byte, when time.Time) error {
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
	return root.Chtimes(entry.Path, when, when)
}

func exportSubmodule(ctx context.Context, dir state.Dir, parent *git.Repo, commit string, link git.Entry, root *os.Root) error {
	if err := root.MkdirAll(link.Path, 0o755); err != nil {
		return err
	}
	repo, err := git.Open(ctx, filepath.Join(parent.Dir, link.Path))
	if err == nil {
		_, err = repo.Resolve(ctx, link.ID)
	}
	if err != nil {
		remote := submoduleURL(ctx, parent, commit, link.Path)
		if remote == "" {
			return nil // git too leaves a link that .gitmodules does not list as an empty folder
		}
		if repo, err = mirror.Open(ctx, dir, remote, link.ID); err != nil {
			return fault.Setup("the submodule %s is not checked out at %.12s, and %v, or run `git submodule update --init --recursive`",
				link.Path, link.ID, err)
		}
	}
	return Export(ctx, dir, repo, link.ID, filepath.Join(root.Name(), link.Path))
}

func submoduleURL(ctx context.Context, parent *git.Repo, commit, at string) string {
	listed, err := parent.ReadFile(ctx, commit, ".gitmodules")
	modules := gitconfig.NewModules()
	if err != nil || modules.Unmarshal(listed) != nil {
		return ""
	}
	for _, module := range modules.Submodules {
		if module.Path != at {
			continue
		}
		if !strings.HasPrefix(module.URL, "./") && !strings.HasPrefix(module.URL, "../") {
			return module.URL
		}
		base := parent.Dir
		if origin, err := parent.Output(ctx, "config", "remote.origin.url"); err == nil {
			base = strings.TrimSpace(string(origin))
		}
		if scheme, rest, found := strings.Cut(base, "://"); found {
			return scheme + "://" + path.Join(rest, module.URL)
		}
		return path.Join(base, module.URL)
	}
	return ""
}
