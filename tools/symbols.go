package tools

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/outline"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/tools/internal/textindex"
)

// spareDefinitions is how many more defining files than results are read and named.
const spareDefinitions = 10

var identifier = regexp.MustCompile(`^~?[\pL_$][\pL\d_$]*$`)

// fileSymbol is a symbol with the file that it is in.
type fileSymbol struct {
	outline.Symbol
	file int
}

func extentOf(s outline.Symbol) lineRange { return lineRange{s.Start, s.End} }

// symbolHits is the symbols that a scan read.
type symbolHits struct {
	symbols  []fileSymbol
	complete bool // false if further files define one
}

// lookUp finds the definitions of a symbol as the model spelt it, best first.
// Members of that name count only if nothing else has it.
func (r *request) lookUp(ctx context.Context, files fileRange, spelling string) (symbolHits, error) {
	fullScope, name := outline.ParseName(spelling)
	if !identifier.MatchString(name) && !strings.HasPrefix(name, "operator") {
		return symbolHits{}, badAction("%q is not the name of a symbol; use search_code for a pattern",
			text.Clip(spelling, maxQuote))
	}
	// A macro or a using-directive may hide a scope, so a miss is tried again with less of it.
	innerScope := fullScope[strings.LastIndex(fullScope, ":")+1:]
	for _, scope := range slices.Compact([]string{fullScope, innerScope, ""}) {
		for _, members := range []bool{false, true} {
			found, err := r.symbolsNamed(ctx, files, name, members, scope)
			if err != nil {
				return symbolHits{}, err
			}
			if len(found.symbols) > 0 {
				r.sortSymbols(found.symbols, spelling)
				return found, nil
			}
		}
	}
	return symbolHits{complete: true}, nil
}

// symbolsNamed returns the members of one name, or the other symbols of it, nearest first. scope may be empty.
func (r *request) symbolsNamed(
	ctx context.Context, files fileRange, name string, members bool, scope string,
) (symbolHits, error) {
	expr := outline.NamePattern(regexp.QuoteMeta(name), members)
	return r.scanSymbols(ctx, files, expr, outline.Tag(name, members), scope)
}

// scanSymbols returns the symbols whose encoded line matches expr. A tag makes it several times faster.
func (r *request) scanSymbols(ctx context.Context, files fileRange, expr, tag, scope string) (symbolHits, error) {
	pattern, err := compile(expr)
	if err != nil {
		return symbolHits{}, err
	}
	inScope := func(hit textindex.Hit) bool {
		return scope == "" || strings.HasSuffix("::"+outline.DecodeLine(hit.Text).Scope, "::"+scope)
	}
	query := textindex.NewQuery(pattern, tag)
	lines, err := r.scan(ctx, r.tree.outlines, files, query, r.scope.Results+spareDefinitions, inScope)
	if err != nil {
		return symbolHits{}, err
	}
	found := symbolHits{complete: lines.complete}
	for _, f := range lines.files {
		for _, hit := range f.hits {
			found.symbols = append(found.symbols, fileSymbol{outline.DecodeLine(hit.Text), f.file})
		}
	}
	return found, nil
}

// sortSymbols puts first the kind that was asked for, as in "struct inode", then what holds a line of the report.
// Equals keep their order.
func (r *request) sortSymbols(symbols []fileSymbol, spelling string) {
	kind, _, hasKind := strings.Cut(strings.TrimSpace(spelling), " ")
	cost := func(s fileSymbol) (cost int) {
		if hasKind && kind != s.Kind {
			cost += 2
		}
		if !slices.ContainsFunc(r.reportedLines(s.file), extentOf(s.Symbol).contains) {
			cost++
		}
		return cost
	}
	slices.SortStableFunc(symbols, func(a, b fileSymbol) int { return cmp.Compare(cost(a), cost(b)) })
}

// wholeOf returns the definition to show for a symbol: for a member or an enumerator, its type.
func (t *tree) wholeOf(s fileSymbol) (outline.Symbol, error) {
	if !s.IsPart() {
		return s.Symbol, nil
	}
	encoded, err := t.outline(s.file)
	if err != nil {
		return outline.Symbol{}, err
	}
	if whole, ok := outline.Enclosing(outline.Decode(encoded), s.Line); ok {
		return whole, nil
	}
	return s.Symbol, nil
}
