package mirror

import (
	"context"
	"os"
	"os/exec"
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
	key, err := keyOf(remote)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(dir.Join(state.Mirrors, key)); err == nil || !commitID.MatchString(rev) {
		return Open(ctx, dir, remote, rev)
	}
	path := dir.Join(state.Mirrors, family)
	err = state.MakeOnce(ctx, path, func(draft string) error {
		return exec.CommandContext(ctx, "git", "init", "--quiet", "--bare", "--", draft).Run()
	})
	if err != nil {
		return nil, err
	}
	repo, err := git.Open(ctx, path)
	if err != nil || has(ctx, repo, rev) {
		return repo, err
	}
	// The lock is not on path itself, so that a long fetch keeps nobody from the commits that are there.
	lock, err := state.Lock(ctx, path+"-fetch")
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	return repo, fetchCommit(ctx, repo, remote, "refs/trees/"+key, rev)
}

// fetchCommit asks for the commit alone, and for all that the remote has if it will not serve a commit by its id.
func fetchCommit(ctx context.Context, repo *git.Repo, remote, space, rev string) error {
	fetch := func(refs ...string) error {
		// Objects that stay in their pack arrive all or none, so a commit that is there is whole.
		args := []string{"-c", "fetch.unpackLimit=1", "fetch", "--quiet", "--no-tags", "--", remote}
		return contact(ctx, remote, repo.Command(ctx, append(args, refs...)...))
	}
	pin := "refs/pinned/" + rev
	if has(ctx, repo, rev) || fetch(rev+":"+pin) == nil {
		return nil
	}
	if err := fetch("+refs/heads/*:"+space+"/heads/*", "+refs/tags/*:"+space+"/tags/*"); err != nil {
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
func Upstream(ctx context.Context, clone, ref string) (repo, branch string) {
	name, branch, found := strings.Cut(strings.TrimPrefix(ref, "refs/remotes/"), "/")
	opened, err := git.Open(ctx, clone)
	if err != nil || !found || has(ctx, opened, "refs/heads/"+ref) {
		return clone, ref
	}
	address, err := opened.Output(ctx, "remote", "get-url", "--", name)
	if err != nil {
		return clone, ref
	}
	if repo = strings.TrimSpace(string(address)); !strings.Contains(repo, ":") && !filepath.IsAbs(repo) {
		repo = filepath.Join(opened.Dir, repo)
	}
	return repo, branch
}

func has(ctx context.Context, repo *git.Repo, rev string) bool {
	_, err := repo.Resolve(ctx, rev)
	return err == nil
}
