package tools

import (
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

func (r *request) findReferences(ctx context.Context, args []string) (Answer, error) {
	_, name := outline.ParseName(args[0])
	if !identifier.MatchString(name) {
		return Answer{}, badAction("find_references takes one name, not %q; use search_code for a pattern",
			text.Clip(args[0], maxQuote))
	}
	pattern, err := compile(`(?:^|\W)` + regexp.QuoteMeta(name) + `(?:\W|$)`)
	if err != nil {
		return Answer{}, err
	}
	files, err := r.tree.under(prefixArg(args))
	if err != nil {
		return Answer{}, err
	}
	limit := r.scope.Results * linesPerResult
	inCode := func(hit textindex.Hit) bool { return !inComment(hit.Text, pattern.Regexp) }
	found, err := r.scan(ctx, r.tree.codeTexts(), files, textindex.NewQuery(pattern, ""), limit+spareFiles, inCode)
	if err != nil {
		return Answer{}, err
	}
	if len(found.files) == 0 {
		const message = "No C, C++ or assembly code uses %s. Comments, other files and names pasted " +
			"together by macros are not covered: try search_code.%s"
		return Answer{Text: fmt.Sprintf(message, name, r.tree.unsearched(files))}, nil
	}
	best := inReadingOrder(r.bestLines(found, pattern.Regexp, limit))
	matches, err := r.matchesOf(best, pattern.Regexp)
	if err != nil {
		return Answer{}, err
	}
	kinds, err := r.definitionKinds(ctx, files, name)
	if err != nil {
		return Answer{}, err
	}
	var out strings.Builder
	for _, match := range matches {
		place := heading(match)
		if kind, ok := kinds[fileLine{match.File, match.Line}]; ok {
			place = fmt.Sprintf("%s:%d, the definition (%s)", match.File, match.Line, kind)
		}
		fmt.Fprintf(&out, "%s: %s\n", place, strings.TrimSpace(match.Text))
	}
	out.WriteString(r.leftOut(found, best, "find_references"))
	return Answer{Text: out.String(), Matches: matches, More: found.hasMoreThan(len(best))}, nil
}

type fileLine struct {
	path string
	line int
}

// definitionKinds returns the kinds of a name's nearest definitions, by where the name stands.
func (r *request) definitionKinds(ctx context.Context, files fileRange, name string) (map[fileLine]string, error) {
	kinds := map[fileLine]string{}
	for _, members := range []bool{false, true} {
		found, err := r.symbolsNamed(ctx, files, name, members, "")
		if err != nil {
			return nil, err
		}
		for _, s := range found.symbols {
			kinds[fileLine{r.tree.paths[s.file], s.Line}] = s.Kind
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
