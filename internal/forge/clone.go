package forge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/mail"
	"github.com/code-researcher/code-researcher/internal/state"
)

const (
	heads = "refs/heads/"
	// headerVariable carries the token to git, since any user can read a process's arguments.
	headerVariable = "CODE_RESEARCHER_FORGE_HEADER"
)

// These match what git prints for a remote that is out of reach or busy, and for one that refuses the token.
var (
	unreachable = regexp.MustCompile(`(?i)could not resolve|(failed|unable) to connect|timed out|too slow|` +
		`connection (refused|reset)|empty reply|early EOF|(error:|HTTP) (5\d\d|408|429)`)
	refused = regexp.MustCompile(`(?i)could not read Username|authentication failed|not found|(error:|HTTP) 40[134]`)
)

// clone is a scratch repository that borrows the objects of the user's. It has none of that one's hooks or settings,
// and what is fetched or committed goes away with it.
type clone struct {
	repo *git.Repo
	api  api
}

func newClone(ctx context.Context, user *git.Repo, a api) (_ *clone, remove func(), err error) {
	dir, remove, err := state.Scratch()
	if err != nil {
		return nil, nil, err
	}
	repo, err := borrow(ctx, user, dir)
	if err != nil {
		remove()
		return nil, nil, err
	}
	return &clone{repo: repo, api: a}, remove, nil
}

func borrow(ctx context.Context, user *git.Repo, dir string) (*git.Repo, error) {
	format, err := user.Output(ctx, "rev-parse", "--show-object-format")
	if err != nil {
		return nil, err
	}
	_, err = user.Output(ctx, "init", "--quiet", "--bare", "--template=",
		"--object-format="+strings.TrimSpace(string(format)), dir)
	if err != nil {
		return nil, err
	}
	objects := filepath.Join(user.CommonDir, "objects") + "\n"
	if err := os.WriteFile(filepath.Join(dir, "objects", "info", "alternates"), []byte(objects), 0o600); err != nil {
		return nil, err
	}
	boundary, err := os.ReadFile(filepath.Join(user.CommonDir, "shallow"))
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, "shallow"), boundary, 0o600)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return git.Open(ctx, dir)
}

// commit commits a mail on top of parent, with a message that commands no forge. One mail always gives one commit.
func (c *clone) commit(ctx context.Context, parent string, patch []byte) (id, message string, err error) {
	id, err = mail.Commit(ctx, c.repo, parent, patch, func(mailed string) string {
		message = inertMessage(mailed, c.api.webHost())
		return message
	})
	return id, message, err
}

// tip returns the commit at which a project has a branch, or nothing if it has none of that name.
func (c *clone) tip(ctx context.Context, p project, branch string) (string, error) {
	listing, err := c.contact(ctx, p, "ls-remote", "--", p.cloneURL, heads+branch)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(listing) {
		if id, ref, _ := strings.Cut(strings.TrimSpace(line), "\t"); ref == heads+branch {
			return id, nil
		}
	}
	return "", nil
}

// branchHolds reports whether a commit is in a project's branch as it is now, whatever the user last fetched.
func (c *clone) branchHolds(ctx context.Context, p project, branch, commit string) (bool, error) {
	const fetched = "refs/fetched"
	// With a ref to the commit, git fetches only what has come since.
	if _, err := c.repo.Output(ctx, "-c", "core.hooksPath="+os.DevNull, "update-ref", "refs/case", commit); err != nil {
		return false, err
	}
	_, err := c.contact(ctx, p, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-maintenance",
		"--", p.cloneURL, heads+branch+":"+fetched)
	if err != nil {
		return false, err
	}
	_, err = c.repo.Output(ctx, "merge-base", "--is-ancestor", commit, fetched)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return false, nil
	}
	return err == nil, err
}

// push moves a branch to a commit, but only from tip. With no tip, the branch must not exist.
func (c *clone) push(ctx context.Context, p project, branch, commit, tip string) error {
	_, err := c.contact(ctx, p, "push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no",
		"--force-with-lease="+heads+branch+":"+tip, "--", p.cloneURL, commit+":"+heads+branch)
	return err
}

// contact runs a git command that talks to a project, with the token and no other credentials.
func (c *clone) contact(ctx context.Context, p project, args ...string) (string, error) {
	address, err := url.Parse(p.cloneURL)
	if err != nil || !keepsSecrets(address) || !c.api.serves(address.Hostname()) || mayHoldSecret(p.cloneURL) {
		return "", fault.Setup("the forge gives %q as the address of %s, and the token goes only to %s, over https; "+
			"correct --api-url, or the address in the forge's settings",
			c.api.quote(p.cloneURL), p.path, c.api.webHost())
	}
	var stderr bytes.Buffer
	cmd := c.repo.RemoteCommand(ctx, slices.Concat(settingsFor(p.cloneURL), args)...)
	cmd.Env = append(cmd.Env, "GIT_ASKPASS=", headerVariable+"=Authorization: Basic "+c.api.gitCredentials())
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err == nil || ctx.Err() != nil {
		return string(out), ctx.Err()
	}
	failure := fmt.Sprintf("git %s failed for %s: %s", args[0], p.path, c.api.quote(stderr.String()))
	switch {
	case unreachable.Match(stderr.Bytes()):
		return "", fault.Outage(0, "%s; try again later", failure)
	case refused.Match(stderr.Bytes()):
		return "", fault.Setup("%s; give the token in %s %s, or name a fork of your own with --push-to",
			failure, c.api.tokenVariable, c.api.kind.rights())
	}
	return "", fault.Setup("%s; check the project's rules for branches and commits, and publish again", failure)
}

// settingsFor overrides those of the user's settings that could send the token or the commit to another address.
// A setting for the whole address outranks one for its host.
func settingsFor(address string) []string {
	var args []string
	for _, setting := range []string{
		"core.hooksPath=" + os.DevNull,
		"credential.helper=",
		"push.pushOption=",
		"url." + address + ".insteadOf=" + address,
		"url." + address + ".pushInsteadOf=" + address,
		"http." + address + ".followRedirects=false",
		"http." + address + ".extraHeader=",
		// A server that has stopped answering is given up after five minutes.
		"http.lowSpeedLimit=1",
		"http.lowSpeedTime=300",
	} {
		args = append(args, "-c", setting)
	}
	return append(args, "--config-env=http."+address+".extraHeader="+headerVariable)
}
