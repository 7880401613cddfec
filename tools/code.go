package tools

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/outline"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/tools/internal/linematch"
	"github.com/code-researcher/code-researcher/tools/internal/textindex"
)

// spareFiles is how many more matching files than results a search reads, nearest first, before it
// ranks their lines. Stopping there keeps a common word as quick as a rare one.
const spareFiles = 35

// fileHits is the matching lines of one file.
type fileHits struct {
	file int
	hits []textindex.Hit
}

// findings is what a search of files read.
type findings struct {
	files    []fileHits // nearest first
	complete bool       // false if further files match
}

func (f findings) lines() (n int) {
	for _, file := range f.files {
		n += len(file.hits)
	}
	return n
}

func compile(expr string) (*linematch.Pattern, error) {
	pattern, err := linematch.Compile(expr)
	if err != nil {
		return nil, badAction("%s", err)
	}
	return pattern, nil
}

// scan searches the texts or the outlines of some files, nearest first, until enough of them match.
// keep, if not nil, chooses the hits that count.
func (r *request) scan(ctx context.Context, docs []textindex.Doc, files span, query *textindex.Query,
	enough int, keep func(textindex.Hit) bool,
) (findings, error) {
	var candidates ranked[int]
	for file := files.from; file < files.to; file++ {
		if !query.Misses(docs[file]) && query.MayMatch(docs[file].Part(0)) {
			candidates.add(r.fileRank(file), file)
		}
	}
	found := findings{complete: true}
	err := query.Scan(ctx, func(yield func(int, textindex.Part) bool) {
		for file := range candidates.all() {
			if !yield(file, docs[file].Part(0)) {
				return
			}
		}
	}, func(file int, _ textindex.Part, hits []textindex.Hit) bool {
		if keep != nil {
			hits = slices.DeleteFunc(hits, func(hit textindex.Hit) bool { return !keep(hit) })
		}
		if len(hits) > 0 {
			if found.complete = len(found.files) < enough; found.complete {
				found.files = append(found.files, fileHits{file, hits})
			}
		}
		return found.complete
	})
	return found, err
}

func (r *request) searchCode(ctx context.Context, args []string) (Answer, error) {
	pattern, err := compile(args[0])
	if err != nil {
		return Answer{}, err
	}
	files, err := r.tree.under(optional(args))
	if err != nil {
		return Answer{}, err
	}
	found, err := r.scan(ctx, r.tree.texts, files, textindex.NewQuery(pattern, ""), r.scope.Results+spareFiles, nil)
	if err != nil {
		return Answer{}, err
	}
	if len(found.files) == 0 {
		return Answer{Text: fmt.Sprintf("No line matches in %s.%s%s",
			text.Count(files.to-files.from, "file"), r.tree.unsearched(files), dialectHint(args[0]))}, nil
	}
	limit := r.scope.Results
	if files.to-files.from == 1 && optional(args) != "" { // nothing narrower can be asked for, so more is shown
		limit *= referencesPerResult
	}
	best := r.best(found, pattern.Regexp, limit)
	withContext := min(len(best), r.scope.Results)
	best = slices.Concat(best[:withContext], inReadingOrder(best[withContext:]))
	matches, err := r.describe(best, pattern.Regexp)
	if err != nil {
		return Answer{}, err
	}
	var out strings.Builder
	for _, group := range excerpts(matches[:withContext], r.scope.ContextLines) {
		if err := r.showExcerpt(&out, group); err != nil {
			return Answer{}, err
		}
	}
	for _, match := range matches[withContext:] {
		if !slices.ContainsFunc(matches[:withContext], func(m Match) bool { return apart(m.Line, match.Line) <= r.scope.ContextLines }) {
			fmt.Fprintf(&out, "%s: %s\n", heading(match), strings.TrimSpace(match.Text))
		}
	}
	out.WriteString(r.leftOut(found, best, "search_code"))
	return Answer{Text: out.String(), Matches: matches, More: !found.complete || found.lines() > len(best)}, nil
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

// excerpts groups the matches whose surroundings touch. Each group is in the order of
// its lines, and the groups are in the order of their best matches.
func excerpts(matches []Match, context int) (groups [][]Match) {
	rank := map[Match]int{}
	for i, match := range matches {
		rank[match] = i
	}
	var last Match
	for _, match := range slices.SortedFunc(slices.Values(matches), func(a, b Match) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	}) {
		if n := len(groups) - 1; match.File == last.File && match.Line-last.Line <= 2*context+1 {
			groups[n] = append(groups[n], match)
			rank[groups[n][0]] = min(rank[groups[n][0]], rank[match])
		} else {
			groups = append(groups, []Match{match})
		}
		last = match
	}
	slices.SortFunc(groups, func(a, b []Match) int { return cmp.Compare(rank[a[0]], rank[b[0]]) })
	return groups
}

