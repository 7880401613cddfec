package mirror

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/state"
)

// OpenShared is Open for repositories that have most of their history in common, as the kernel's
// trees do: commits of them all go into one mirror, named after the family. A branch's name means
// something in one repository only, so that gets a mirror of its own, which then serves its commits too.
func OpenShared(ctx context.Context, dir state.Dir, family, remote, rev string) (*git.Repo, error) {
	if err := git.Check(); err != nil {
		return nil, err
	}
	key, err := keyOf(remote)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(dir.Join(state.Mirrors, key)); err == nil || !commitID.MatchString(rev) {
		return Open(ctx, dir, remote, rev)
	}
	path := dir.Join(state.Mirrors, family)
	err = state.MakeOnce(ctx, path, func(draft string) error {
		_, err := new(git.Repo).Output(ctx, "init", "--quiet", "--bare", "--", draft)
		return err
	})
	if err != nil {
		return nil, err
	}
	repo, err := git.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	if has(ctx, repo, rev) {
		return repo, nil
	}
	// The lock is not on path itself, so that a long fetch keeps nobody from the commits that are there.
	lock, err := state.Lock(ctx, path+"-fetch")
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	return repo, fetchCommit(ctx, repo, remote, "refs/trees/"+key, rev)
}

// sourcesOf returns the addresses at which to look for a remote's commit, the likeliest first.
func sourcesOf(remote string) []string {
	addresses := []string{remote}
	// Many firewalls close git's own port, and leave a caller waiting for minutes.
	if parsed, err := url.Parse(remote); err == nil && parsed.Scheme == "git" && parsed.Port() == "" {
		parsed.Scheme = "https"
		addresses = []string{parsed.String(), remote}
	}
	var sources []string
	for _, address := range addresses {
		sources = append(sources, address)
		// linux-next is made anew each day, and its earlier days are kept beside it.
		if stem, isNext := strings.CutSuffix(strings.TrimSuffix(address, ".git"), "/linux-next"); isNext {
			sources = append(sources, stem+"/linux-next-history.git")
		}
	}
	return sources
}

// fetchCommit tries each source in turn. If none has the commit, the error is that of the first.
func fetchCommit(ctx context.Context, repo *git.Repo, remote, namespace, rev string) error {
	if has(ctx, repo, rev) { // fetched by the previous holder of the lock
		return nil
	}
	var firstErr error
	for _, source := range sourcesOf(remote) {
		err := fetchCommitFrom(ctx, repo, source, namespace, rev)
		if !fault.IsSetup(err) {
			return err
		}
		if firstErr == nil {
			firstErr = err
		}
	}
	return firstErr
}

// fetchCommitFrom asks for the commit alone, and for all that the remote has if it will not serve a commit by its id.
// In that case the remote's refs are kept under namespace.
func fetchCommitFrom(ctx context.Context, repo *git.Repo, remote, namespace, rev string) error {
	fetchRefs := func(refspecs ...string) error {
		// Objects that stay in their pack arrive all or none, so a commit that is there is whole.
		args := []string{"-c", "fetch.unpackLimit=1", "fetch", "--quiet", "--no-tags", "--", remote}
		return fetch(ctx, repo, remote, append(args, refspecs...)...)
	}
	pin := "refs/pinned/" + rev
	if err := fetchRefs(rev + ":" + pin); err == nil {
		return nil
	}
	if err := fetchRefs("+refs/heads/*:"+namespace+"/heads/*", "+refs/tags/*:"+namespace+"/tags/*"); err != nil {
		return err
	}
	if !has(ctx, repo, rev) {
		return fault.Setup("%s no longer has commit %.12s; work on a branch that is kept, with --onto", remote, rev)
	}
	_, err := repo.Output(ctx, "update-ref", pin, rev)
	return err
}

// Upstream says where the tip of ref is to be had. For a name such as origin/main in a clone,
// that is the remote's own branch, since fetching into the clone would change it.
func Upstream(ctx context.Context, clone, ref string) (location, branch string) {
	remote, branch, found := strings.Cut(strings.TrimPrefix(ref, "refs/remotes/"), "/")
	repo, err := git.Open(ctx, clone)
	if err != nil || !found || has(ctx, repo, "refs/heads/"+ref) {
		return clone, ref
	}
	address, err := repo.Output(ctx, "remote", "get-url", "--", remote)
	if err != nil {
		return clone, ref
	}
	location = strings.TrimSpace(string(address))
	if !strings.Contains(location, ":") && !filepath.IsAbs(location) {
		location = filepath.Join(repo.Dir, location)
	}
	return location, branch
}
