package tools

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/outline"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/tools/internal/textindex"
)

// Definitions returns a file's definitions in order, without listings. A class comes before its
// methods, and a typedef may share its lines with a struct. The error is fs.ErrNotExist if there is no such file.
func (s *Searcher) Definitions(ctx context.Context, file string) ([]Definition, error) {
	var definitions []Definition
	err := s.withTree(ctx, func(t *tree) error {
		at, ok := t.find(file)
		if !ok {
			return &fs.PathError{Op: "outline", Path: file, Err: fs.ErrNotExist}
		}
		symbols, err := t.symbols(at)
		for _, symbol := range symbols {
			if !symbol.IsPart() {
				definitions = append(definitions, definitionOf(file, symbol))
			}
		}
		return err
	})
	return definitions, err
}

// located is a symbol in a file.
type located struct {
	outline.Symbol
	file int
}

// spareDefinitions is how many more defining files than results are read and named.
const spareDefinitions = 10

// lookUp finds a symbol's definitions, best first. Members of that name count only if nothing else has it.
func (r *request) lookUp(ctx context.Context, files span, written string) (found []located, complete bool, err error) {
	scope, name := outline.ParseName(written)
	if !identifier.MatchString(name) && !strings.HasPrefix(name, "operator") {
		return nil, false, badAction("%q is not the name of a symbol; use search_code for a pattern", text.Clip(written, 200))
	}
	// A scope may be hidden by a macro or a using-directive, so a miss is tried again without it.
	for _, scope := range slices.Compact([]string{scope, scope[strings.LastIndex(scope, ":")+1:], ""}) {
		for _, members := range []bool{false, true} {
			found, complete, err = r.exactly(ctx, files, name, members, scope)
			if err != nil || len(found) > 0 {
				return r.order(found, written), complete, err
			}
		}
	}
	return nil, true, nil
}

// exactly returns the symbols of one name, nearest first, and whether those are all. scope may be empty.
func (r *request) exactly(ctx context.Context, files span, name string, members bool, scope string) ([]located, bool, error) {
	return r.scanSymbols(ctx, files, outline.NamePattern(regexp.QuoteMeta(name), members), outline.Tag(name, members), scope)
}

// scanSymbols returns the symbols whose encoded line matches expr. A tag makes it several times faster.
func (r *request) scanSymbols(ctx context.Context, files span, expr, tag, scope string) ([]located, bool, error) {
	pattern, err := compile(expr)
	if err != nil {
		return nil, false, err
	}
	found, err := r.scan(ctx, r.tree.outlines, files, textindex.NewQuery(pattern, tag), r.scope.Results+spareDefinitions, func(hit textindex.Hit) bool {
		return scope == "" || strings.HasSuffix("::"+outline.DecodeLine(hit.Text).Scope, "::"+scope)
	})
	var symbols []located
	for _, f := range found.files {
		for _, hit := range f.hits {
			symbols = append(symbols, located{outline.DecodeLine(hit.Text), f.file})
		}
	}
	return symbols, found.complete, err
}

// order puts first the kind that was asked for, then what holds a line of the report, then what is nearest.
func (r *request) order(symbols []located, written string) []located {
	cost := func(s located) (cost int) {
		if kind, _, ok := strings.Cut(strings.TrimSpace(written), " "); ok && kind != s.Kind {
			cost += 2
		}
		if !slices.ContainsFunc(r.scope.Marked[r.tree.paths[s.file]], func(at int) bool { return s.Start <= at && at <= s.End }) {
			cost++
		}
		return cost
	}
	slices.SortStableFunc(symbols, func(a, b located) int { return cmp.Compare(cost(a), cost(b)) })
	return symbols
}

// wholeOf returns the definition to show for a symbol: for a member or an enumerator, its type.
func (t *tree) wholeOf(s located) (outline.Symbol, error) {
	if !s.IsPart() {
		return s.Symbol, nil
	}
	encoded, err := t.outline(s.file)
	if whole, ok := outline.Enclosing(outline.Decode(encoded), s.Line); ok {
		return whole, nil
	}
	return s.Symbol, err
}

