// Benchmark times the searches and their indexes beside ripgrep, git and ctags, on any repository.
// It prints Markdown. The repositories are only read. See docs/search.md.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
)

//go:embed patterns.txt
var defaultPatterns string

// benchmark is one run.
type benchmark struct {
	scratch  string
	patterns string
	binary   string
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "benchmark:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	tree := flag.String("tree", "", "a clean checkout, for code and definitions")
	history := flag.String("history", "", "a repository, for commits")
	generated := flag.Int("generated", 0, "index generated histories of this many commits, and of a tenth as many")
	patterns := flag.String("patterns", "", "a file of patterns to use instead of the built-in ones")
	binary := flag.String("binary", "bin/code-researcher", "the program, to time as a whole process")
	flag.Parse()
	if *tree == "" && *history == "" && *generated == 0 {
		return errors.New("give -tree, -history or -generated; -help describes them")
	}
	b := &benchmark{patterns: defaultPatterns, binary: *binary}
	if *patterns != "" {
		content, err := os.ReadFile(*patterns)
		if err != nil {
			return err
		}
		b.patterns = string(content)
	}
	if b.scratch, err = os.MkdirTemp("", "search-benchmark-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	fmt.Printf("Cores: %d. Each time is wall (CPU), and each ratio is of wall times (of CPU times).\n", runtime.GOMAXPROCS(0))
	if *tree != "" {
		err = b.tree(ctx, *tree)
	}
	if *history != "" && err == nil {
		err = b.history(ctx, *history)
	}
	if *generated > 0 && err == nil {
		err = b.growth(ctx, *generated)
	}
	return err
}
