package tools

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/tools/internal/linematch"
	"github.com/code-researcher/code-researcher/tools/internal/textindex"
)

const (
	// shortID is the kernel's habit, and unambiguous among its ten million objects.
	shortID = 12
	// maxDiffLines bounds the memory for a commit whose lines are then cut to a hundred or so.
	maxDiffLines = 500_000
	// showCommitFactor is how many times more of a commit show_commit prints than a search does.
	showCommitFactor = 3
	// maxShownFiles is more than the lines of show_commit can hold.
	maxShownFiles = 30
)

func (c Commit) line() string { return fmt.Sprintf("%.*s %s %s", shortID, c.ID, c.Date, c.Subject) }

func (r *request) summaries(ctx context.Context, ids []string) ([]Commit, error) {
	var commits []Commit
	args := []string{"rev-list", "--no-walk=unsorted", "--no-commit-header", "--encoding=UTF-8", "--format=%H%x00%cs%x00%an%x00%s", "--stdin"}
	err := r.repo.Stream(ctx, ids, args, func(out *bufio.Reader) error {
		all, err := io.ReadAll(out)
		for line := range strings.Lines(text.Decode(all)) {
			if f := strings.Split(line, "\x00"); len(f) == 4 {
				commits = append(commits, Commit{f[0], f[1], text.Line(f[2], maxLine), text.Line(f[3], maxLine)})
			}
		}
		return err
	})
	if err == nil && len(commits) != len(ids) {
		err = fmt.Errorf("git described %d of %d commits", len(commits), len(ids))
	}
	return commits, err
}

// firstCommits returns those of the commits that have no parent.
func (r *request) firstCommits(ctx context.Context, ids []string) ([]string, error) {
	out, err := r.repo.Output(ctx, append([]string{"rev-list", "--no-walk", "--max-parents=0"}, ids...)...)
	return strings.Fields(string(out)), err
}

// selection is the files of a commit to show.
type selection struct {
	paths       []string
	changed     int  // how many files the commit changed in all
	messageOnly bool // the clone cannot tell the changes
}

// excerpt prints at most limit lines of a commit: its start, and the surroundings of what pattern, if not nil, matches.
func (r *request) excerpt(ctx context.Context, id string, files selection, pattern *linematch.Pattern, limit int) (string, error) {
	lines, centres, err := r.commitLines(ctx, id, files, pattern)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	next := 0
	gap := func(to int) {
		if next < to {
			fmt.Fprintf(&out, "[%s left out]\n", text.Count(to-next, "line"))
		}
	}
	// The message says why, so it may take up to a third of the lines.
	message := slices.IndexFunc(lines, startsFile)
	for _, w := range windows(window{0, len(lines) - 1}, min(max(message, 1), limit/3), centres, limit) {
		gap(w.from)
		// An excerpt that starts in the middle of a file's diff says which file.
		for at := w.from - 1; at >= next && !startsFile(lines[w.from]); at-- {
			if startsFile(lines[at]) {
				out.WriteString(lines[at] + "\n")
				break
			}
		}
		for next = w.from; next <= w.to && out.Len() < maxListingBytes; next++ {
			out.WriteString(lines[next] + "\n")
		}
	}
	gap(len(lines))
	if files.messageOnly {
		out.WriteString("[this clone is shallow or partial, and lacks the commit's changes]\n")
	} else if others := files.changed - len(files.paths); others > 0 {
		fmt.Fprintf(&out, "[%s changed; see show_commit(\"%.*s\", path prefix)]\n", text.Count(others, "other file"), shortID, id)
	}
	return out.String(), nil
}

func startsFile(line string) bool { return strings.HasPrefix(line, "diff --git ") }

var diffNoise = regexp.MustCompile(`^(?:index [0-9a-f]+\.\.|(?:---|\+\+\+) (?:"?[ab]/|/dev/null)|similarity index )`)

// commitLines returns a commit's message and diff, and the positions of the matching lines.
func (r *request) commitLines(ctx context.Context, id string, files selection, pattern *linematch.Pattern) (lines []string, centres []int, err error) {
	args := diffTree("--stdin", "--always", fmt.Sprintf("--abbrev=%d", shortID), "--format=commit %h, %cs, %an%n%w(0,4,4)%B")
	switch {
	case files.messageOnly || len(files.paths) == 0:
		args = append(args, "-s")
	case len(files.paths) == files.changed:
		args = append(args, "-p")
	default:
		paths, err := r.withOldNames(ctx, id, files)
		if err != nil {
			return nil, nil, err
		}
		args = append(append(args, "-p", "--"), paths...)
	}
	err = r.repo.Stream(ctx, []string{id}, args, func(out *bufio.Reader) (err error) {
		lines, centres, err = readCommit(out, pattern)
		return err
	})
	return lines, centres, err
}

