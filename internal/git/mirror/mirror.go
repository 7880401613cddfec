// Package mirror keeps local copies of repositories that are named by URL.
//
// It also carries a local repository to other machines through the store.
//
//	repos/REPO/COMMIT.json    a manifest
//	repos/REPO/NAME.pack      a git pack of one commit's ancestors, less those in earlier packs
//
// REPO stands for the repository's path on the machine that sent it. Packs are streamed both ways.
package mirror

import (
	"context"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

var commitID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// Open returns the mirror of a remote repository. It fetches unless rev is a commit id that the mirror has.
func Open(ctx context.Context, dir state.Dir, remote, rev string) (*git.Repo, error) {
	key, err := keyOf(remote)
	if err != nil {
		return nil, err
	}
	path, fresh := dir.Join(state.Mirrors, key), false
	err = state.MakeOnce(ctx, path, func(draft string) error {
		fresh = true
		return contact(ctx, remote, new(git.Repo).Command(ctx, "clone", "--quiet", "--bare", "--", remote, draft))
	})
	if err != nil {
		return nil, err
	}
	lock, err := state.Lock(ctx, path)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	repo, err := git.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	return repo, update(ctx, repo, remote, rev, fresh)
}

// Check refuses a URL that must not be stored.
func Check(remote string) error {
	if parsed, err := url.Parse(remote); err == nil && parsed.User != nil && (parsed.Scheme == "http" || parsed.Scheme == "https") {
		return fault.Setup("the URL of %s%s carries credentials, which would be stored with the run; "+
			"remove them and set up a git credential helper", parsed.Host, parsed.Path)
	}
	return nil
}

func keyOf(remote string) (string, error) {
	if err := Check(remote); err != nil {
		return "", err
	}
	return store.Key(remote)
}

func update(ctx context.Context, repo *git.Repo, remote, rev string, fresh bool) error {
	pinned := commitID.MatchString(rev)
	if !fresh && (!pinned || !has(ctx, repo, rev)) {
		fetch := repo.Command(ctx, "fetch", "--quiet", "origin", "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
		if err := contact(ctx, remote, fetch); err != nil {
			return err
		}
	}
	if pinned && !has(ctx, repo, rev) { // a commit that no branch holds any more
		return contact(ctx, remote, repo.Command(ctx, "fetch", "--quiet", "origin", rev+":refs/pinned/"+rev))
	}
	return nil
}

// access matches the user's variables that tell git how to reach a remote, which its other commands go without.
var access = regexp.MustCompile(`^GIT_(SSH|SSL_|ASKPASS|PROXY_|HTTP_|CONFIG_|ALLOW_PROTOCOL|EXEC_PATH)`)

func contact(ctx context.Context, remote string, git *exec.Cmd) error {
	git.Env = append(git.Env, slices.DeleteFunc(os.Environ(), func(variable string) bool { return !access.MatchString(variable) })...)
	output, err := git.CombinedOutput()
	if err != nil && ctx.Err() == nil {
		return fault.Setup("cannot fetch %s: %s (%v); check the URL, the commit and your access", remote, text.Line(string(output), 400), err)
	}
	return ctx.Err()
}
