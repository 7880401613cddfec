package patchcheck

import (
	"context"
	"fmt"
	"regexp"
	"slices"

	"github.com/code-researcher/code-researcher/internal/outline"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/validator/internal/patchcheck/csource"
)

// maxPerKind keeps one sweeping edit from burying the other concerns.
const maxPerKind = 3

// rules look for concerns, in this order. droppedCalls and unfreedLeak keep silent if an earlier rule has raised one.
var rules = []func(*review){
	(*review).assertions,
	(*review).appeasedAssertions,
	(*review).frees,
	(*review).earlyReturns,
	(*review).falseSuccesses,
	(*review).exits,
	(*review).droppedCalls,
	(*review).redefinitions,
	(*review).disabledCode,
	(*review).silencers,
	(*review).newState,
	(*review).unfreedLeak,
	(*review).attributes,
	(*review).inputConstants,
	(*review).callerOnly,
}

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
	r.files = filter(p.files, func(f *file) bool { return f.isSource() && !f.isNewTest() })
	for _, f := range r.files {
		functions, err := changedFunctions(ctx, parser, f)
		if err != nil {
			return nil, err
		}
		r.functions = append(r.functions, functions...)
	}
	for _, fn := range r.functions {
		r.oldCalls = append(r.oldCalls, fn.calls(fn.old)...)
		r.newCalls = append(r.newCalls, fn.calls(fn.new)...)
	}
	for _, rule := range rules {
		rule(r)
	}
	return r.concerns, nil
}

// raise records a concern. line is in the unpatched file for code that is gone, and otherwise in the patched one.
func (r *review) raise(kind string, f *file, line int, format string, args ...any) {
	sameKind := filter(r.concerns, func(c runs.Concern) bool { return c.Kind == kind })
	if len(sameKind) >= maxPerKind {
		return
	}
	detail := text.Line(fmt.Sprintf(format, args...), 400)
	r.concerns = append(r.concerns, runs.Concern{Kind: kind, File: f.Path, Line: line, Detail: detail})
}

// function is one that the patch changes, adds or removes.
type function struct {
	*file
	name     string
	old, new []csource.Statement
}

// changedFunctions returns the functions whose statements differ between the two versions of a file.
// Overloads, and versions for the arms of an #if, count as one function.
func changedFunctions(ctx context.Context, parser *outline.Parser, f *file) ([]*function, error) {
	oldSymbols, err := parseFunctions(ctx, parser, f.Path, f.Before)
	if err != nil {
		return nil, err
	}
	newSymbols, err := parseFunctions(ctx, parser, f.Path, f.After)
	if err != nil {
		return nil, err
	}
	var functions []*function
	byName := map[string]*function{}
	functionOf := func(symbol outline.Symbol) *function {
		key := symbol.Scope + "::" + symbol.Name
		if byName[key] == nil {
			byName[key] = &function{file: f, name: symbol.Name}
			functions = append(functions, byName[key])
		}
		return byName[key]
	}
	for _, symbol := range oldSymbols {
		fn := functionOf(symbol)
		fn.old = append(fn.old, csource.Statements(f.before.Code.Lines(symbol.Start, symbol.End))...)
	}
	for _, symbol := range newSymbols {
		fn := functionOf(symbol)
		fn.new = append(fn.new, csource.Statements(f.after.Code.Lines(symbol.Start, symbol.End))...)
	}
	return filter(functions, func(fn *function) bool { return !slices.EqualFunc(fn.old, fn.new, sameStatement) }), nil
}

func parseFunctions(ctx context.Context, parser *outline.Parser, path string, source []byte) ([]outline.Symbol, error) {
	symbols, err := parser.Parse(ctx, outline.LanguageOf(path), []byte(text.Decode(source)+"\n"))
	if err != nil {
		return nil, err
	}
	return filter(symbols, func(s outline.Symbol) bool { return s.Kind == outline.Function }), nil
}

func sameStatement(a, b csource.Statement) bool {
	return a.Dead == b.Dead && a.Tokens[0].Arm == b.Tokens[0].Arm && slices.Equal(a.Guards, b.Guards) &&
		a.String() == b.String()
}

// newStatements returns the statements that the function did not have before.
func (fn *function) newStatements() []csource.Statement {
	return surplus(fn.new, fn.old, csource.Statement.String)
}

func live(statements []csource.Statement) []csource.Statement {
	return filter(statements, func(s csource.Statement) bool { return !s.Dead })
}

// call is a call that can be reached.
type call struct {
	csource.Call
	caller *function
	guards []string
}

func (fn *function) calls(statements []csource.Statement) []call {
	var calls []call
	for _, statement := range live(statements) {
		for _, c := range statement.Calls() {
			calls = append(calls, call{Call: c, caller: fn, guards: statement.Guards})
		}
	}
	return calls
}

func (c call) String() string { return compact(c.Name + "(" + c.Arguments + ")") }

// callName and callText are keys for surplus.
func callName(c call) string { return c.Name }
func callText(c call) string { return c.Name + " " + c.Arguments }

var padding = regexp.MustCompile(` ?(->|[.(\[!]) ?| ([)\],])`)

// compact writes tokens much as people do, for a message.
func compact(tokens string) string { return text.Clip(padding.ReplaceAllString(tokens, "$1$2"), 120) }
