package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/code-researcher/code-researcher/internal/text"
)

// blameHeader starts each run of lines in git blame --incremental: the commit, the old line, the line now, the length.
var blameHeader = regexp.MustCompile(`(?m)^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$`)

// maxBlamed is how many commits an answer names, newest first.
const maxBlamed = 20

func (r *request) blame(ctx context.Context, args []string) (Answer, error) {
	file, err := r.tree.resolve(args[0])
	if err != nil {
		return Answer{}, err
	}
	path := r.tree.paths[file]
	found, err := r.lookUp(ctx, oneFile(file), args[1])
	if err != nil {
		return Answer{}, err
	}
	if len(found.symbols) == 0 {
		return Answer{}, r.notDefinedIn(file, args[1])
	}
	if r.repo.Partial(ctx) {
		const message = "This is a partial clone, which lacks the old files that blame needs. Try search_commits."
		return Answer{Text: message}, nil
	}
	symbol, err := r.tree.wholeOf(found.symbols[0])
	if err != nil {
		return Answer{}, err
	}
	out, err := r.repo.Output(ctx, "blame", "--incremental", "--no-textconv", "--no-ignore-revs-file", "-w",
		fmt.Sprintf("-L%d,%d", symbol.Start, symbol.End), r.commit, "--", path)
	if err != nil {
		return Answer{}, err
	}
	answer, err := r.listBlame(ctx, parseBlame(string(out)), r.reportedLines(file))
	if err != nil {
		return Answer{}, err
	}
	answer.Text = fmt.Sprintf("The commits that last changed %s %s (%s, lines %d-%d), newest first:\n%s",
		symbol.Kind, text.Clip(symbol.Name, maxLine), path, symbol.Start, symbol.End, answer.Text)
	return answer, nil
}

func (r *request) notDefinedIn(file int, spelling string) error {
	symbols, err := r.tree.symbols(file)
	if err != nil {
		return err
	}
	var names []string
	for _, symbol := range symbols[:min(len(symbols), 10*maxRanked)] {
		names = append(names, symbol.Name)
	}
	return badAction("%s does not define %s%s",
		r.tree.paths[file], text.Line(spelling, maxQuote), suggest(spelling, names))
}

// parseBlame returns each commit's lines.
func parseBlame(out string) map[string][]lineRange {
	runs := map[string][]lineRange{}
	for _, m := range blameHeader.FindAllStringSubmatch(out, -1) {
		from, _ := strconv.Atoi(m[2])
		length, _ := strconv.Atoi(m[3])
		runs[m[1]] = append(runs[m[1]], lineRange{from, from + length - 1})
	}
	return runs
}

func (r *request) listBlame(ctx context.Context, runs map[string][]lineRange, marked []int) (Answer, error) {
	commits, err := r.summaries(ctx, slices.Sorted(maps.Keys(runs)))
	if err != nil {
		return Answer{}, err
	}
	shallow, err := shallowCommits(r.repo)
	if err != nil {
		return Answer{}, err
	}
	slices.SortStableFunc(commits, func(a, b Commit) int { return cmp.Compare(b.Date, a.Date) })
	var answer Answer
	for i, commit := range commits {
		reported := anyContains(runs[commit.ID], marked...)
		if i >= maxBlamed && !reported {
			answer.More = true
			continue
		}
		answer.Commits = append(answer.Commits, commit)
		answer.Text += fmt.Sprintf("%s\n    lines %s", commit.line(), formatRanges(runs[commit.ID]))
		if reported {
			answer.Text += reportMark
		}
		if strings.Contains(shallow, commit.ID) {
			answer.Text += " (or an older commit: this shallow clone ends here)"
		}
		answer.Text += "\n"
	}
	if answer.More {
		answer.Text += fmt.Sprintf("[%s left out]\n", text.Count(len(commits)-len(answer.Commits), "older commit"))
	}
	answer.Text += "Read one with show_commit(id). Blame does not show deleted lines; search_commits finds those."
	return answer, nil
}

// anyContains reports whether any of the ranges holds any of the lines.
func anyContains(ranges []lineRange, lines ...int) bool {
	return slices.ContainsFunc(ranges, func(r lineRange) bool { return slices.ContainsFunc(lines, r.contains) })
}

// formatRanges writes ranges in order, as in "3, 7-9".
func formatRanges(ranges []lineRange) string {
	var parts []string
	for _, r := range slices.SortedFunc(slices.Values(ranges), func(a, b lineRange) int { return a.from - b.from }) {
		if r.from == r.to {
			parts = append(parts, strconv.Itoa(r.from))
		} else {
			parts = append(parts, fmt.Sprintf("%d-%d", r.from, r.to))
		}
	}
	return text.Clip(strings.Join(parts, ", "), maxLine)
}
