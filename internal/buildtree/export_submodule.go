package buildtree

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/git/mirror"
)

// exportSubmodule takes a submodule's files from the user's clone of it, or else from a mirror of its address.
// It fetches only what `git submodule update --init --recursive` would, and like git leaves other folders empty.
func (p project) exportSubmodule(ctx context.Context, link git.Entry, root *os.Root) error {
	if err := root.MkdirAll(link.Path, 0o755); err != nil {
		return err
	}
	name := p.submoduleName(ctx, link.Path)
	updated := p.mayFetch && name != "" && p.isActive(ctx, name, link.Path) && p.setting(ctx, name, "update") != "none"
	clone := p.cloneAt(ctx, filepath.Join(p.settings.Dir, link.Path))
	if clone == nil && updated {
		clone = p.storedClone(ctx, name)
	}
	child := project{state: p.state, commit: link.ID, mayFetch: updated}
	switch {
	case hasCommit(ctx, clone, link.ID):
		child.objects = clone
	case !updated:
		return ctx.Err()
	case hasCommit(ctx, p.objects, link.ID): // a link to another branch of the same repository
		child.objects = p.objects
	default:
		remote := p.address(ctx, name, clone)
		if remote == "" {
			return ctx.Err()
		}
		fetched, err := mirror.Open(ctx, p.state, remote, link.ID)
		if err != nil {
			return submoduleError(link, err)
		}
		child.objects = fetched
	}
	child.settings = cmp.Or(clone, child.objects)
	return child.export(ctx, filepath.Join(root.Name(), link.Path))
}

// submoduleError pauses a run for a remote that does not answer. That is not waited out, since nothing has shown
// that the address is right.
func submoduleError(link git.Entry, cause error) error {
	err := fault.Setup("the submodule %s is not checked out at %.12s, and %w, "+
		"or run `git submodule update --init --recursive`", link.Path, link.ID, cause)
	if errors.As(cause, new(*mirror.NoAnswer)) {
		return fault.Pause(err)
	}
	return err
}

// cloneAt returns the submodule's repository in a folder, or nil. In an empty folder git finds the parent instead.
func (p project) cloneAt(ctx context.Context, folder string) *git.Repo {
	repo, err := git.Open(ctx, folder)
	if err != nil || repo.CommonDir == p.settings.CommonDir {
		return nil
	}
	return repo
}

// storedClone returns what git keeps of a submodule that is no longer checked out, or nil.
func (p project) storedClone(ctx context.Context, name string) *git.Repo {
	if !filepath.IsLocal(name) {
		return nil
	}
	return p.cloneAt(ctx, filepath.Join(p.settings.CommonDir, "modules", name))
}

func hasCommit(ctx context.Context, repo *git.Repo, commit string) bool {
	if repo == nil {
		return false
	}
	_, err := repo.Resolve(ctx, commit)
	return err == nil
}

// query returns what git prints, or "" if it fails, as it does for a setting that is absent.
func query(ctx context.Context, repo *git.Repo, args ...string) string {
	output, err := repo.Output(ctx, args...)
	if err != nil {
		return ""
	}
	return strings.TrimRight(string(output), "\n\x00")
}

// submoduleName returns the name that the commit's .gitmodules gives to a folder, or "" if it gives none.
func (p project) submoduleName(ctx context.Context, folder string) string {
	paths := query(ctx, p.objects, "config", "--blob", p.commit+":.gitmodules", "--null",
		"--get-regexp", `^submodule\..*\.path$`)
	for entry := range strings.SplitSeq(paths, "\x00") {
		if key, value, _ := strings.Cut(entry, "\n"); value == folder {
			return strings.TrimSuffix(strings.TrimPrefix(key, "submodule."), ".path")
		}
	}
	return ""
}

// setting returns a submodule's setting from the user's configuration, or else from the commit's .gitmodules.
func (p project) setting(ctx context.Context, name, key string) string {
	key = "submodule." + name + "." + key
	if value := query(ctx, p.settings, "config", "--get", key); value != "" {
		return value
	}
	return query(ctx, p.objects, "config", "--blob", p.commit+":.gitmodules", "--get", key)
}

// isActive reports whether git would initialise a submodule. Unless submodule.active is set, --init takes
// them all, and overwrites even a submodule.NAME.active that is false.
func (p project) isActive(ctx context.Context, name, folder string) bool {
	patterns := query(ctx, p.settings, "config", "--null", "--get-all", "submodule.active")
	if patterns == "" {
		return true
	}
	if active := query(ctx, p.settings, "config", "--type=bool", "--get", "submodule."+name+".active"); active != "" {
		return active == "true"
	}
	// A diff against the empty tree is how git lists the paths of a commit that match pathspecs.
	emptyTree := query(ctx, p.objects, "hash-object", "-t", "tree", os.DevNull)
	args := []string{
		"--no-literal-pathspecs", "diff-tree", "-r", "-z", "--name-only", "--ignore-submodules=none",
		emptyTree, p.commit, "--",
	}
	matches := query(ctx, p.objects, append(args, strings.Split(patterns, "\x00")...)...)
	return strings.Contains("\x00"+matches+"\x00", "\x00"+folder+"\x00")
}

// address returns where git would fetch a submodule from. A clone that exists already has a remote of its own.
func (p project) address(ctx context.Context, name string, clone *git.Repo) string {
	if clone != nil {
		if remote := defaultRemote(ctx, clone); remote != "" {
			return resolveURL(clone.Dir, remote)
		}
	}
	return resolveURL(cmp.Or(defaultRemote(ctx, p.settings), p.settings.Dir), p.setting(ctx, name, "url"))
}

// defaultRemote returns the address that the current branch follows, or else that of origin, or "".
func defaultRemote(ctx context.Context, repo *git.Repo) string {
	branch := query(ctx, repo, "branch", "--show-current")
	remote := cmp.Or(query(ctx, repo, "config", "--get", "branch."+branch+".remote"), "origin")
	return query(ctx, repo, "config", "--get", "remote."+remote+".url")
}

// resolveURL joins a relative address to a base, which is an address or a folder.
func resolveURL(base, url string) string {
	if !strings.HasPrefix(url, "./") && !strings.HasPrefix(url, "../") {
		return url
	}
	if scheme, rest, found := strings.Cut(base, "://"); found {
		return scheme + "://" + path.Join(rest, url)
	}
	return path.Join(base, url)
}
