package outline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"time"

	ctags "github.com/sourcegraph/go-ctags"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// parseLimit ends a ctags that hangs. The largest files in Linux take under a second.
const parseLimit = 2 * time.Minute

// Parser owns a ctags process. It is not safe for concurrent use, since go-ctags mixes up parallel calls.
type Parser struct {
	program string
	ctags   ctags.Parser
}

// NewParser starts Universal Ctags and checks that it works: go-ctags would accept a program that exits at once.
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
	return nil, fault.Pause(fault.Setup("Universal Ctags is needed, but %w; "+
		"install it, for example with: apt-get install universal-ctags", problem))
}

// Close ends the process.
func (p *Parser) Close() {
	if p.ctags != nil {
		p.ctags.Close()
		p.ctags = nil
	}
}

// tags runs ctags on some code. A failure ends the process and the next call starts another,
// since go-ctags does not replace a dead one.
func (p *Parser) tags(file string, code []byte) ([]*ctags.Entry, error) {
	if p.ctags == nil {
		process, err := ctags.New(ctags.Options{Bin: p.program, PatternLengthLimit: 1})
		if err != nil {
			return nil, err
		}
		p.ctags = process
	}
	watchdog := time.AfterFunc(parseLimit, p.ctags.Close)
	defer watchdog.Stop()
	tags, err := p.ctags.Parse(file, code)
	if err != nil {
		p.Close()
		return nil, err
	}
	return tags, nil
}

// Parse returns the definitions in text, in order of Start. text is UTF-8 and ends with a newline.
// Of a file that makes ctags crash, only the macros and what they define are found.
func (p *Parser) Parse(ctx context.Context, language Language, text []byte) ([]Symbol, error) {
	s := prepare(text)
	plain := withoutAttributes(s.code)
	generated := s.takeGenerated(plain)
	s.blankBareCalls(plain)
	file := "source.c"
	if language == CPP || language == Header && isCPP(plain) {
		file = "source.cpp"
	} else {
		blankBodies(plain)
	}
	unwrapNames(plain)
	blankLongLists(plain)
	plain = squeeze(plain)
	tags, err := p.tags(file, plain)
	if err != nil {
		// The process may have been killed from outside. If a fresh one works, the file gets a second try.
		if _, err := p.tags(file, []byte("\n")); err != nil {
			return nil, fmt.Errorf("ctags stopped working: %w", err)
		}
		tags, _ = p.tags(file, plain)
	}
	symbols := slices.Concat(s.macros, generated, s.symbolsOf(tags))
	slices.SortStableFunc(symbols, func(a, b Symbol) int { return cmp.Compare(a.Start, b.Start) })
	return symbols, ctx.Err()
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
