package tools

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/tools/internal/textindex"
)

// line is a matching line with its cost; the cheapest are shown.
type line struct {
	textindex.Hit
	file, cost int
}

// Costs, in units such that one step of a file's rank is costRank.
const (
	costRank     = 4
	costComment  = 14 // prose loses to code several folders away
	costInclude  = 10
	costFragment = 6 // the match is only a piece of a longer name
	costRepeat   = 3 // for each better line of the same file, so that the answer shows several places
	costAdjacent = 20
	gainReported = 4 // within closeToReport lines of a line in the report

	closeToReport = 40
	// maxJudged bounds the lines of one file that are looked at closely, as a header may match 100,000 times.
	maxJudged = 200
)

// best returns the limit lines most worth showing, best first.
func (r *request) best(found findings, pattern *regexp.Regexp, limit int) []line {
	var chosen []line
	for _, f := range found.files {
		base := costRank * r.fileRank(f.file)
		if len(chosen) == limit && base-gainReported >= chosen[limit-1].cost {
			break
		}
		chosen = append(chosen, r.judge(f, pattern, base, limit)...)
		slices.SortStableFunc(chosen, byCost)
		chosen = chosen[:min(len(chosen), limit)]
	}
	return chosen
}

func byCost(a, b line) int { return cmp.Compare(a.cost, b.cost) }

// judge returns a file's best lines.
func (r *request) judge(f fileHits, pattern *regexp.Regexp, base, limit int) []line {
	marked := r.scope.Marked[r.tree.paths[f.file]]
	var lines []line
	for i, hit := range f.hits {
		reported := slices.ContainsFunc(marked, func(at int) bool { return apart(at, hit.Line) <= closeToReport })
		if i >= max(maxJudged, limit) && !reported {
			continue
		}
		l := line{hit, f.file, base + lineCost(hit.Text, pattern)}
		if reported {
			l.cost -= gainReported
		}
		lines = append(lines, l)
	}
	slices.SortStableFunc(lines, byCost)
	lines = lines[:min(len(lines), max(maxJudged, limit))]
	taken := map[int]bool{}
	for i := range lines {
		l := &lines[i]
		// A line next to a better one is already in that one's context.
		if taken[l.Line-1] || taken[l.Line+1] || taken[l.Line-2] || taken[l.Line+2] {
			l.cost += costAdjacent
		} else {
			l.cost += costRepeat * len(taken)
			taken[l.Line] = true
		}
	}
	return lines
}

func apart(a, b int) int { return max(a-b, b-a) }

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

func splitsName(line string, at int) bool {
	inName := func(c byte) bool { return c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' }
	return 0 < at && at < len(line) && inName(line[at-1]) && inName(line[at])
}

var (
	commentLine = regexp.MustCompile(`^\s+\*(?:\s|$)`)
	comment     = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|/\*.*?(?:\*/|$)|//.*`)
)

// inComment reports whether a line matches only in a comment, as far as one line can tell.
func inComment(line string, pattern *regexp.Regexp) bool {
	if len(line) > maxLine || !strings.ContainsAny(line, "*/") {
		return false
	}
	if commentLine.MatchString(line) && !strings.HasSuffix(line, ";") {
		return true
	}
	return !pattern.MatchString(comment.ReplaceAllStringFunc(line, func(part string) string {
		if part[0] == '"' {
			return part
		}
		return " "
	}))
}
