// Searchbench times the searches and their indexes beside ripgrep, git and ctags, on any repository.
// It only reads the repositories, and prints Markdown. docs/measurements.md has the results.
//
// The baselines are asked for little: ripgrep counts, git grep lists files, git log lists ids, and ctags
// reads only C and C++ and does not sort. Our side is timed for the whole ranked answer. These are the aims:
//
//	search_code        a median 20 times faster than ripgrep, and 3 times as a whole process
//	its worst pattern  at most 1.2 times git grep
//	search_commits     200 times faster than git log
//	search_definition  under 10 ms
//	the first index    at most twice ctags -R
//	another commit     at most 3% of the first index
//	the history index  at most 1.5 times git log -p
//	disk               at most 60% of the text
//	memory             under 2 GB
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

func run() error {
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
	scratch, err := os.MkdirTemp("", "search-benchmark-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	b.scratch = scratch
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	fmt.Printf("Cores: %d. Each time is wall (CPU), and each ratio is of wall times (of CPU times).\n",
		runtime.GOMAXPROCS(0))
	if *tree != "" {
		if err := b.tree(ctx, *tree); err != nil {
			return err
		}
	}
	if *history != "" {
		if err := b.history(ctx, *history); err != nil {
			return err
		}
	}
	if *generated > 0 {
		return b.growth(ctx, *generated)
	}
	return nil
}
