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

// history measures the index of a repository's commits, and the search of it.
func (b *benchmark) history(ctx context.Context, repo string) error {
	options := tools.Options{Repo: repo, Commit: "HEAD", IndexDir: filepath.Join(b.scratch, "history")}
	s, _, err := indexHistory(ctx, options)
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
		row("`"+pattern+"`", own, log, log.ratio(own), len(commits), agrees(shown, answer.More, commits), load())
		ours = append(ours, own)
		theirs = append(theirs, log)
	}
	table("search_commits", "Result")
	row("Median", median(ours))
	row("Worst", quantile(ours, 1))
	row("git log, median", median(theirs))
	row("git log / search_commits", median(theirs).ratio(median(ours)))
	return nil
}

func gitLog(ctx context.Context, repo, pattern string) (commits map[string]bool, total cost, err error) {
	var out strings.Builder
	options, expr := posix(pattern)
	for _, filter := range []string{"-G" + expr, "--grep=" + expr} {
		args := slices.Concat([]string{"log", "--format=%H", "--no-textconv", filter}, options)
		c, err := timed(ctx, repo, &out, "git", args...)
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

// indexStats is what indexing a history took, and the bytes of the index and of the text in it.
type indexStats struct {
	cost       cost
	disk, text int64
}

// indexHistory builds the history index, and prints what that took.
func indexHistory(ctx context.Context, options tools.Options) (*tools.Searcher, indexStats, error) {
	log, err := readLog(ctx, options)
	if err != nil {
		return nil, indexStats{}, err
	}
	s, err := tools.Open(ctx, options)
	if err != nil {
		return nil, indexStats{}, err
	}
	diskBefore, err := diskUse(options.IndexDir)
	if err != nil {
		return nil, indexStats{}, err
	}
	indexing, peak, err := measureMemory(func() error { return s.Index(ctx) })
	if err != nil {
		return nil, indexStats{}, err
	}
	diskAfter, err := diskUse(options.IndexDir)
	if err != nil {
		return nil, indexStats{}, err
	}
	stats := indexStats{cost: indexing, disk: diskAfter - diskBefore, text: log.text}
	table(fmt.Sprintf("Index of %d commits", log.commits), "Result")
	row("git log -p", log.cost)
	row("History index", indexing)
	row("History index / git log -p", indexing.ratio(log.cost))
	row("Disk", share(stats.disk, stats.text))
	row("Peak memory", megabytes(peak))
	row("Load", load())
	return s, stats, nil
}

// logStats is what git log -p took and printed.
type logStats struct {
	cost    cost
	commits int
	text    int64 // the bytes of messages and changed lines
}

func readLog(ctx context.Context, options tools.Options) (logStats, error) {
	var stats logStats
	reader, writer := io.Pipe()
	logCost := make(chan cost)
	go func() {
		args := []string{"log", "-p", "--no-textconv", "--format=medium", options.Commit}
		c, err := timed(ctx, options.Repo, writer, "git", args...)
		writer.CloseWithError(err)
		logCost <- c
	}()
	lines := bufio.NewScanner(reader)
	lines.Buffer(make([]byte, 1<<20), 1<<30)
	var inDiff, inHunk bool
	for lines.Scan() {
		switch line := lines.Bytes(); {
		case bytes.HasPrefix(line, []byte("commit ")):
			stats.commits++
			inDiff = false
			inHunk = false
		case bytes.HasPrefix(line, []byte("diff ")):
			inDiff = true
			inHunk = false
		case bytes.HasPrefix(line, []byte("@@")):
			inHunk = true
		case !inDiff && bytes.HasPrefix(line, []byte("    ")):
			stats.text += int64(len(line) - len("    ") + 1)
		case inHunk && len(line) > 0 && (line[0] == '+' || line[0] == '-'):
			stats.text += int64(len(line))
		}
	}
	reader.Close()
	stats.cost = <-logCost
	return stats, lines.Err()
}
