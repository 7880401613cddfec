package patchcheck

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/outline"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/validator/internal/patchcheck/csource"
)

// maxAlike keeps one sweeping edit from burying the other concerns.
const maxAlike = 3

// function is one that the patch changes, adds or removes.
type function struct {
	*file
	name     string
	old, new []csource.Statement
}

// call is a call that can be reached.
type call struct {
	csource.Call
	in     *function
	guards []string
}

func (c call) String() string { return compact(c.Name + "(" + c.Arguments + ")") }

var padded = regexp.MustCompile(` ?(->|[.(\[!]) ?| ([)\],])`)

// compact writes tokens much as people do, for a message.
func compact(tokens string) string { return text.Clip(padded.ReplaceAllString(tokens, "$1$2"), 120) }

func squeeze(code string) string { return strings.Join(strings.Fields(code), "") }

// review is the search of one patch for concerns.
type review struct {
	Patch
	functions []*function
	// oldCalls and newCalls are those of all the functions together, so that a call which only moves is in both.
	oldCalls, newCalls []call
	concerns           []runs.Concern
}

// Concerns returns the signs that a patch hides the crash instead of curing it. It needs Universal Ctags.
func (p Patch) Concerns(ctx context.Context) ([]runs.Concern, error) {
	parser, err := outline.NewParser(ctx)
	if err != nil {
		return nil, err
	}
	defer parser.Close()
	r := &review{Patch: p}
	r.files = slices.DeleteFunc(slices.Clone(p.files), func(f *file) bool { return !f.isSource() || f.Before == nil && f.isTest() })
	for _, f := range r.files {
		if err := r.addFunctions(ctx, parser, f); err != nil {
			return nil, err
		}
	}
	for _, rule := range []func(){
		r.assertions, r.appeasements, r.frees, r.earlyReturns, r.falseSuccesses, r.exits, r.droppedCalls, r.directives,
		r.silencers, r.newState, r.unfreedLeak, r.attributes, r.inputConstants, r.callerOnly,
	} {
		rule()
	}
	return r.concerns, nil
}

// raise records a concern. line is in the unpatched file for code that is gone, and otherwise in the patched one.
func (r *review) raise(kind string, f *file, line int, format string, args ...any) {
	alike := slices.DeleteFunc(slices.Clone(r.concerns), func(c runs.Concern) bool { return c.Kind != kind })
	if len(alike) < maxAlike {
		r.concerns = append(r.concerns, runs.Concern{Kind: kind, File: f.Path, Line: line, Detail: text.Line(fmt.Sprintf(format, args...), 400)})
	}
}

func (r *review) addFunctions(ctx context.Context, parser *outline.Parser, f *file) error {
	var all []*function
	named := map[string]*function{} // overloads, and versions for the arms of an #if, count as one function
	for side, content := range [][]byte{f.Before, f.After} {
		symbols, err := parser.Parse(ctx, outline.LanguageOf(f.Path), []byte(text.Decode(content)+"\n"))
		if err != nil {
			return err
		}
		for _, symbol := range symbols {
			if symbol.Kind != outline.Function {
				continue
			}
			key := symbol.Scope + "::" + symbol.Name
			if named[key] == nil {
				named[key] = &function{file: f, name: symbol.Name}
				all = append(all, named[key])
			}
			if fn := named[key]; side == 0 {
				fn.old = append(fn.old, csource.Statements(f.before.Code.Lines(symbol.Start, symbol.End))...)
			} else {
				fn.new = append(fn.new, csource.Statements(f.after.Code.Lines(symbol.Start, symbol.End))...)
			}
		}
	}
	for _, fn := range all {
		if !slices.EqualFunc(fn.old, fn.new, sameStatement) {
			r.functions = append(r.functions, fn)
			r.oldCalls, r.newCalls = append(r.oldCalls, fn.calls(fn.old)...), append(r.newCalls, fn.calls(fn.new)...)
		}
	}
	return nil
}

func sameStatement(a, b csource.Statement) bool {
	return a.Dead == b.Dead && a.Tokens[0].Arm == b.Tokens[0].Arm && slices.Equal(a.Guards, b.Guards) && a.String() == b.String()
}

func (fn *function) calls(statements []csource.Statement) []call {
	var calls []call
	for _, statement := range live(statements) {
		for _, c := range statement.Calls() {
			calls = append(calls, call{Call: c, in: fn, guards: statement.Guards})
		}
	}
	return calls
}

func live(statements []csource.Statement) []csource.Statement {
	return only(statements, func(s csource.Statement) bool { return !s.Dead })
}

func only[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func byName(c call) string { return c.Name }
func byText(c call) string { return c.Name + " " + c.Arguments }
