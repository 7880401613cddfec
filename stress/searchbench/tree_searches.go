package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/tools"
)

// ripgrep searches the same files as git grep, and only counts, which spares it the printing.
func ripgrep(ctx context.Context, checkout, pattern string) (cost, error) {
	args := []string{"--count", "--no-unicode", "--no-ignore", "--hidden", "--glob=!.git", "-e", pattern, "."}
	return repeat(3, func() error {
		_, err := timed(ctx, checkout, nil, "rg", args...)
		return err
	})
}

func (w *workload) searchCode(ctx context.Context, s *tools.Searcher, checkout string) error {
	table("Pattern", "search_code", "ripgrep", "git grep", "search_code / git grep", "Files", "Agrees", "Load")
	var ours, theirs []cost
	var worstOwn, worstGrep cost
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
		row("`"+pattern+"`", own, rg, grep, own.ratio(grep), len(files), agrees(shown, answer.More, files), load())
		ours = append(ours, own)
		theirs = append(theirs, rg)
		if len(ours) == 1 || own.wallRatio(grep) > worstOwn.wallRatio(worstGrep) {
			worstOwn = own
			worstGrep = grep
		}
	}
	table("search_code", "Result")
	row("Median", median(ours))
	row("ripgrep, median", median(theirs))
	row("ripgrep / search_code", median(theirs).ratio(median(ours)))
	row("Worst pattern / git grep", worstOwn.ratio(worstGrep))
	return nil
}

func gitGrep(ctx context.Context, checkout, pattern string) (map[string]bool, cost, error) {
	var out strings.Builder
	options, expr := posix(pattern)
	args := slices.Concat([]string{"grep", "-Ilz"}, options, []string{"-e", expr, "HEAD"})
	c, err := timed(ctx, checkout, &out, "git", args...)
	if err != nil {
		return nil, cost{}, err
	}
	files := map[string]bool{}
	for name := range strings.FieldsFuncSeq(out.String(), func(c rune) bool { return c == 0 }) {
		files[strings.TrimPrefix(name, "HEAD:")] = true
	}
	return files, c, nil
}

func (w *workload) searchDefinitions(ctx context.Context, s *tools.Searcher) error {
	var costs []cost
	for _, symbol := range w.symbols {
		answer, c, err := w.ask(ctx, s, "search_definition", symbol.Name)
		if err != nil {
			return err
		}
		if len(answer.Definitions) == 0 {
			return fmt.Errorf("%s, defined in %s, was not found", symbol.Name, symbol.File)
		}
		costs = append(costs, c)
	}
	table(fmt.Sprintf("search_definition, %d names", len(costs)), "Result")
	row("Median", median(costs))
	row("95th percentile", quantile(costs, 0.95))
	row("Worst", quantile(costs, 1))
	row("Load", load())
	return nil
}

// wholeProcess times one search by the command, which must also start and load its indexes.
func (b *benchmark) wholeProcess(ctx context.Context, checkout, clone, stateDir, name string) error {
	args := []string{"CODE_RESEARCHER_STATE=" + stateDir, b.binary, "search", "code", name, "--repo", clone}
	own, err := repeat(9, func() error {
		_, err := timed(ctx, "", nil, "env", args...)
		return err
	})
	if err != nil {
		return err
	}
	rg, err := ripgrep(ctx, checkout, name)
	if err != nil {
		return err
	}
	table("Whole process, "+name, "Result")
	row("search code", own)
	row("ripgrep", rg)
	row("ripgrep / search code", rg.ratio(own))
	row("Load", load())
	return nil
}
