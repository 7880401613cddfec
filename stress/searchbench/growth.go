package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/code-researcher/code-researcher/tools"
)

// growth indexes a generated history, and its oldest tenth.
func (b *benchmark) growth(ctx context.Context, commits int) error {
	repo := filepath.Join(b.scratch, "generated")
	if err := generate(ctx, repo, commits); err != nil {
		return err
	}
	small, err := b.measureGenerated(ctx, repo, fmt.Sprintf("main~%d", commits-commits/10))
	if err != nil {
		return err
	}
	large, err := b.measureGenerated(ctx, repo, "main")
	if err != nil {
		return err
	}
	table("Growth", "Ratio")
	row("Text", fmt.Sprintf("%.2f", float64(large.text)/float64(small.text)))
	row("Time", large.cost.ratio(small.cost))
	row("Disk", fmt.Sprintf("%.2f", float64(large.disk)/float64(small.disk)))
	return nil
}

// measureGenerated indexes the generated history up to a commit, and times one search of it.
func (b *benchmark) measureGenerated(ctx context.Context, repo, commit string) (indexStats, error) {
	options := tools.Options{Repo: repo, Commit: commit, IndexDir: filepath.Join(b.scratch, commit)}
	s, stats, err := indexHistory(ctx, options)
	if err != nil {
		return stats, err
	}
	_, search, err := new(workload).ask(ctx, s, "search_commits", `inode_flush_page_7\(`)
	if err != nil {
		return stats, err
	}
	row("search_commits, a name", search)
	return stats, s.Close()
}

func generate(ctx context.Context, dir string, commits int) error {
	if _, err := timed(ctx, "", nil, "git", "init", "--quiet", "--bare", "--initial-branch=main", dir); err != nil {
		return err
	}
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(writeHistory(bufio.NewWriter(writer), commits)) }()
	cmd := exec.CommandContext(ctx, "git", "-c", "pack.compression=1", "fast-import", "--quiet", "--depth=4")
	cmd.Dir = dir
	cmd.Stdin = reader
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

// writeHistory writes a git fast-import script. Each commit rewrites a few lines of one of 512 short files.
func writeHistory(out *bufio.Writer, commits int) error {
	const (
		linesPerFile   = 16
		linesPerCommit = 6
		commitFormat   = "commit refs/heads/main\ncommitter A <a@example.org> %d +0000\ndata %d\n%s" +
			"M 644 inline %s\ndata %d\n%s\n"
	)
	words := strings.Fields(`inode page lock queue buffer flush alloc release
		entry table device state count read write map`)
	random := rand.New(rand.NewPCG(1, 1))
	word := func() string { return words[random.IntN(len(words))] }
	name := func() string { return fmt.Sprintf("%s_%s_%s_%d", word(), word(), word(), random.IntN(10)) }
	var files [512][linesPerFile]string
	for n := range commits {
		file := random.IntN(len(files))
		at := random.IntN(linesPerFile - linesPerCommit + 1)
		for i := range linesPerCommit {
			files[file][at+i] = fmt.Sprintf("\t%s = %s(%s, %s);\n", word(), name(), word(), word())
		}
		message := fmt.Sprintf("%s: rework %s\n\nCall %s before the %s is dropped.\n", word(), name(), name(), word())
		content := strings.Join(files[file][:], "")
		path := fmt.Sprintf("%d/%d/%d.c", file/64, file/8%8, file%8)
		date := 1_000_000_000 + 60*n
		_, err := fmt.Fprintf(out, commitFormat, date, len(message), message, path, len(content), content)
		if err != nil {
			return err
		}
	}
	return out.Flush()
}