func readCommit(out *bufio.Reader, pattern *linematch.Pattern) (lines []string, centres []int, err error) {
	var raw []byte
	var inDiff, inHunk bool
	var matcher *linematch.Matcher
	if pattern != nil {
		matcher = pattern.Matcher()
	}
	for len(lines) < maxDiffLines {
		if raw, err = readLine(out, raw); err != nil {
			break
		}
		whole := textindex.Normalize(raw)
		line, sign := string(whole[:len(whole)-1]), 0 // sign is the width of what precedes searched text
		switch {
		case startsFile(line):
			inDiff, inHunk = true, false
		case !inDiff && strings.HasPrefix(line, "    "):
			sign = 4
		case inDiff && strings.HasPrefix(line, "@@"):
			inHunk = true
		case inHunk && (whole[0] == '+' || whole[0] == '-'):
			sign = 1
		case !inHunk && (line == "" || diffNoise.MatchString(line)):
			continue
		}
		if sign > 0 && matcher != nil && matcher.Matches(whole[sign:]) {
			centres, line = append(centres, len(lines)), line[:sign]+clipAround(line[sign:], pattern.Regexp)
		}
		lines = append(lines, strings.Clone(text.Clip(line, maxLine+sign)))
	}
	if err == nil || errors.Is(err, io.EOF) {
		_, err = io.Copy(io.Discard, out)
	}
	return lines, centres, err
}

// maxRenameCheck is the size of commit past which looking for renames takes too long for a search.
const maxRenameCheck = 300

// withOldNames adds the former names of renamed files, without which git would show them as new.
func (r *request) withOldNames(ctx context.Context, id string, files selection) ([]string, error) {
	if files.changed > maxRenameCheck {
		return files.paths, nil
	}
	out, err := r.repo.Output(ctx, diffTree("--no-commit-id", "--name-status", "--diff-filter=R", "-z", id, "--")...)
	paths := slices.Clone(files.paths)
	for rename := range slices.Chunk(strings.Split(string(out), "\x00"), 3) {
		if len(rename) == 3 && slices.Contains(files.paths, rename[2]) {
			paths = append(paths, rename[1])
		}
	}
	return paths, err
}

var commitID = regexp.MustCompile(`^[0-9a-fA-F]{4,64}$`)

// ancestor resolves an id. A later commit gets the same refusal as one that does not exist, so that nothing of it leaks.
func (r *request) ancestor(ctx context.Context, written string) (string, error) {
	if written = strings.TrimSpace(written); written == "HEAD" {
		return r.commit, nil
	}
	refusal := badAction("%q is not the id of a commit in this history; take one from search_commits or blame", text.Clip(written, 80))
	if !commitID.MatchString(written) {
		return "", refusal
	}
	id, err := r.repo.Resolve(ctx, written)
	if err == nil {
		_, err = r.repo.Output(ctx, "merge-base", "--is-ancestor", id, r.commit)
	}
	if exit := new(exec.ExitError); fault.IsSetup(err) || errors.As(err, &exit) && exit.ExitCode() == 1 {
		return "", refusal
	}
	return id, err
}

func (r *request) showCommit(ctx context.Context, args []string) (Answer, error) {
	id, err := r.ancestor(ctx, args[0])
	if err != nil {
		return Answer{}, err
	}
	files, err := r.changedFiles(ctx, id, cleanPrefix(optional(args)))
	if err != nil {
		return Answer{}, err
	}
	shown, err := r.excerpt(ctx, id, files, nil, showCommitFactor*r.scope.CommitLines)
	if err != nil {
		return Answer{}, err
	}
	if files.changed > 1 {
		shown += fmt.Sprintf("Files: %s. To see one alone, give its path as the second argument.", text.Line(strings.Join(files.paths, ", "), 1000))
	}
	commits, err := r.summaries(ctx, []string{id})
	return Answer{Text: shown, Commits: commits}, err
}

// changedFiles selects the nearest of a commit's files that start with prefix.
func (r *request) changedFiles(ctx context.Context, id, prefix string) (selection, error) {
	ends, err := shallowEnds(r.repo)
	if err != nil || strings.Contains(ends, id) || r.repo.Partial(ctx) {
		return selection{messageOnly: true}, err
	}
	out, err := r.repo.Output(ctx, diffTree("--no-commit-id", "--name-only", "-z", id, "--")...)
	if err != nil {
		return selection{}, err
	}
	var files selection
	var nearest ranked[string]
	for path := range strings.FieldsFuncSeq(string(out), func(c rune) bool { return c == 0 }) {
		if files.changed++; strings.HasPrefix(path, prefix) {
			nearest.add(r.near.distance(path), path)
		}
	}
	if files.paths = slices.Collect(nearest.all()); len(files.paths) == 0 && prefix != "" {
		return selection{}, badAction("commit %.*s changed nothing under %q", shortID, id, text.Clip(prefix, 200))
	}
	files.paths = files.paths[:min(len(files.paths), maxShownFiles)]
	return files, nil
}
