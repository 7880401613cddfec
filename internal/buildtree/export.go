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

// Export writes a commit's files, and those of its submodules, into the folder target. It writes the
// stored bytes, with no filter or line-ending conversion, because those are what patches are made against.
func Export(ctx context.Context, dir state.Dir, repo *git.Repo, commit, target string) error {
	entries, err := repo.Entries(ctx, commit)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(target)
	if err != nil {
		return err
	}
	defer root.Close()
	var files []git.Entry
	var ids []string
	for _, entry := range entries {
		if entry.Mode == filemode.Submodule {
			if err := exportSubmodule(ctx, dir, repo, commit, entry, root); err != nil {
				return err
			}
			continue
		}
		files = append(files, entry)
		ids = append(ids, entry.ID)
	}
	// All files get the same time, which keeps make from regenerating checked-in files such as configure.
	now := time.Now()
	return repo.Blobs(ctx, ids, func(i int, content []byte) error { return writeEntry(root, files[i], content, now) })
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

// exportSubmodule takes a submodule's files from the user's checkout of it, or else from a mirror of its address.
func exportSubmodule(
	ctx context.Context, dir state.Dir, parent *git.Repo, commit string, link git.Entry, root *os.Root,
) error {
	if err := root.MkdirAll(link.Path, 0o755); err != nil {
		return err
	}
	target := filepath.Join(root.Name(), link.Path)
	if repo, ok := checkedOut(ctx, parent, link); ok {
		return Export(ctx, dir, repo, link.ID, target)
	}
	remote := submoduleURL(ctx, parent, commit, link.Path)
	if remote == "" {
		return nil // git too leaves a link that .gitmodules does not list as an empty folder
	}
	repo, err := mirror.Open(ctx, dir, remote, link.ID)
	if err != nil {
		return fault.Setup("the submodule %s is not checked out at %.12s, and %v, "+
			"or run `git submodule update --init --recursive`", link.Path, link.ID, err)
	}
	return Export(ctx, dir, repo, link.ID, target)
}

// checkedOut returns the user's checkout of a submodule, if that has the linked commit.
func checkedOut(ctx context.Context, parent *git.Repo, link git.Entry) (*git.Repo, bool) {
	repo, err := git.Open(ctx, filepath.Join(parent.Dir, link.Path))
	if err != nil {
		return nil, false
	}
	_, err = repo.Resolve(ctx, link.ID)
	return repo, err == nil
}

// submoduleURL returns the address that a commit's .gitmodules gives for a folder, or "" if it gives none.
func submoduleURL(ctx context.Context, parent *git.Repo, commit, folder string) string {
	content, err := parent.ReadFile(ctx, commit, ".gitmodules")
	if err != nil {
		return ""
	}
	modules := gitconfig.NewModules()
	if err := modules.Unmarshal(content); err != nil {
		return ""
	}
	for _, module := range modules.Submodules {
		if module.Path == folder {
			return absoluteURL(ctx, parent, module.URL)
		}
	}
	return ""
}

// absoluteURL resolves a relative address as git does: against the parent's origin, or else its folder.
func absoluteURL(ctx context.Context, parent *git.Repo, url string) string {
	if !strings.HasPrefix(url, "./") && !strings.HasPrefix(url, "../") {
		return url
	}
	base := parent.Dir
	if origin, err := parent.Output(ctx, "config", "remote.origin.url"); err == nil {
		base = strings.TrimSpace(string(origin))
	}
	if scheme, rest, found := strings.Cut(base, "://"); found {
		return scheme + "://" + path.Join(rest, url)
	}
	return path.Join(base, url)
}
