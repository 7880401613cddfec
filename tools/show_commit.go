package tools

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"strings"

	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// shortID is the length that the kernel cuts ids to, which is unambiguous among its ten million objects.
	shortID = 12
	// showCommitFactor is how many times more of a commit show_commit prints than a search does.
	showCommitFactor = 3
	// maxShownFiles is more than the lines of show_commit can hold.
	maxShownFiles = 30
)

func (r *request) showCommit(ctx context.Context, args []string) (Answer, error) {
	id, err := r.resolveAncestor(ctx, args[0])
	if err != nil {
		return Answer{}, err
	}
	files, err := r.changedFiles(ctx, id, cleanPrefix(prefixArg(args)))
	if err != nil {
		return Answer{}, err
	}
	listing, err := r.listCommit(ctx, id, files, nil, showCommitFactor*r.scope.CommitLines)
	if err != nil {
		return Answer{}, err
	}
	if files.total > 1 {
		paths := text.Line(strings.Join(files.paths, ", "), 1000)
		listing += fmt.Sprintf("Files: %s. To see one alone, give its path as the second argument.", paths)
	}
	commits, err := r.summaries(ctx, []string{id})
	if err != nil {
		return Answer{}, err
	}
	return Answer{Text: listing, Commits: commits}, nil
}

var hexID = regexp.MustCompile(`^[0-9a-fA-F]{4,64}$`)

// resolveAncestor returns the full id of a commit in this history.
// A later commit gets the same refusal as one that does not exist, so that nothing of it leaks.
func (r *request) resolveAncestor(ctx context.Context, arg string) (string, error) {
	arg = strings.TrimSpace(arg)
	if arg == "HEAD" {
		return r.commit, nil
	}
	refusal := badAction("%q is not the id of a commit in this history; take one from search_commits or blame",
		text.Clip(arg, 80))
	if !hexID.MatchString(arg) {
		return "", refusal
	}
	id, found, err := r.repo.Find(ctx, arg)
	if err != nil {
		return "", err
	}
	if !found {
		return "", refusal
	}
	_, err = r.repo.Output(ctx, "merge-base", "--is-ancestor", id, r.commit)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return "", refusal
	}
	return id, err
}

// changedFiles selects the nearest of a commit's files that start with prefix.
func (r *request) changedFiles(ctx context.Context, id, prefix string) (commitFiles, error) {
	shallow, err := shallowCommits(r.repo)
	if err != nil {
		return commitFiles{}, err
	}
	if strings.Contains(shallow, id) || r.repo.Partial(ctx) {
		return commitFiles{messageOnly: true}, nil
	}
	out, err := r.repo.Output(ctx, diffTree("--no-commit-id", "--name-only", "-z", id, "--")...)
	if err != nil {
		return commitFiles{}, err
	}
	changed := strings.FieldsFunc(string(out), func(c rune) bool { return c == 0 })
	nearest := r.proximity.nearestFirst(changed, prefix)
	if len(nearest) == 0 && prefix != "" {
		return commitFiles{}, badAction("commit %.*s changed nothing under %q",
			shortID, id, text.Clip(prefix, maxQuote))
	}
	return commitFiles{paths: nearest[:min(len(nearest), maxShownFiles)], total: len(changed)}, nil
}

func (c Commit) line() string { return fmt.Sprintf("%.*s %s %s", shortID, c.ID, c.Date, c.Subject) }

// summaries returns the date, author and subject of each commit, in the order of ids.
func (r *request) summaries(ctx context.Context, ids []string) ([]Commit, error) {
	args := []string{
		"rev-list", "--no-walk=unsorted", "--no-commit-header", "--encoding=UTF-8",
		"--format=%H%x00%cs%x00%an%x00%s", "--stdin",
	}
	var output []byte
	err := r.repo.Stream(ctx, ids, args, func(out *bufio.Reader) (err error) {
		output, err = io.ReadAll(out)
		return err
	})
	if err != nil {
		return nil, err
	}
	var commits []Commit
	for line := range strings.Lines(text.Decode(output)) {
		if fields := strings.Split(line, "\x00"); len(fields) == 4 {
			commits = append(commits, Commit{
				ID:      fields[0],
				Date:    fields[1],
				Author:  text.Line(fields[2], maxLine),
				Subject: text.Line(fields[3], maxLine),
			})
		}
	}
	if len(commits) != len(ids) {
		return nil, fmt.Errorf("git described %d of %d commits", len(commits), len(ids))
	}
	return commits, nil
}

// rootCommits returns those of the commits that have no parent.
func (r *request) rootCommits(ctx context.Context, ids []string) ([]string, error) {
	out, err := r.repo.Output(ctx, append([]string{"rev-list", "--no-walk", "--max-parents=0"}, ids...)...)
	if err != nil {
		return nil, err
	}
	return strings.Fields(string(out)), nil
}
