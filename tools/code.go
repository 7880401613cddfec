package tools

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/tools/internal/textindex"
)

func (r *request) searchCode(ctx context.Context, args []string) (Answer, error) {
	pattern, err := compile(args[0])
	if err != nil {
		return Answer{}, err
	}
	files, err := r.tree.under(prefixArg(args))
	if err != nil {
		return Answer{}, err
	}
	query := textindex.NewQuery(pattern, "")
	found, err := r.scan(ctx, r.tree.texts, files, query, r.scope.Results+spareFiles, nil)
	if err != nil {
		return Answer{}, err
	}
	if len(found.files) == 0 {
		return Answer{Text: fmt.Sprintf("No line matches in %s.%s%s",
			text.Count(files.count(), "file"), r.tree.unsearched(files), dialectHint(args[0]))}, nil
	}
	limit := r.scope.Results
	if files.count() == 1 && prefixArg(args) != "" {
		// Nothing narrower can be asked for, so more is shown.
		limit *= linesPerResult
	}
	best := r.bestLines(found, pattern.Regexp, limit)
	inFull := min(len(best), r.scope.Results)
	best = slices.Concat(best[:inFull], inReadingOrder(best[inFull:]))
	matches, err := r.matchesOf(best, pattern.Regexp)
	if err != nil {
		return Answer{}, err
	}
	listing, err := r.listMatches(matches[:inFull], matches[inFull:])
	if err != nil {
		return Answer{}, err
	}
	return Answer{
		Text:    listing + r.leftOut(found, best, "search_code"),
		Matches: matches,
		More:    found.hasMoreThan(len(best)),
	}, nil
}

// dialectHint explains an empty answer that may come from grep's habits or from unescaped code.
func dialectHint(expr string) string {
	switch {
	case strings.Contains(expr, `\|`):
		return ` Note that \| is a literal bar; write a|b for alternatives.`
	case strings.Contains(expr, `\<`):
		return ` Note that \< is a literal <; write \b for the edge of a word.`
	case unescapedCode.MatchString(expr):
		return ` Note that ( ) [ ] * + are regex operators; put \ before each to match it as text.`
	}
	return ""
}

var unescapedCode = regexp.MustCompile(`\w\([^|?]*\)|\w\[\w+\]| [*+]`)

// listMatches shows the best matches with their context. The rest, which are all in the same file,
// get a line each, unless that context has shown them already.
func (r *request) listMatches(best, rest []Match) (string, error) {
	var out strings.Builder
	for _, group := range groupMatches(best, r.scope.ContextLines) {
		if err := r.writeGroup(&out, group); err != nil {
			return "", err
		}
	}
	for _, match := range rest {
		shows := func(m Match) bool { return absDiff(m.Line, match.Line) <= r.scope.ContextLines }
		if !slices.ContainsFunc(best, shows) {
			fmt.Fprintf(&out, "%s: %s\n", heading(match), strings.TrimSpace(match.Text))
		}
	}
	return out.String(), nil
}

// groupMatches groups the matches whose contexts touch. Each group is in the order of
// its lines, and the groups are in the order of their best matches.
func groupMatches(matches []Match, contextLines int) (groups [][]Match) {
	rank := map[Match]int{} // a group's first match takes the best rank in the group
	for i, match := range matches {
		rank[match] = i
	}
	byPlace := func(a, b Match) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) }
	var previous Match
	for _, match := range slices.SortedFunc(slices.Values(matches), byPlace) {
		if match.File == previous.File && match.Line-previous.Line <= 2*contextLines+1 {
			last := len(groups) - 1
			groups[last] = append(groups[last], match)
			first := groups[last][0]
			rank[first] = min(rank[first], rank[match])
		} else {
			groups = append(groups, []Match{match})
		}
		previous = match
	}
	slices.SortFunc(groups, func(a, b []Match) int { return cmp.Compare(rank[a[0]], rank[b[0]]) })
	return groups
}

func (r *request) writeGroup(out *strings.Builder, group []Match) error {
	file, _ := r.tree.find(group[0].File)
	from := max(1, group[0].Line-r.scope.ContextLines)
	lines, err := r.tree.text(file).Lines(from, group[len(group)-1].Line+r.scope.ContextLines)
	if err != nil {
		return err
	}
	for _, match := range group {
		lines[match.Line-from] = match.Text // a long line is clipped around its match
		fmt.Fprintln(out, heading(match))
	}
	// The settings bound this listing already, so it is not cut as a definition's is.
	for i, line := range lines {
		out.WriteString(r.numberedLine(file, from+i, line))
	}
	out.WriteByte('\n')
	return nil
}