func (r *request) showExcerpt(out *strings.Builder, group []Match) error {
	file, _ := r.tree.find(group[0].File)
	from := max(1, group[0].Line-r.scope.ContextLines)
	lines, err := r.tree.text(file).Lines(from, group[len(group)-1].Line+r.scope.ContextLines)
	if err != nil {
		return err
	}
	for _, match := range group {
		lines[match.Line-from] = match.Text
		fmt.Fprintln(out, heading(match))
	}
	// The settings bound this listing already, so it is not cut as a definition's is.
	for i, line := range lines {
		out.WriteString(r.numberedLine(file, from+i, line))
	}
	out.WriteByte('\n')
	return nil
}

func heading(match Match) string {
	if match.Within == "" {
		return fmt.Sprintf("%s:%d", match.File, match.Line)
	}
	return fmt.Sprintf("%s:%d, in %s", match.File, match.Line, text.Clip(match.Within, maxLine))
}

// describe names each line's enclosing definition, and clips a long line around its match.
func (r *request) describe(lines []line, pattern *regexp.Regexp) ([]Match, error) {
	outlines := map[int][]byte{}
	matches := make([]Match, len(lines))
	for i, l := range lines {
		if _, ok := outlines[l.file]; !ok {
			encoded, err := r.tree.outline(l.file)
			if err != nil {
				return nil, err
			}
			outlines[l.file] = encoded
		}
		within, _ := outline.Enclosing(outline.Decode(outlines[l.file]), l.Line)
		matches[i] = Match{File: r.tree.paths[l.file], Line: l.Line, Text: clipAround(l.Text, pattern), Within: within.Name}
	}
	return matches, nil
}

func clipAround(line string, pattern *regexp.Regexp) string {
	if len(line) > maxLine {
		if at := pattern.FindStringIndex(line); at != nil && at[0] > maxLine/2 {
			line = "…" + strings.ToValidUTF8(line[at[0]-maxLine/4:], "")
		}
	}
	return text.Clip(line, maxLine)
}

// leftOut says how much was not shown, where it is, and how to get at it.
func (r *request) leftOut(found findings, shown []line, action string) string {
	total := found.lines()
	if found.complete && total == len(shown) {
		return fmt.Sprintf("No other line matches.%s", r.tree.unsearched(span{}))
	}
	counts := map[int]int{}
	for _, l := range shown {
		counts[l.file]--
	}
	var places []string
	for _, f := range found.files {
		if n := len(f.hits) + counts[f.file]; n > 0 && len(places) < 2*maxSuggestions {
			places = append(places, fmt.Sprintf("%s (%d)", r.tree.paths[f.file], n))
		}
	}
	extent := fmt.Sprintf("%d in %s", total, text.Count(len(found.files), "file"))
	if !found.complete {
		extent = fmt.Sprintf("%d in the nearest %s; farther files match too", total, text.Count(len(found.files), "file"))
	}
	return fmt.Sprintf("Shown: %s of %s. Not shown: %s. To narrow it, tighten the pattern or give %s a path prefix as its second argument.",
		text.Count(len(shown), "matching line"), extent, cmp.Or(strings.Join(places, ", "), "those in farther files"), action)
}