func (r *request) searchDefinition(ctx context.Context, args []string) (Answer, error) {
	written, files, note := args[len(args)-1], r.tree.whole(), ""
	if len(args) == 2 && strings.TrimSpace(args[0]) != "" {
		file, err := r.tree.file(args[0])
		if err != nil {
			return Answer{}, err
		}
		files = span{file, file + 1}
	}
	found, complete, err := r.lookUp(ctx, files, written)
	if err == nil && len(found) == 0 && files != r.tree.whole() {
		note = fmt.Sprintf("%s does not define %s, so all files were searched. ", r.tree.paths[files.from], text.Line(written, 200))
		found, complete, err = r.lookUp(ctx, r.tree.whole(), written)
	}
	if err != nil {
		return Answer{}, err
	}
	if len(found) == 0 {
		return r.noDefinition(ctx, written)
	}
	answer, err := r.listDefinitions(found, complete)
	answer.Text = note + answer.Text
	return answer, err
}

func (r *request) listDefinitions(found []located, complete bool) (Answer, error) {
	var answer Answer
	var shown, others []string
	seen := map[[3]int]bool{}
	for _, s := range found {
		if len(answer.Definitions) == r.scope.Results {
			if !seen[[3]int{s.file, s.Start, s.End}] {
				others = append(others, fmt.Sprintf("%s:%d", r.tree.paths[s.file], s.Line))
			}
			continue
		}
		whole, err := r.tree.wholeOf(s)
		if err != nil {
			return Answer{}, err
		}
		if place := [3]int{s.file, whole.Start, whole.End}; !seen[place] {
			seen[place] = true
			d, err := r.definition(s.file, whole, s.Line)
			if err != nil {
				return Answer{}, err
			}
			answer.Definitions = append(answer.Definitions, d)
			shown = append(shown, describeDefinition(s, d))
		}
	}
	answer.Text = "Found " + strings.Join(shown, "; ") + "."
	if answer.More = len(others) > 0 || !complete; answer.More {
		if !complete || len(others) > spareDefinitions {
			others = append(others[:min(len(others), spareDefinitions)], "and more")
		}
		answer.Text += fmt.Sprintf(" Not shown: %s. Name the file to choose one: search_definition(file, symbol).", strings.Join(others, ", "))
	}
	return answer, nil
}

func describeDefinition(s located, d Definition) string {
	what := s.Kind + " " + s.Name
	if s.IsPart() && s.Name != d.Name {
		what += fmt.Sprintf(" of %s %s", d.Kind, d.Name)
	}
	return fmt.Sprintf("%s at %s:%d", text.Clip(what, maxLine), d.File, s.Line)
}

// noDefinition offers names that share the start or the end of the one asked for.
func (r *request) noDefinition(ctx context.Context, written string) (Answer, error) {
	_, name := outline.ParseName(written)
	letters := []rune(name)
	quote := func(part []rune) string { return regexp.QuoteMeta(string(part)) }
	var names []string
	// A shorter piece would match a large share of all names.
	const minPiece = 4
	for _, n := range slices.Compact([]int{len(letters), len(letters) * 2 / 3, len(letters) / 2}) {
		if len(names) > 0 || n < minPiece {
			break
		}
		expr := fmt.Sprintf(`(?i).*(?:%s|%s).*`, quote(letters[:n]), quote(letters[len(letters)-n:]))
		similar, _, err := r.scanSymbols(ctx, r.tree.whole(), outline.NamePattern(expr, false), "", "")
		if err != nil {
			return Answer{}, err
		}
		for _, s := range similar[:min(len(similar), maxJudged)] {
			names = append(names, s.Name)
		}
	}
	return Answer{Text: fmt.Sprintf("No C or C++ file defines %s%s. It may be made by a macro, generated, written in assembly "+
		"or part of another library: try search_code.%s", name, suggest(name, names), r.tree.unsearched(r.tree.whole()))}, nil
}
