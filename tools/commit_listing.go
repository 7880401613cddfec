package tools

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/tools/internal/linematch"
	"github.com/code-researcher/code-researcher/tools/internal/textindex"
)

const (
	// maxDiffLines bounds the memory for a commit whose lines are then cut to a hundred or so.
	maxDiffLines = 500_000
	// maxRenameCheck is the number of files past which looking for a commit's renames takes too long for a search.
	maxRenameCheck = 300
)

// commitFiles is the files of a commit to show.
type commitFiles struct {
	paths       []string
	total       int  // how many files the commit changed
	messageOnly bool // the clone cannot tell the changes
}

// commitText is a commit's message and diff.
type commitText struct {
	lines   []string
	matches []int // positions in lines
}

// listCommit prints at most limit lines of a commit: its start, and the context of what pattern, if not nil, matches.
func (r *request) listCommit(
	ctx context.Context, id string, files commitFiles, pattern *linematch.Pattern, limit int,
) (string, error) {
	args, err := r.showArgs(ctx, id, files)
	if err != nil {
		return "", err
	}
	var commit commitText
	err = r.repo.Stream(ctx, []string{id}, args, func(out *bufio.Reader) error { return commit.read(out, pattern) })
	if err != nil {
		return "", err
	}
	listing := commit.abridge(limit)
	switch others := files.total - len(files.paths); {
	case files.messageOnly:
		listing += "[this clone is shallow or partial, and lacks the commit's changes]\n"
	case others > 0:
		listing += fmt.Sprintf("[%s changed; see show_commit(\"%.*s\", path prefix)]\n",
			text.Count(others, "other file"), shortID, id)
	}
	return listing, nil
}

// showArgs returns the arguments with which git prints a commit's message and the diffs of the chosen files.
func (r *request) showArgs(ctx context.Context, id string, files commitFiles) ([]string, error) {
	const format = "--format=commit %h, %cs, %an%n%w(0,4,4)%B"
	args := diffTree("--stdin", "--always", fmt.Sprintf("--abbrev=%d", shortID), format)
	if files.messageOnly || len(files.paths) == 0 {
		return append(args, "-s"), nil
	}
	if len(files.paths) == files.total {
		return append(args, "-p"), nil
	}
	oldPaths, err := r.oldPaths(ctx, id, files)
	if err != nil {
		return nil, err
	}
	return slices.Concat(args, []string{"-p", "--"}, files.paths, oldPaths), nil
}

// oldPaths returns the former paths of renamed files, without which git would show them as new.
func (r *request) oldPaths(ctx context.Context, id string, files commitFiles) ([]string, error) {
	if files.total > maxRenameCheck {
		return nil, nil
	}
	out, err := r.repo.Output(ctx, diffTree("--no-commit-id", "--name-status", "--diff-filter=R", "-z", id, "--")...)
	if err != nil {
		return nil, err
	}
	var paths []string
	// Each rename has a status, the old path and the new path.
	for rename := range slices.Chunk(strings.Split(string(out), "\x00"), 3) {
		if len(rename) == 3 && slices.Contains(files.paths, rename[2]) {
			paths = append(paths, rename[1])
		}
	}
	return paths, nil
}

func startsFile(line string) bool { return strings.HasPrefix(line, "diff --git ") }

// diffNoise matches the lines of a file's header that tell a reader nothing.
var diffNoise = regexp.MustCompile(`^(?:index [0-9a-f]+\.\.|(?:---|\+\+\+) (?:"?[ab]/|/dev/null)|similarity index )`)

// read takes in what git prints when it is given showArgs. pattern may be nil.
func (c *commitText) read(out *bufio.Reader, pattern *linematch.Pattern) error {
	var matcher *linematch.Matcher
	if pattern != nil {
		matcher = pattern.Matcher()
	}
	var raw []byte
	var inDiff, inHunk bool
	for len(c.lines) < maxDiffLines {
		var err error
		raw, err = readLine(out, raw)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		normal := textindex.Normalize(raw)
		line := string(normal[:len(normal)-1])
		margin := 0 // the width of the indent or sign before searchable text; 0 if the line has none
		switch {
		case startsFile(line):
			inDiff = true
			inHunk = false
		case !inDiff && strings.HasPrefix(line, "    "):
			margin = 4
		case inDiff && strings.HasPrefix(line, "@@"):
			inHunk = true
		case inHunk && (normal[0] == '+' || normal[0] == '-'):
			margin = 1
		case !inHunk && (line == "" || diffNoise.MatchString(line)):
			continue
		}
		if margin > 0 && matcher != nil && matcher.Matches(normal[margin:]) {
			c.matches = append(c.matches, len(c.lines))
			line = line[:margin] + clipAround(line[margin:], pattern.Regexp)
		}
		c.lines = append(c.lines, strings.Clone(text.Clip(line, maxLine+margin)))
	}
	_, err := io.Copy(io.Discard, out)
	return err
}

// abridge prints at most limit lines, and says where it left others out.
func (c *commitText) abridge(limit int) string {
	var out strings.Builder
	next := 0 // the first line that is neither printed nor said to be left out
	skipTo := func(line int) {
		if next < line {
			fmt.Fprintf(&out, "[%s left out]\n", text.Count(line-next, "line"))
		}
	}
	// The message says why, so it may take up to a third of the lines.
	messageLines := slices.IndexFunc(c.lines, startsFile)
	head := min(max(messageLines, 1), limit/3)
	for _, run := range chooseLines(lineRange{0, len(c.lines) - 1}, head, c.matches, limit) {
		skipTo(run.from)
		// A run that starts in the middle of a file's diff says which file.
		for at := run.from - 1; at >= next && !startsFile(c.lines[run.from]); at-- {
			if startsFile(c.lines[at]) {
				out.WriteString(c.lines[at] + "\n")
				break
			}
		}
		for next = run.from; next <= run.to && out.Len() < maxListingBytes; next++ {
			out.WriteString(c.lines[next] + "\n")
		}
	}
	skipTo(len(c.lines))
	return out.String()
}
