package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
)

// Ancestors calls each for some commits and all their ancestors. A commit comes before its parents, and the commits
// of a branch come together.
func (r *Repo) Ancestors(ctx context.Context, commits []string, each func(commit string, parents []string)) error {
	args := []string{"rev-list", "--topo-order", "--parents", "--stdin"}
	return r.Stream(ctx, commits, args, func(out *bufio.Reader) error {
		return eachRecord(out, '\n', func(line string) {
			ids := strings.Fields(line)
			each(strings.Clone(ids[0]), ids[1:])
		})
	})
}

// Change is what one commit did.
type Change struct {
	Commit, Message string
	// Diff is in the form that was asked for. A merge has none.
	Diff string
}

// Changes calls each for the commits that revisions such as A and ^B select, newest first, but for merges.
// options are those of git log that choose the commits and the form of the diff, and may end with paths.
func (r *Repo) Changes(ctx context.Context, revisions, options []string, each func(Change)) error {
	args := []string{
		"-c", "core.quotePath=false", "-c", "log.follow=false", "log", "--stdin", "--no-merges", "--no-renames",
		"--root", "--no-color", "--no-textconv", "--no-ext-diff", "--no-show-signature", "--format=%x00%H %B%x00",
	}
	return r.Stream(ctx, revisions, append(args, options...), func(out *bufio.Reader) error {
		if _, err := out.Discard(1); errors.Is(err, io.EOF) {
			return nil
		}
		var change Change
		return eachRecord(out, 0, func(record string) {
			if change.Commit == "" {
				change.Commit, change.Message, _ = strings.Cut(record, " ")
				return
			}
			change.Diff = record
			each(change)
			change = Change{}
		})
	})
}

// eachRecord calls each for the text before each separator, and for any after the last.
func eachRecord(out *bufio.Reader, separator byte, each func(string)) error {
	for {
		record, err := out.ReadString(separator)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if record == "" {
			return nil
		}
		each(strings.TrimSuffix(record, string(rune(separator))))
	}
}

// Summary returns the id of a commit's tree, and its subject.
func (r *Repo) Summary(ctx context.Context, commit string) (tree, subject string, err error) {
	out, err := r.Output(ctx, "log", "-1", "--no-show-signature", "--format=%T %s", commit, "--")
	tree, subject, _ = strings.Cut(strings.TrimSuffix(string(out), "\n"), " ")
	return tree, subject, err
}

// IsAncestor reports whether a commit is another, or leads to it.
func (r *Repo) IsAncestor(ctx context.Context, commit, of string) (bool, error) {
	out, err := r.Output(ctx, "rev-list", "-1", commit, "^"+of, "--")
	return len(out) == 0, err
}

// Shallow reports whether the repository is a shallow clone, which lacks the oldest commits.
func (r *Repo) Shallow(ctx context.Context) (bool, error) {
	out, err := r.Output(ctx, "rev-parse", "--is-shallow-repository")
	return bytes.HasPrefix(out, []byte("true")), err
}

// NamesParent reports whether a commit was made with a parent, even if a shallow clone lacks that.
func (r *Repo) NamesParent(ctx context.Context, commit string) (bool, error) {
	out, err := r.Output(ctx, "cat-file", "commit", commit)
	header, _, _ := bytes.Cut(out, []byte("\n\n"))
	return bytes.Contains(header, []byte("\nparent ")), err
}
