package outline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	ctags "github.com/sourcegraph/go-ctags"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// parseLimit ends a ctags that hangs. The largest files in Linux take under a second.
const parseLimit = 2 * time.Minute

// Parser owns a ctags process. It is not safe for concurrent use.
type Parser struct {
	program string
	ctags   ctags.Parser
}

// NewParser starts Universal Ctags and checks that it works.
func NewParser(ctx context.Context) (*Parser, error) {
	problem := errors.New("it is not on the PATH")
	for _, name := range []string{"ctags-universal", "universal-ctags", "ctags"} {
		program, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		p := &Parser{program: program}
		if tags, err := p.tags("probe.c", []byte("int probe;\n")); err == nil && len(tags) == 1 {
			return p, nil
		}
		p.Close()
		problem = fmt.Errorf("%s is another ctags, or was built without JSON support", program)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, fault.Setup("Universal Ctags is needed, but %w; install it, for example with: apt-get install universal-ctags", problem)
}

// Close ends the process.
func (p *Parser) Close() {
	if p.ctags != nil {
		p.ctags.Close()
		p.ctags = nil
	}
}

func (p *Parser) tags(file string, code []byte) (tags []*ctags.Entry, err error) {
	if p.ctags == nil {
		if p.ctags, err = ctags.New(ctags.Options{Bin: p.program, PatternLengthLimit: 1}); err != nil {
			return nil, err
		}
	}
	defer time.AfterFunc(parseLimit, p.ctags.Close).Stop()
	if tags, err = p.ctags.Parse(file, code); err != nil {
		p.Close()
	}
	return tags, err
}

// Parse returns the definitions in text, in order of Start. text is UTF-8 and ends with a newline.
// Of a file that makes ctags crash, only the macros and what they define are found.
func (p *Parser) Parse(ctx context.Context, language Language, text []byte) ([]Symbol, error) {
	s := prepare(text)
	plain := withoutAttributes(s.code)
	symbols := slices.Concat(s.macros, s.takeMacroMade(plain))
	s.blankBareCalls(plain)
	file := "source.c"
	if language == CPP || language == Header && isCPP(plain) {
		file = "source.cpp"
	} else {
		blankBodies(plain)
	}
	blankLongLists(plain)
	plain = squeeze(plain)
	tags, err := p.tags(file, plain)
	if err != nil {
		// The process may have been killed from outside. Only a fresh one that works can blame the file.
		if _, err := p.tags(file, []byte("\n")); err != nil {
			return nil, fmt.Errorf("ctags stopped working: %w", err)
		}
		tags, _ = p.tags(file, plain)
	}
	symbols = append(symbols, s.place(tags)...)
	slices.SortStableFunc(symbols, func(a, b Symbol) int { return cmp.Compare(a.Start, b.Start) })
	return symbols, ctx.Err()
}

var anonymous = regexp.MustCompile(`__anon[0-9a-f]+(?:::)?`)

// place gives ctags' tags their extents.
func (s *source) place(tags []*ctags.Entry) (symbols []Symbol) {
	slices.SortStableFunc(tags, func(a, b *ctags.Entry) int { return cmp.Compare(a.Line, b.Line) })
	starts := map[int]int{} // by the offset of the end, since "struct a {...} b;" is one statement
	typeEnd := 0            // the last line of the types met so far
	for _, tag := range tags {
		if tag.Line < 1 || tag.Line > s.lines() || tag.Name == "" {
			continue
		}
		symbol := Symbol{Name: strings.ReplaceAll(tag.Name, " ", ""), Kind: tag.Kind, Line: tag.Line, Start: tag.Line, End: tag.Line}
		if tag.Kind == Member && tag.Line > typeEnd {
			symbol.Kind = Variable // a class's static member, defined outside it
		}
		if symbol.Kind != Member || tag.Language != "C" {
			symbol.Scope = strings.TrimSuffix(anonymous.ReplaceAllString(tag.Parent, ""), "::")
		}
		offset, end := s.nameOffset(tag.Name, tag.Line), -1
		switch symbol.Kind {
		case Member, Enumerator:
			symbols = append(symbols, symbol)
		case Function:
			symbol.Name, end = s.functionName(symbol.Name, offset), s.bodyEnd(offset)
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
			if s.Kind != "enum" || named[[2]int{s.Start, s.End}] || i+1 == len(symbols) || symbols[i+1].Kind != Enumerator {
				continue
			}
			s.Name = symbols[i+1].Name
		}
		kept = append(kept, s)
	}
	return kept
}

// Check reports whether ctags can be started and does what we need.
func Check(ctx context.Context) error {
	parser, err := NewParser(ctx)
	if err != nil {
		return err
	}
	parser.Close()
	return nil
}
