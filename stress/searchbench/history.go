package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/tools"
)

func (b *benchmark) history(ctx context.Context, repo string) error {
	s, _, err := indexHistory(ctx, tools.Options{Repo: repo, Commit: "HEAD", IndexDir: filepath.Join(b.scratch, "history")})
	if err != nil {
		return err
	}
	defer s.Close()
	w, err := newWorkload(ctx, s, b.patterns)
	if err != nil {
		return err
	}
	table("Pattern", "search_commits", "git log -G, --grep", "Ratio", "Commits", "Agrees", "Load")
	var ours, theirs []cost
	for _, pattern := range w.patterns {
		answer, own, err := w.ask(ctx, s, "search_commits", pattern)
		if err != nil {
			return err
		}
		commits, log, err := gitLog(ctx, repo, pattern)
		if err != nil {
			return err
		}
		var shown []string
		for _, commit := range answer.Commits {
			shown = append(shown, commit.ID)
		}
		row("`"+pattern+"`", own, log, log.over(own), len(commits), agrees(shown, answer.More, commits), load())
		ours, theirs = append(ours, own), append(theirs, log)
	}
	table("search_commits", "Result")
	row("Median", quantile(ours, 0.5))
	row("Worst", quantile(ours, 1))
	row("git log, median", quantile(theirs, 0.5))
	row("git log / search_commits", quantile(theirs, 0.5).over(quantile(ours, 0.5)))
	return nil
}

func gitLog(ctx context.Context, repo, pattern string) (commits map[string]bool, total cost, err error) {
	var out strings.Builder
	options, expr := posix(pattern)
	for _, filter := range []string{"-G" + expr, "--grep=" + expr} {
		c, err := timed(ctx, repo, &out, "git", slices.Concat([]string{"log", "--format=%H", "--no-textconv", filter}, options)...)
		if err != nil {
			return nil, total, err
		}
		total = cost{total.wall + c.wall, total.cpu + c.cpu}
	}
	commits = map[string]bool{}
	for id := range strings.FieldsSeq(out.String()) {
		commits[id] = true
	}
	return commits, total, nil
}

// built is what indexing a history took.
type built struct {
	cost       cost
	disk, text int64
}

func indexHistory(ctx context.Context, options tools.Options) (s *tools.Searcher, b built, err error) {
	commits, log, err := b.readLog(ctx, options)
	if err != nil {
		return nil, b, err
	}
	if s, err = tools.Open(ctx, options); err != nil {
		return nil, b, err
	}
	before, err := diskUse(options.IndexDir)
	if err != nil {
		return nil, b, err
	}
	var peak int64
	if b.cost, peak, err = measureMemory(func() error { return s.Index(ctx) }); err != nil {
		return nil, b, err
	}
	b.disk, err = diskUse(options.IndexDir)
	b.disk -= before
	table(fmt.Sprintf("Index of %d commits", commits), "Result")
	row("git log -p", log)
	row("History index", b.cost)
	row("History index / git log -p", b.cost.over(log))
	row("Disk", share(b.disk, b.text))
	row("Peak memory", megabytes(peak))
	row("Load", load())
	return s, b, err
}

// readLog times git log -p, and counts as text only its messages and changed lines.
func (b *built) readLog(ctx context.Context, options tools.Options) (commits int, c cost, err error) {
	from, to := io.Pipe()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		var err error
		c, err = timed(ctx, options.Repo, to, "git", "log", "-p", "--no-textconv", "--format=medium", options.Commit)
		to.CloseWithError(err)
	}()
	lines := bufio.NewScanner(from)
	lines.Buffer(make([]byte, 1<<20), 1<<30)
	var inDiff, inHunk bool
	for lines.Scan() {
		switch line := lines.Bytes(); {
		case bytes.HasPrefix(line, []byte("commit ")):
			commits, inDiff, inHunk = commits+1, false, false
		case bytes.HasPrefix(line, []byte("diff ")):
			inDiff, inHunk = true, false
		case bytes.HasPrefix(line, []byte("@@")):
			inHunk = true
		case !inDiff && bytes.HasPrefix(line, []byte("    ")):
			b.text += int64(len(line) - len("    ") + 1)
		case inHunk && len(line) > 0 && (line[0] == '+' || line[0] == '-'):
			b.text += int64(len(line))
		}
	}
	from.Close()
	<-finished
	return commits, c, lines.Err()
}
