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

const (
	// spareFiles is how many more matching files than results a search reads, nearest first, before it
	// ranks their lines. Stopping there keeps a common word as quick as a rare one.
	spareFiles = 35
	// linesPerResult makes a list of matches, one line each, about as long as one that shows their context.
	linesPerResult = 5
)

// fileHits is the matching lines of one file.
type fileHits struct {
	file int
	hits []textindex.Hit
}

// scanResult is the matching files that a scan read.
type scanResult struct {
	files    []fileHits // nearest first
	complete bool       // false if further files match
}

func (s scanResult) lines() (n int) {
	for _, file := range s.files {
		n += len(file.hits)
	}
	return n
}

func (s scanResult) hasMoreThan(lines int) bool { return !s.complete || s.lines() > lines }

func compile(expr string) (*linematch.Pattern, error) {
	pattern, err := linematch.Compile(expr)
	if err != nil {
		return nil, badAction("%s", err)
	}
	return pattern, nil
}

// scan searches the texts or the outlines of some files, nearest first, until maxFiles of them match.
// keep, if not nil, chooses the hits that count.
func (r *request) scan(
	ctx context.Context, docs []textindex.Doc, files fileRange, query *textindex.Query,
	maxFiles int, keep func(textindex.Hit) bool,
) (scanResult, error) {
	var candidates buckets[int]
	for file := files.from; file < files.to; file++ {
		if !query.Misses(docs[file]) && query.MayMatch(docs[file].Part(0)) {
			candidates.add(r.fileRank(file), file)
		}
	}
	parts := func(yield func(int, textindex.Part) bool) {
		for file := range candidates.all() {
			if !yield(file, docs[file].Part(0)) {
				return
			}
		}
	}
	found := scanResult{complete: true}
	err := query.Scan(ctx, parts, func(file int, _ textindex.Part, hits []textindex.Hit) bool {
		if keep != nil {
			hits = slices.DeleteFunc(hits, func(hit textindex.Hit) bool { return !keep(hit) })
		}
		if len(hits) == 0 {
			return true
		}
		if len(found.files) >= maxFiles {
			found.complete = false
			return false
		}
		found.files = append(found.files, fileHits{file, hits})
		return true
	})
	return found, err
}

// matchesOf names each line's enclosing definition, and clips a long line around its match.
func (r *request) matchesOf(lines []rankedLine, pattern *regexp.Regexp) ([]Match, error) {
	outlines := map[int][]byte{}
	matches := make([]Match, len(lines))
	for i, line := range lines {
		if _, ok := outlines[line.file]; !ok {
			encoded, err := r.tree.outline(line.file)
			if err != nil {
				return nil, err
			}
			outlines[line.file] = encoded
		}
		enclosing, _ := outline.Enclosing(outline.Decode(outlines[line.file]), line.Line)
		matches[i] = Match{
			File:   r.tree.paths[line.file],
			Line:   line.Line,
			Text:   clipAround(line.Text, pattern),
			Within: enclosing.Name,
		}
	}
	return matches, nil
}

// clipAround cuts a line down to maxLine bytes, in which its first match starts.
func clipAround(line string, pattern *regexp.Regexp) string {
	if len(line) > maxLine {
		if at := pattern.FindStringIndex(line); at != nil && at[0] > maxLine/2 {
			line = "…" + strings.ToValidUTF8(line[at[0]-maxLine/4:], "")
		}
	}
	return text.Clip(line, maxLine)
}

func heading(match Match) string {
	if match.Within == "" {
		return fmt.Sprintf("%s:%d", match.File, match.Line)
	}
	return fmt.Sprintf("%s:%d, in %s", match.File, match.Line, text.Clip(match.Within, maxLine))
}

// leftOut says how much was not shown, where it is, and how to get at it.
func (r *request) leftOut(found scanResult, shown []rankedLine, action string) string {
	if !found.hasMoreThan(len(shown)) {
		return "No other line matches." + r.tree.unsearchedSubmodules()
	}
	shownByFile := map[int]int{}
	for _, line := range shown {
		shownByFile[line.file]++
	}
	var places []string
	for _, f := range found.files {
		if n := len(f.hits) - shownByFile[f.file]; n > 0 && len(places) < 2*maxSuggestions {
			places = append(places, fmt.Sprintf("%s (%d)", r.tree.paths[f.file], n))
		}
	}
	files := text.Count(len(found.files), "file")
	if !found.complete {
		files = "the nearest " + files + "; farther files match too"
	}
	rest := cmp.Or(strings.Join(places, ", "), "those in farther files")
	return fmt.Sprintf("Shown: %s of %d in %s. Not shown: %s. %s",
		text.Count(len(shown), "matching line"), found.lines(), files, rest, narrowingHint(action))
}

func narrowingHint(action string) string {
	return "To narrow it, tighten the pattern or give " + action + " a path prefix as its second argument."
}
