package backport

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/filekind"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/patch"
)

// maxFiles keeps out the merge of a whole release, which is no fix that anyone would carry over.
const maxFiles = 200

// Changes returns what a commit did to the files of its first parent.
func Changes(ctx context.Context, repo *git.Repo, commit string) ([]patch.Change, error) {
	parent, found, err := repo.Find(ctx, commit+"^")
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, fault.Setup("%.12s has no parent here, so it cannot be cherry-picked; name the fix, "+
			"or run `git fetch --unshallow`", commit)
	}
	listing, err := repo.Output(ctx, "diff-tree", "-r", "-z", "--no-renames", "--name-only", parent, commit)
	if err != nil {
		return nil, err
	}
	paths := strings.FieldsFunc(string(listing), func(r rune) bool { return r == 0 })
	if len(paths) > maxFiles {
		return nil, fault.Setup("%.12s changes %d files, and a backport may change %d; name a smaller commit",
			commit, len(paths), maxFiles)
	}
	changes := make([]patch.Change, len(paths))
	for i, path := range paths {
		changes[i].Path = path
		if changes[i].Before, err = readIfThere(ctx, repo, parent, path); err != nil {
			return nil, err
		}
		if changes[i].After, err = readIfThere(ctx, repo, commit, path); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// readIfThere returns nil for no file, and never for an empty one.
func readIfThere(ctx context.Context, repo *git.Repo, commit, path string) ([]byte, error) {
	content, err := repo.ReadFile(ctx, commit, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return append([]byte{}, content...), err
}

// IsSource reports whether a change is to the program itself, and not to its tests, its build or its documents.
func IsSource(change patch.Change) bool {
	kind := filekind.ByName(change.Path)
	isTest := filekind.InTestFolder(change.Path) || filekind.NamedLikeTest(change.Path)
	return (kind.HoldsC() || kind == filekind.Assembly) && !isTest
}
