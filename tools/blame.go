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
	file, err := r.tree.file(args[0])
	if err != nil {
		return Answer{}, err
	}
	path := r.tree.paths[file]
	found, _, err := r.lookUp(ctx, span{file, file + 1}, args[1])
	if err != nil {
		return Answer{}, err
	}
	if len(found) == 0 {
		return Answer{}, r.notDefinedIn(file, args[1])
	}
	if r.repo.Partial(ctx) {
		return Answer{Text: "This is a partial clone, which lacks the old files that blame needs. Try search_commits."}, nil
	}
	symbol, err := r.tree.wholeOf(found[0])
	if err != nil {
		return Answer{}, err
	}
	out, err := r.repo.Output(ctx, "blame", "--incremental", "--no-textconv", "--no-ignore-revs-file", "-w",
		fmt.Sprintf("-L%d,%d", symbol.Start, symbol.End), r.commit, "--", path)
	if err != nil {
		return Answer{}, err
	}
	answer, err := r.listBlame(ctx, parseBlame(string(out)), r.scope.Marked[path])
	answer.Text = fmt.Sprintf("The commits that last changed %s %s (%s, lines %d-%d), newest first:\n%s",
		symbol.Kind, text.Clip(symbol.Name, maxLine), path, symbol.Start, symbol.End, answer.Text)
	return answer, err
}

func (r *request) notDefinedIn(file int, written string) error {
	symbols, err := r.tree.symbols(file)
	if err != nil {
		return err
	}
	var names []string
	for _, symbol := range symbols[:min(len(symbols), 10*maxJudged)] {
		names = append(names, symbol.Name)
	}
	return badAction("%s does not define %s%s", r.tree.paths[file], text.Line(written, 200), suggest(written, names))
}

// parseBlame returns each commit's lines.
func parseBlame(out string) map[string][]window {
	runs := map[string][]window{}
	for _, m := range blameHeader.FindAllStringSubmatch(out, -1) {
		from, _ := strconv.Atoi(m[2])
		length, _ := strconv.Atoi(m[3])
		runs[m[1]] = append(runs[m[1]], window{from, from + length - 1})
	}
	return runs
}

func (r *request) listBlame(ctx context.Context, runs map[string][]window, marked []int) (Answer, error) {
	commits, err := r.summaries(ctx, slices.Sorted(maps.Keys(runs)))
	if err != nil {
		return Answer{}, err
	}
	ends, err := shallowEnds(r.repo)
	if err != nil {
		return Answer{}, err
	}
	slices.SortStableFunc(commits, func(a, b Commit) int { return cmp.Compare(b.Date, a.Date) })
	var answer Answer
	for i, commit := range commits {
		lines, reported := describeRuns(runs[commit.ID], marked)
		if i >= maxBlamed && !reported {
			answer.More = true
			continue
		}
		answer.Commits = append(answer.Commits, commit)
		answer.Text += fmt.Sprintf("%s\n    lines %s", commit.line(), lines)
		if reported {
			answer.Text += reportMark
		}
		if strings.Contains(ends, commit.ID) {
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

func describeRuns(runs []window, marked []int) (description string, reported bool) {
	slices.SortFunc(runs, func(a, b window) int { return cmp.Compare(a.from, b.from) })
	var ranges []string
	for _, run := range runs {
		reported = reported || slices.ContainsFunc(marked, func(at int) bool { return run.from <= at && at <= run.to })
		if run.from == run.to {
			ranges = append(ranges, strconv.Itoa(run.from))
		} else {
			ranges = append(ranges, fmt.Sprintf("%d-%d", run.from, run.to))
		}
	}
	return text.Clip(strings.Join(ranges, ", "), maxLine), reported
}
