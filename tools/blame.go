package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/text"
)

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
	commits, err := r.blameLines(ctx, path, extentOf(symbol))
	if err != nil {
		return Answer{}, err
	}
	shallow, err := shallowCommits(r.repo)
	if err != nil {
		return Answer{}, err
	}
	answer := listBlame(commits, r.reportedLines(file), shallow)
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

// commitLines is a commit and the lines that it was the last to change.
type commitLines struct {
	Commit
	runs []lineRange // in order
}

// blameLines returns the commits that last changed some lines of a file, newest first.
func (r *request) blameLines(ctx context.Context, path string, lines lineRange) ([]commitLines, error) {
	runs, err := r.repo.Blame(ctx, r.commit, path, lines.from, lines.to)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(runs, func(a, b git.BlameRun) int { return cmp.Compare(a.From, b.From) })
	byCommit := map[string][]lineRange{}
	for _, run := range runs {
		byCommit[run.Commit] = append(byCommit[run.Commit], lineRange{run.From, run.To})
	}
	summaries, err := r.summaries(ctx, slices.Sorted(maps.Keys(byCommit)))
	if err != nil {
		return nil, err
	}
	commits := make([]commitLines, len(summaries))
	for i, commit := range summaries {
		commits[i] = commitLines{commit, byCommit[commit.ID]}
	}
	slices.SortStableFunc(commits, func(a, b commitLines) int { return cmp.Compare(b.Date, a.Date) })
	return commits, nil
}

// listBlame names the newest commits, and any other that changed a line of the report.
// shallow is what shallowCommits returns.
func listBlame(commits []commitLines, reportedLines []int, shallow string) Answer {
	var answer Answer
	for i, commit := range commits {
		reported := slices.ContainsFunc(reportedLines, commit.changed)
		if i >= maxBlamed && !reported {
			answer.More = true
			continue
		}
		answer.Commits = append(answer.Commits, commit.Commit)
		answer.Text += fmt.Sprintf("%s\n    lines %s", commit.line(), commit.formatRuns())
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
	return answer
}

func (c commitLines) changed(line int) bool {
	return slices.ContainsFunc(c.runs, func(r lineRange) bool { return r.contains(line) })
}

// formatRuns writes the lines as in "3, 7-9".
func (c commitLines) formatRuns() string {
	var parts []string
	for _, r := range c.runs {
		if r.from == r.to {
			parts = append(parts, strconv.Itoa(r.from))
		} else {
			parts = append(parts, fmt.Sprintf("%d-%d", r.from, r.to))
		}
	}
	return text.Clip(strings.Join(parts, ", "), maxLine)
}
