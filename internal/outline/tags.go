package outline

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	ctags "github.com/sourcegraph/go-ctags"
)

var anonymous = regexp.MustCompile(`__anon[0-9a-f]+(?:::)?`)

// symbolsOf turns ctags' tags into symbols, and finds their extents.
func (s *source) symbolsOf(tags []*ctags.Entry) (symbols []Symbol) {
	slices.SortStableFunc(tags, func(a, b *ctags.Entry) int { return cmp.Compare(a.Line, b.Line) })
	starts := map[int]int{} // by the offset of the end, since "struct a {...} b;" is one statement
	typeEnd := 0            // the last line of the types met so far
	for _, tag := range tags {
		if tag.Line < 1 || tag.Line > s.lines() || tag.Name == "" {
			continue
		}
		symbol := symbolOf(tag, typeEnd)
		if symbol.IsPart() {
			symbols = append(symbols, symbol)
			continue
		}
		offset := s.nameOffset(tag.Name, tag.Line)
		end := -1
		switch symbol.Kind {
		case Function:
			symbol.Name = s.functionName(symbol.Name, offset)
			end = s.bodyEnd(offset)
		case "struct", "union", "enum", "class":
			end = s.statementEnd(offset)
			typeEnd = max(typeEnd, s.lineAt(end))
		case "typedef", Variable:
			end = s.statementEnd(offset)
		}
		if end < 0 {
			continue // an extent that cannot be trusted must not be offered for rewriting
		}
		if starts[end] == 0 {
			starts[end] = s.firstLine(offset)
		}
		symbol.Start, symbol.End = s.withConditionals(starts[end], s.withTrailingComment(end))
		symbols = append(symbols, symbol)
	}
	return nameAnonymous(symbols)
}

// symbolOf returns a tag as a symbol of one line. typeEnd is the last line of the types that come before it.
func symbolOf(tag *ctags.Entry, typeEnd int) Symbol {
	symbol := Symbol{
		Name:  strings.ReplaceAll(tag.Name, " ", ""),
		Kind:  tag.Kind,
		Line:  tag.Line,
		Start: tag.Line,
		End:   tag.Line,
	}
	if tag.Kind == Member && tag.Line > typeEnd {
		symbol.Kind = Variable // a class's static member, defined outside it
	}
	if symbol.Kind != Member || tag.Language != "C" {
		symbol.Scope = strings.TrimSuffix(anonymous.ReplaceAllString(tag.Parent, ""), "::")
	}
	return symbol
}

// nameAnonymous drops nameless types, whose lines belong to a typedef, a variable or an outer
// type. A nameless enum that stands alone goes by its first enumerator.
func nameAnonymous(symbols []Symbol) []Symbol {
	named := map[[2]int]bool{}
	for _, s := range symbols {
		if !s.IsPart() && !strings.HasPrefix(s.Name, "__anon") {
			named[[2]int{s.Start, s.End}] = true
		}
	}
	kept := symbols[:0]
	for i, s := range symbols {
		if strings.HasPrefix(s.Name, "__anon") && anonymous.FindString(s.Name) == s.Name {
			loneEnum := s.Kind == "enum" && !named[[2]int{s.Start, s.End}]
			hasEnumerator := i+1 < len(symbols) && symbols[i+1].Kind == Enumerator
			if !loneEnum || !hasEnumerator {
				continue
			}
			s.Name = symbols[i+1].Name
		}
		kept = append(kept, s)
	}
	return kept
}
