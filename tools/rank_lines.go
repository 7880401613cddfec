package tools

import (
	"cmp"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/tools/internal/textindex"
)

// rankedLine is a matching line with its cost; the cheapest are shown.
type rankedLine struct {
	textindex.Hit
	file, cost int
}

// Costs are in units such that one step of a file's rank is costRank.
const (
	costRank     = 4
	costComment  = 14 // prose loses to code several folders away
	costInclude  = 10
	costFragment = 6  // the match is only a piece of a longer name
	costRepeat   = 3  // for each better line of the same file, so that the answer shows several places
	costAdjacent = 20 // the line is already in the context of a better one
	gainReported = 4  // within closeToReport lines of a line in the report

	closeToReport = 40
	// maxRanked bounds the lines of one file that are looked at closely, as a header may match 100,000 times.
	maxRanked = 200
)

// bestLines returns the limit lines most worth showing, best first.
func (r *request) bestLines(found scanResult, pattern *regexp.Regexp, limit int) []rankedLine {
	var best []rankedLine
	for _, f := range found.files {
		fileCost := costRank * r.fileRank(f.file)
		if len(best) == limit && fileCost-gainReported >= best[limit-1].cost {
			break // no line of this or a farther file can win
		}
		best = append(best, r.rankLines(f, pattern, fileCost, max(maxRanked, limit))...)
		slices.SortStableFunc(best, byCost)
		best = best[:min(len(best), limit)]
	}
	return best
}

func byCost(a, b rankedLine) int { return cmp.Compare(a.cost, b.cost) }

// rankLines returns at most limit lines of a file, with their costs. It chooses among the first limit hits
// and those near the report's lines.
func (r *request) rankLines(f fileHits, pattern *regexp.Regexp, fileCost, limit int) []rankedLine {
	reported := r.reportedLines(f.file)
	var lines []rankedLine
	for i, hit := range f.hits {
		nearReport := slices.ContainsFunc(reported, func(n int) bool { return absDiff(n, hit.Line) <= closeToReport })
		if i >= limit && !nearReport {
			continue
		}
		line := rankedLine{Hit: hit, file: f.file, cost: fileCost + lineCost(hit.Text, pattern)}
		if nearReport {
			line.cost -= gainReported
		}
		lines = append(lines, line)
	}
	slices.SortStableFunc(lines, byCost)
	lines = lines[:min(len(lines), limit)]
	better := map[int]bool{}
	for i := range lines {
		line := &lines[i]
		if better[line.Line-1] || better[line.Line+1] || better[line.Line-2] || better[line.Line+2] {
			line.cost += costAdjacent
		} else {
			line.cost += costRepeat * len(better)
			better[line.Line] = true
		}
	}
	return lines
}

// inReadingOrder keeps each file's lines together and in order, with the best line's file first.
func inReadingOrder(best []rankedLine) []rankedLine {
	filePlace := func(file int) int {
		return slices.IndexFunc(best, func(line rankedLine) bool { return line.file == file })
	}
	return slices.SortedFunc(slices.Values(best), func(a, b rankedLine) int {
		return cmp.Or(filePlace(a.file)-filePlace(b.file), a.Line-b.Line)
	})
}

func absDiff(a, b int) int { return max(a-b, b-a) }

func lineCost(line string, pattern *regexp.Regexp) int {
	if len(line) > maxLine || inComment(line, pattern) {
		return costComment
	}
	if strings.HasPrefix(line, "#include") || strings.HasPrefix(line, "EXPORT_SYMBOL") {
		return costInclude
	}
	if at := pattern.FindStringIndex(line); at != nil && (splitsName(line, at[0]) || splitsName(line, at[1])) {
		return costFragment
	}
	return 0
}

// splitsName reports whether an offset lies inside an identifier.
func splitsName(line string, at int) bool {
	return 0 < at && at < len(line) && syntax.IsWordChar(rune(line[at-1])) && syntax.IsWordChar(rune(line[at]))
}

var (
	// commentLine matches a line in the middle of a block comment.
	commentLine     = regexp.MustCompile(`^\s+\*(?:\s|$)`)
	stringOrComment = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|/\*.*?(?:\*/|$)|//.*`)
)

// inComment reports whether a line matches only in a comment, as far as one line can tell.
func inComment(line string, pattern *regexp.Regexp) bool {
	if len(line) > maxLine || !strings.ContainsAny(line, "*/") {
		return false
	}
	if commentLine.MatchString(line) && !strings.HasSuffix(line, ";") {
		return true
	}
	code := stringOrComment.ReplaceAllStringFunc(line, func(part string) string {
		if part[0] == '"' {
			return part
		}
		return " "
	})
	return !pattern.MatchString(code)
}
