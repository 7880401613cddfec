package tools

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/outline"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/tools/internal/textindex"
)

// referencesPerResult makes a list of references, one line each, about as long as a search's answer.
const referencesPerResult = 5

var identifier = regexp.MustCompile(`^~?[\pL_$][\pL\d_$]*$`)

func (r *request) findReferences(ctx context.Context, args []string) (Answer, error) {
	_, name := outline.ParseName(args[0])
	if !identifier.MatchString(name) {
		return Answer{}, badAction("find_references takes one name, not %q; use search_code for a pattern", text.Clip(args[0], 200))
	}
	pattern, err := compile(`(?:^|\W)` + regexp.QuoteMeta(name) + `(?:\W|$)`)
	if err != nil {
		return Answer{}, err
	}
	files, err := r.tree.under(optional(args))
	if err != nil {
		return Answer{}, err
	}
	limit := r.scope.Results * referencesPerResult
	found, err := r.scan(ctx, r.tree.codeTexts(), files, textindex.NewQuery(pattern, ""), limit+spareFiles, func(hit textindex.Hit) bool {
		return !inComment(hit.Text, pattern.Regexp)
	})
	if err != nil {
		return Answer{}, err
	}
	if len(found.files) == 0 {
		return Answer{Text: fmt.Sprintf("No C, C++ or assembly code uses %s. Comments, other files and names pasted "+
			"together by macros are not covered: try search_code.%s",
			name, r.tree.unsearched(files))}, nil
	}
	best := inReadingOrder(r.best(found, pattern.Regexp, limit))
	matches, err := r.describe(best, pattern.Regexp)
	if err != nil {
		return Answer{}, err
	}
	defining, err := r.definingLines(ctx, files, name)
	var out strings.Builder
	for i, match := range matches {
		place := heading(match)
		if kind, ok := defining[[2]int{best[i].file, match.Line}]; ok {
			place = fmt.Sprintf("%s:%d, the definition (%s)", match.File, match.Line, kind)
		}
		fmt.Fprintf(&out, "%s: %s\n", place, strings.TrimSpace(match.Text))
	}
	out.WriteString(r.leftOut(found, best, "find_references"))
	return Answer{Text: out.String(), Matches: matches, More: !found.complete || found.lines() > len(best)}, err
}

// inReadingOrder keeps each file's lines together and in order, with the best line's file first.
func inReadingOrder(best []line) []line {
	place := func(l line) int { return slices.IndexFunc(best, func(b line) bool { return b.file == l.file }) }
	return slices.SortedFunc(slices.Values(best), func(a, b line) int { return cmp.Or(place(a)-place(b), a.Line-b.Line) })
}

// definingLines returns the kinds of a name's nearest definitions, by file and line.
func (r *request) definingLines(ctx context.Context, files span, name string) (map[[2]int]string, error) {
	kinds := map[[2]int]string{}
	for _, members := range []bool{false, true} {
		symbols, _, err := r.exactly(ctx, files, name, members, "")
		if err != nil {
			return nil, err
		}
		for _, s := range symbols {
			kinds[[2]int{s.file, s.Line}] = s.Kind
		}
	}
	return kinds, nil
}

// codeTexts is texts without the files that cannot use a C name, such as change logs and build scripts.
func (t *tree) codeTexts() []textindex.Doc {
	docs := slices.Clone(t.texts)
	for file, name := range t.paths {
		if t.roles[file] == roleOther && !slices.Contains(embedsC, path.Ext(name)) {
			docs[file] = textindex.Doc{}
		}
	}
	return docs
}

// embedsC is the endings of assembly, grammars and other files that are not parsed but do call C.
var embedsC = []string{".S", ".s", ".asm", ".y", ".yy", ".l", ".ll", ".re", ".rl", ".m", ".mm"}
