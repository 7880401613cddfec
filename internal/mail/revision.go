package mail

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// maxQuoted is about two screens. A longer difference is harder to read than the patch itself.
	maxQuoted = 80
	// margin begins each quoted line. patch(1) would apply a diff that is only indented.
	margin = "  | "
)

// Revision says how a patch follows an earlier one. It is zero for a first version.
type Revision struct {
	Version int
	// Remark is what the reviewer asked for.
	Remark string
	// Previous is the diff of the version before, against the same commit.
	Previous []byte
}

// changes returns the note that says what has changed since the version before, if there was one.
func (d Draft) changes(ctx context.Context, repo *git.Repo) (string, error) {
	if d.Revision.Version < 2 {
		return "", nil
	}
	remark := ansi.Wordwrap(text.Printable(d.Revision.Remark), width-len(margin), "")
	note := fmt.Sprintf("Changes in v%d, in answer to this remark:\n%s\n", d.Revision.Version, quote(remark))
	earlier := d.Revision.Version - 1
	difference, err := interdiff(ctx, repo, d.Commit, d.Revision.Previous, d.Diff)
	switch {
	case errors.Is(err, errDoesNotApply):
		return note + fmt.Sprintf("v%d does not apply, so the two cannot be compared.\n", earlier), nil
	case err != nil:
		return "", err
	case difference == "":
		return note + fmt.Sprintf("The code is the same as in v%d.\n", earlier), nil
	}
	return note + fmt.Sprintf("The code differs from v%d in these lines:\n%s", earlier, quote(difference)), nil
}

// quote sets untrusted lines behind a margin, where they mean nothing to git.
func quote(s string) string {
	lines := strings.Split(strings.Trim(text.Printable(s), "\n"), "\n")
	if len(lines) > maxQuoted {
		lines = append(lines[:maxQuoted], fmt.Sprintf("(and %s)", text.Count(len(lines)-maxQuoted, "more line")))
	}
	var out strings.Builder
	for _, line := range lines {
		out.WriteString(strings.TrimRight(margin+text.Clip(line, maxField), " ") + "\n")
	}
	return out.String()
}

var errDoesNotApply = errors.New("the diff does not apply")

// interdiff shows how the code with one diff applied differs from the code with another.
// The objects that it makes stay out of the repository.
func interdiff(ctx context.Context, repo *git.Repo, commit string, before, after []byte) (string, error) {
	dir, remove, err := state.Scratch()
	if err != nil {
		return "", err
	}
	defer remove()
	objects := filepath.Join(dir, "objects")
	if err := os.Mkdir(objects, 0o700); err != nil {
		return "", err
	}
	env := []string{
		"GIT_INDEX_FILE=" + filepath.Join(dir, "index"),
		"GIT_OBJECT_DIRECTORY=" + objects,
		"GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strconv.Quote(filepath.Join(repo.CommonDir, "objects")),
	}
	oldTree, err := patchedTree(ctx, repo, env, commit, before)
	if err != nil {
		return "", err
	}
	newTree, err := patchedTree(ctx, repo, env, commit, after)
	if err != nil {
		return "", err
	}
	diff, err := runGit(ctx, repo, nil, env, "diff-tree", "--patch", "--unified=2", oldTree, newTree)
	return withoutHeaders(text.Decode([]byte(diff))), err
}

// patchedTree applies a diff to a commit, in the index that env names, and returns the id of the tree.
func patchedTree(ctx context.Context, repo *git.Repo, env []string, commit string, diff []byte) (string, error) {
	if _, err := runGit(ctx, repo, nil, env, "read-tree", commit); err != nil {
		return "", err
	}
	_, err := runGit(ctx, repo, diff, env, "apply", "--cached", "--whitespace=nowarn")
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return "", fmt.Errorf("%w: %w", errDoesNotApply, err)
	}
	if err != nil {
		return "", err
	}
	return runGit(ctx, repo, nil, env, "write-tree")
}

// withoutHeaders leaves of a diff the names of its files and its lines, so that no tool takes it for the patch.
func withoutHeaders(diff string) string {
	var out strings.Builder
	var inHeader bool
	for line := range strings.Lines(diff) {
		switch {
		case strings.HasPrefix(line, "diff --git "):
			_, name, _ := strings.Cut(strings.ReplaceAll(line, `"`, ""), " b/")
			out.WriteString(strings.TrimSpace(name) + ":\n")
			inHeader = true
		case strings.HasPrefix(line, "@@ "):
			if !inHeader {
				out.WriteString(" ...\n")
			}
			inHeader = false
		case !inHeader:
			out.WriteString(line)
		}
	}
	return out.String()
}
