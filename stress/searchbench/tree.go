package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/tools"
)

// tree measures the indexes of code and definitions. It works in a clone that borrows the objects, to add a commit.
func (b *benchmark) tree(ctx context.Context, checkout string) error {
	if _, err := os.Stat(b.binary); err != nil {
		return fmt.Errorf("build the program, or name it with -binary: %w", err)
	}
	clone, state := filepath.Join(b.scratch, "clone"), filepath.Join(b.scratch, "state")
	if _, err := timed(ctx, "", nil, "git", "clone", "--quiet", "--bare", "--shared", "--", checkout, clone); err != nil {
		return err
	}
	repo, err := git.Open(ctx, clone)
	if err != nil {
		return err
	}
	// With no ancestors and no parent's tree to differ from, background history indexing would copy the
	// whole tree. Marked shallow, the commit has only a message, and the figures are those of code alone.
	head, err := repo.Resolve(ctx, "HEAD")
	if err == nil {
		err = os.WriteFile(filepath.Join(clone, "shallow"), []byte(head+"\n"), 0o600)
	}
	if err != nil {
		return err
	}
	options := tools.Options{Repo: clone, IndexDir: filepath.Join(state, "indexes")}
	s, err := indexTree(ctx, repo, checkout, options)
	if err != nil {
		return err
	}
	defer s.Close()
	w, err := newWorkload(ctx, s, b.patterns)
	if err != nil {
		return err
	}
	if err := w.searchCode(ctx, s, checkout); err != nil {
		return err
	}
	if err := w.searchDefinitions(ctx, s); err != nil {
		return err
	}
	return b.wholeProcess(ctx, checkout, clone, state, w.functions[0].Name)
}

func indexTree(ctx context.Context, repo *git.Repo, checkout string, options tools.Options) (s *tools.Searcher, err error) {
	size, err := textSize(ctx, repo)
	if err != nil {
		return nil, err
	}
	// Unsorted, for C and C++ only, and thrown away: the least that ctags can be asked for.
	ctags, err := timed(ctx, checkout, nil, "ctags", "-R", "--languages=C,C++", "--sort=no", "-f", "-")
	if err != nil {
		return nil, err
	}
	first, peak, err := measureMemory(func() (err error) { s, err = tools.Open(ctx, options); return err })
	if err != nil {
		return nil, err
	}
	disk, err := diskUse(options.IndexDir)
	if err != nil {
		return nil, err
	}
	table("Index of code and definitions", "Result")
	row("Files; load", fmt.Sprintf("%d; %s", len(s.Files()), load()))
	row("ctags -R", ctags)
	row("First index", first)
	row("First index / ctags -R", first.over(ctags))
	row("Disk", share(disk, size))
	row("Peak memory", megabytes(peak))

	if options.Commit, err = commitAway(ctx, repo, s); err != nil {
		return nil, err
	}
	var other *tools.Searcher
	next, err := measure(func() (err error) { other, err = tools.Open(ctx, options); return err })
	if err != nil {
		return nil, err
	}
	row("Another commit, 100 files away", next)
	row("Another commit / first index", next.over(first))
	return s, other.Close()
}

// textSize adds up the distinct files that are not binary.
func textSize(ctx context.Context, repo *git.Repo) (size int64, err error) {
	entries, err := repo.Entries(ctx, "HEAD")
	if err != nil {
		return 0, err
	}
	var ids []string
	for _, entry := range entries {
		if entry.Mode.IsFile() {
			ids = append(ids, entry.ID)
		}
	}
	slices.Sort(ids)
	err = repo.Blobs(ctx, slices.Compact(ids), func(_ int, content []byte) error {
		if bytes.IndexByte(content, 0) < 0 {
			size += int64(len(content))
		}
		return nil
	})
	return size, err
}

var cFile = regexp.MustCompile(`^[\w/.+-]+\.(c|cc|cpp)$`)

