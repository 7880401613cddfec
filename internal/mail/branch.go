package mail

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/state"
)

const heads = "refs/heads/"

// CheckBranch returns a set-up error unless a branch of this name could be created.
func CheckBranch(ctx context.Context, repo *git.Repo, name string) error {
	_, err := repo.Output(ctx, "check-ref-format", heads+name)
	// check-ref-format takes some names that git branch does not, and a NUL cannot be passed to it.
	forbidden := name == "HEAD" || name == "@" || strings.HasPrefix(name, "-") || strings.ContainsRune(name, 0)
	if answeredNo(err) || forbidden {
		return fault.Setup("%q cannot be the name of a git branch; choose one such as fix/crash", name)
	}
	if err != nil {
		return err
	}
	refs, err := repo.Output(ctx, "for-each-ref", "--format=%(refname)", heads)
	if err != nil {
		return err
	}
	// The current branch is not listed while it has no commit.
	current, err := repo.Output(ctx, "symbolic-ref", "--quiet", "HEAD")
	if err != nil && !answeredNo(err) {
		return err
	}
	for ref := range strings.Lines(string(refs) + string(current)) {
		other := strings.TrimPrefix(strings.TrimSuffix(ref, "\n"), heads)
		// Refs are paths, so neither name may be the other or a folder above it.
		if strings.HasPrefix(name+"/", other+"/") || strings.HasPrefix(other, name+"/") {
			return fault.Setup("branch %q cannot be created, because %s has a branch %q; choose another name",
				name, repo.Dir, other)
		}
	}
	return nil
}

// Branch commits a mail from Compose on top of base, as a new branch. It leaves the work tree, the
// index and HEAD alone. One mail always gives the same commit, and a branch that is there already
// with that commit is a success.
func Branch(ctx context.Context, repo *git.Repo, name, base string, mail []byte) error {
	id, err := Commit(ctx, repo, base, mail, func(message string) string { return message })
	if err != nil {
		return err
	}
	if tip, err := repo.Resolve(ctx, heads+name); err == nil && tip == id {
		return nil
	}
	if err := CheckBranch(ctx, repo, name); err != nil {
		return err
	}
	// The empty old value makes git refuse a branch that has appeared in the meantime.
	const reason = "code-researcher: created"
	_, err = runGit(ctx, repo, nil, nil, "update-ref", "--no-deref", "-m", reason, heads+name, id, "")
	return err
}

// Commit does what git am does, in an index of its own, and returns the id of a commit that no ref names.
// The commit's message is what reword makes of the mail's.
func Commit(ctx context.Context, repo *git.Repo, base string, mail []byte, reword func(string) string) (string, error) {
	dir, remove, err := state.Scratch()
	if err != nil {
		return "", err
	}
	defer remove()
	bodyFile := filepath.Join(dir, "body")
	diffFile := filepath.Join(dir, "diff")
	info, err := runGit(ctx, repo, mail, nil, "mailinfo", "--no-scissors", bodyFile, diffFile)
	if err != nil {
		return "", err
	}
	body, err := os.ReadFile(bodyFile)
	if err != nil {
		return "", err
	}
	header := map[string]string{}
	for line := range strings.SplitSeq(info, "\n") {
		name, value, _ := strings.Cut(line, ": ")
		header[name] = value
	}
	env := []string{"GIT_INDEX_FILE=" + filepath.Join(dir, "index")}
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		env = append(env, role+"NAME="+header["Author"], role+"EMAIL="+header["Email"], role+"DATE="+header["Date"])
	}
	diff, err := os.ReadFile(diffFile)
	if err != nil {
		return "", err
	}
	tree, err := patchedTree(ctx, repo, env, base, diff)
	if err != nil {
		return "", err
	}
	message := reword(tidy(header["Subject"] + "\n\n" + string(body)))
	// A signature would make each commit of one mail different.
	return runGit(ctx, repo, []byte(message), env, "commit-tree", "--no-gpg-sign", "-p", base, tree)
}
