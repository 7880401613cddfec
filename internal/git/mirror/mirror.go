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
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/internal/text"
)

var commitID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// Open returns the mirror of a remote repository. It fetches unless rev is a commit id that the mirror has.
func Open(ctx context.Context, dir state.Dir, remote, rev string) (*git.Repo, error) {
	if err := git.Check(); err != nil {
		return nil, err
	}
	key, err := keyOf(remote)
	if err != nil {
		return nil, err
	}
	path := dir.Join(state.Mirrors, key)
	justCloned := false
	err = state.MakeOnce(ctx, path, func(draft string) error {
		justCloned = true
		return fetch(ctx, new(git.Repo), remote, "clone", "--quiet", "--bare", "--", remote, draft)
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
	return repo, update(ctx, repo, remote, rev, justCloned)
}

// Check refuses a URL that must not be stored.
func Check(remote string) error {
	parsed, err := url.Parse(remote)
	if err == nil && parsed.User != nil && (parsed.Scheme == "http" || parsed.Scheme == "https") {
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

// update fetches what the mirror needs in order to resolve rev as the remote does now.
func update(ctx context.Context, repo *git.Repo, remote, rev string, justCloned bool) error {
	fetchOrigin := func(refspecs ...string) error {
		return fetch(ctx, repo, remote, append([]string{"fetch", "--quiet", "origin"}, refspecs...)...)
	}
	pinned := commitID.MatchString(rev)
	if pinned && has(ctx, repo, rev) {
		return nil
	}
	if !justCloned {
		if err := fetchOrigin("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"); err != nil {
			return err
		}
	}
	if pinned && !has(ctx, repo, rev) { // a commit that no branch holds any more
		return fetchOrigin(rev + ":refs/pinned/" + rev)
	}
	return nil
}

func has(ctx context.Context, repo *git.Repo, rev string) bool {
	_, err := repo.Resolve(ctx, rev)
	return err == nil
}

// fetch runs a git command that reads from the remote.
func fetch(ctx context.Context, repo *git.Repo, remote string, args ...string) error {
	output, err := repo.RemoteCommand(ctx, args...).CombinedOutput()
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	cause := fmt.Errorf("cannot fetch %s: %s (%w)", remote, text.Line(string(output), 400), err)
	if noAnswer.Match(output) {
		cause = &NoAnswer{cause.Error()}
	}
	return fault.Setup("%w; check the URL, the commit and your access, "+
		"and list in %s any variable that your credentials need", cause, git.ExtraVariables)
}

// NoAnswer is in the error of a fetch whose remote was out of reach or busy. A wrong address looks the same.
type NoAnswer struct{ message string }

func (e *NoAnswer) Error() string { return e.message }

// noAnswer matches what git, curl and ssh then print.
var noAnswer = regexp.MustCompile(`(?i)could not resolve|unable to look up|(failed|unable) to connect|timed out|` +
	`connection (refused|reset|closed)|network is unreachable|no route to host|empty reply|early EOF|` +
	`unexpected disconnect|returned error: (5\d\d|408|429)`)

// Holds reports whether a copy on this machine has a commit of a repository, which is named by its URL or by the
// path that it was sent from. family is as for OpenShared, or empty. It takes no lock and asks no other machine.
func Holds(ctx context.Context, dir state.Dir, family, location, commit string) bool {
	own := repoName(location)
	copies, _ := os.ReadDir(dir.Join(state.Mirrors)) // there may be none yet
	return slices.ContainsFunc(copies, func(entry fs.DirEntry) bool {
		name := entry.Name()
		isCopy := entry.IsDir() && (name == family || strings.HasPrefix(name, own))
		return isCopy && git.CheckCommit(ctx, dir.Join(state.Mirrors, name), commit) == nil
	})
}