// commitAway makes a commit that changes 100 source files, evenly spread.
func commitAway(ctx context.Context, repo *git.Repo, s *tools.Searcher) (string, error) {
	const branch, changes = "refs/heads/search-benchmark", 100
	files := slices.DeleteFunc(s.Files(), func(file string) bool { return !cFile.MatchString(file) })
	script := bytes.NewBufferString("commit " + branch + "\ncommitter A <a@example.org> 1600000000 +0000\ndata 0\nfrom HEAD^0\n")
	for i := range min(changes, len(files)) {
		file := files[i*len(files)/min(changes, len(files))]
		content, err := s.ReadFile(ctx, file)
		if err != nil {
			return "", err
		}
		content = append(content, "\nint added_later;\n"...)
		fmt.Fprintf(script, "M 644 inline %s\ndata %d\n%s\n", file, len(content), content)
	}
	cmd := repo.Command(ctx, "fast-import", "--quiet")
	cmd.Stdin, cmd.Stderr = script, os.Stderr
	return branch, cmd.Run()
}

// ripgrep searches the same files as git grep, and only counts, which spares it the printing.
func ripgrep(ctx context.Context, checkout, pattern string) (cost, error) {
	return repeat(3, func() error {
		_, err := timed(ctx, checkout, nil, "rg", "--count", "--no-unicode", "--no-ignore", "--hidden", "--glob=!.git", "-e", pattern, ".")
		return err
	})
}

func (w *workload) searchCode(ctx context.Context, s *tools.Searcher, checkout string) error {
	table("Pattern", "search_code", "ripgrep", "git grep", "search_code / git grep", "Files", "Agrees", "Load")
	var ours, theirs []cost
	var worst [2]cost
	for _, pattern := range w.patterns {
		answer, own, err := w.ask(ctx, s, "search_code", pattern)
		if err != nil {
			return err
		}
		rg, err := ripgrep(ctx, checkout, pattern)
		if err != nil {
			return err
		}
		files, grep, err := gitGrep(ctx, checkout, pattern)
		if err != nil {
			return err
		}
		var shown []string
		for _, match := range answer.Matches {
			shown = append(shown, match.File)
		}
		row("`"+pattern+"`", own, rg, grep, own.over(grep), len(files), agrees(shown, answer.More, files), load())
		ours, theirs = append(ours, own), append(theirs, rg)
		if len(ours) == 1 || own.wall.Seconds()/grep.wall.Seconds() > worst[0].wall.Seconds()/worst[1].wall.Seconds() {
			worst = [2]cost{own, grep}
		}
	}
	table("search_code", "Result")
	row("Median", quantile(ours, 0.5))
	row("ripgrep, median", quantile(theirs, 0.5))
	row("ripgrep / search_code", quantile(theirs, 0.5).over(quantile(ours, 0.5)))
	row("Worst pattern / git grep", worst[0].over(worst[1]))
	return nil
}

func gitGrep(ctx context.Context, checkout, pattern string) (map[string]bool, cost, error) {
	var out strings.Builder
	options, expr := posix(pattern)
	c, err := timed(ctx, checkout, &out, "git", slices.Concat([]string{"grep", "-Ilz"}, options, []string{"-e", expr, "HEAD"})...)
	files := map[string]bool{}
	for name := range strings.FieldsFuncSeq(out.String(), func(c rune) bool { return c == 0 }) {
		files[strings.TrimPrefix(name, "HEAD:")] = true
	}
	return files, c, err
}

func (w *workload) searchDefinitions(ctx context.Context, s *tools.Searcher) error {
	var costs []cost
	for _, symbol := range w.symbols {
		answer, c, err := w.ask(ctx, s, "search_definition", symbol.Name)
		if err == nil && len(answer.Definitions) == 0 {
			err = fmt.Errorf("%s, defined in %s, was not found", symbol.Name, symbol.File)
		}
		if err != nil {
			return err
		}
		costs = append(costs, c)
	}
	table(fmt.Sprintf("search_definition, %d names", len(costs)), "Result")
	row("Median", quantile(costs, 0.5))
	row("95th percentile", quantile(costs, 0.95))
	row("Worst", quantile(costs, 1))
	row("Load", load())
	return nil
}

func (b *benchmark) wholeProcess(ctx context.Context, checkout, clone, state, name string) error {
	own, err := repeat(9, func() error {
		_, err := timed(ctx, "", nil, "env", "CODE_RESEARCHER_STATE="+state, b.binary, "search", "code", name, "--repo", clone)
		return err
	})
	if err != nil {
		return err
	}
	rg, err := ripgrep(ctx, checkout, name)
	table("Whole process, "+name, "Result")
	row("search code", own)
	row("ripgrep", rg)
	row("ripgrep / search code", rg.over(own))
	row("Load", load())
	return err
}
