// Package git reads a user's git repository and never writes to it.
//
// go-git reads refs, trees and single files. The git program finds the repository, reads in bulk,
// where it is several times faster, and reads the layouts that go-git cannot: SHA-256, borrowed
// objects, reftable, and packs made since the repository was opened. It also walks history, clones and
// applies patches: go-git's log is slow and wrong across merges, its clone fills memory, and it has no apply.
package git

import (
	"bytes"
	"context"
	"os"
	"strings"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// Repo is an open repository. It is safe for concurrent use and needs no closing.
type Repo struct {
	Dir       string // the top of the work tree, or the folder of a bare repository
	CommonDir string // the git folder that linked work trees share

	pinned string // the commit that Pin was given
	sha1   bool
	mu     sync.Mutex // go-git's storage is not safe to share
	store  *filesystem.Storage
}

// Open finds the repository that holds dir. The caller's GIT_* variables are ignored.
func Open(ctx context.Context, dir string) (*Repo, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fault.Setup("repository %s is not a folder; give the path of a git clone", dir)
	}
	if err := Check(); err != nil {
		return nil, err
	}
	r := &Repo{Dir: dir}
	// In a bare repository the last option fails after the others have been answered,
	// so the number of answers decides, and not the error.
	out, err := r.Output(ctx, "rev-parse", "--path-format=absolute",
		"--show-object-format", "--git-dir", "--git-common-dir", "--show-toplevel")
	fields := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n")
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if len(fields) < 3 {
		return nil, fault.Setup("%s is not a git repository that can be read (%w); "+
			"give the path of a clone, or run git init there and commit the code", dir, err)
	}
	r.sha1 = fields[0] == "sha1"
	gitDir := fields[1]
	r.CommonDir = fields[2]
	r.Dir = fields[len(fields)-1]
	files := dotgit.NewRepositoryFilesystem(osfs.New(gitDir), osfs.New(r.CommonDir))
	r.store = filesystem.NewStorage(files, cache.NewObjectLRU(32*cache.MiByte))
	return r, nil
}

// Resolve returns the full id of the commit that rev names.
func (r *Repo) Resolve(ctx context.Context, rev string) (string, error) {
	id, found, err := r.Find(ctx, rev)
	if err == nil && !found {
		return "", fault.Setup("commit %q is not in the repository %s; check the name, or fetch it", rev, r.Dir)
	}
	return id, err
}

// Find is Resolve for a name that may well be no commit's. An error means that git could not tell.
func (r *Repo) Find(ctx context.Context, rev string) (id string, found bool, err error) {
	if rev == "HEAD" {
		if id, ok := r.head(); ok {
			return id, true, nil
		}
	}
	out, err := r.Output(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{commit}")
	// No name has a zero byte, which cannot be passed to git.
	if exited(err) || bytes.HasPrefix(out, []byte("^")) || strings.ContainsRune(rev, 0) {
		return "", false, nil
	}
	return strings.TrimSpace(string(out)), err == nil, err
}

// head resolves the commonest revision without starting a process.
// Its type needs no check, since HEAD can only name a commit.
func (r *Repo) head() (string, bool) {
	if !r.sha1 {
		return "", false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	ref, err := storer.ResolveReference(r.store, plumbing.HEAD)
	if err != nil || ref.Hash().IsZero() {
		return "", false
	}
	return ref.Hash().String(), true
}

// Partial reports whether the repository is a partial clone, which lacks some objects.
func (r *Repo) Partial(ctx context.Context) bool {
	_, err := r.Output(ctx, "config", "--local", "--get-regexp",
		`^(extensions\.partialclone|remote\..*\.promisor)$`, "!^false$")
	return err == nil
}
