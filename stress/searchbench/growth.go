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
	var sizes []built
	for _, commit := range []string{fmt.Sprintf("main~%d", commits-commits/10), "main"} {
		s, size, err := indexHistory(ctx, tools.Options{Repo: repo, Commit: commit, IndexDir: filepath.Join(b.scratch, commit)})
		if err != nil {
			return err
		}
		_, search, err := new(workload).ask(ctx, s, "search_commits", "inode_flush_page_7\\(")
		if err != nil {
			return err
		}
		row("search_commits, a name", search)
		if err := s.Close(); err != nil {
			return err
		}
		sizes = append(sizes, size)
	}
	small, large := sizes[0], sizes[1]
	table("Growth", "Ratio")
	row("Text", fmt.Sprintf("%.2f", float64(large.text)/float64(small.text)))
	row("Time", large.cost.over(small.cost))
	row("Disk", fmt.Sprintf("%.2f", float64(large.disk)/float64(small.disk)))
	return nil
}

func generate(ctx context.Context, dir string, commits int) error {
	if _, err := timed(ctx, "", nil, "git", "init", "--quiet", "--bare", "--initial-branch=main", dir); err != nil {
		return err
	}
	from, to := io.Pipe()
	defer from.Close()
	go func() { to.CloseWithError(writeHistory(bufio.NewWriter(to), commits)) }()
	cmd := exec.CommandContext(ctx, "git", "-c", "pack.compression=1", "fast-import", "--quiet", "--depth=4")
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, from, os.Stderr
	return cmd.Run()
}

// writeHistory writes a git fast-import script. Each commit rewrites a few lines of one of 512 short files.
func writeHistory(out *bufio.Writer, commits int) error {
	const linesPerFile, linesPerCommit = 16, 6
	words := strings.Fields("inode page lock queue buffer flush alloc release entry table device state count read write map")
	random := rand.New(rand.NewPCG(1, 1))
	word := func() string { return words[random.IntN(len(words))] }
	name := func() string { return fmt.Sprintf("%s_%s_%s_%d", word(), word(), word(), random.IntN(10)) }
	var files [512][linesPerFile]string
	for n := range commits {
		file, at := random.IntN(len(files)), random.IntN(linesPerFile-linesPerCommit+1)
		for i := range linesPerCommit {
			files[file][at+i] = fmt.Sprintf("\t%s = %s(%s, %s);\n", word(), name(), word(), word())
		}
		message := fmt.Sprintf("%s: rework %s\n\nCall %s before the %s is dropped.\n", word(), name(), name(), word())
		content := strings.Join(files[file][:], "")
		_, err := fmt.Fprintf(out, "commit refs/heads/main\ncommitter A <a@example.org> %d +0000\ndata %d\n%sM 644 inline %d/%d/%d.c\ndata %d\n%s\n",
			1_000_000_000+60*n, len(message), message, file/64, file/8%8, file%8, len(content), content)
		if err != nil {
			return err
		}
	}
	return out.Flush()
}
