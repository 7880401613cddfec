package patchcheck

import (
	"context"
	"path"
	"regexp"
	"slices"

	"github.com/code-researcher/code-researcher/internal/outline"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/validator/internal/patchcheck/csource"
	"github.com/code-researcher/code-researcher/validator/internal/patchcheck/embedded"
)

// function is one that the patch changes, adds or removes. A macro counts as one.
// So does all the code of a file that is outside its functions, which goes by the file's name.
type function struct {
	*file
	name     string
	old, new []csource.Statement
}

func (fn *function) isLoose() bool { return fn.name == path.Base(fn.Path) }

// body is the statements of one definition.
type body struct {
	scope, name string
	statements  []csource.Statement
}

// layout is one version of a file, cut into definitions.
type layout struct {
	bodies []body
	// loose is the code outside all functions.
	loose csource.Tokens
}

func (f *file) layOut(ctx context.Context, parser *outline.Parser, source version) (layout, error) {
	language := outline.LanguageOf(f.Path)
	if language == outline.None {
		language = outline.Header
	}
	symbols, err := parser.Parse(ctx, language, []byte(source.text+"\n"))
	if err != nil {
		return layout{}, err
	}
	var l layout
	next := 1 // the first line after the functions so far
	for _, symbol := range symbols {
		if symbol.Kind != outline.Function {
			continue
		}
		statements := csource.Statements(source.Code.Lines(symbol.Start, symbol.End))
		l.bodies = append(l.bodies, body{symbol.Scope, symbol.Name, statements})
		l.loose = append(l.loose, source.Code.Lines(next, symbol.Start-1)...)
		next = max(next, symbol.End+1)
	}
	l.loose = append(l.loose, source.Code.Lines(next, len(source.text)+1)...)
	l.bodies = append(l.bodies, body{name: path.Base(f.Path), statements: csource.Fragment(l.loose)})
	for _, directive := range source.Directives {
		if directive.At(0) == "define" && directive.At(2) == "(" {
			replacement := directive[directive.Closing(2)+1:]
			l.bodies = append(l.bodies, body{"#", directive.At(1), csource.Fragment(replacement)})
		}
	}
	return l, nil
}

var onlyInFunctions = regexp.MustCompile(`^(return|goto|break|continue|if|for|while|switch|assert)\b`)

// isPiece reports whether the code outside functions has statements that only a function can hold.
func (l layout) isPiece() bool {
	return slices.ContainsFunc(csource.Fragment(l.loose), func(s csource.Statement) bool {
		isAction := len(s.Guards) > 0 || s.String() == embedded.Guard
		return !isAction && onlyInFunctions.MatchString(s.String()) && l.isOutsideBraces(s.Tokens[0])
	})
}

func (l layout) isOutsideBraces(token csource.Token) bool {
	return l.loose[:slices.Index(l.loose, token)].Balanced()
}

// changedFunctions returns the functions whose statements differ between the two versions of a file.
// Overloads, and versions for the arms of an #if, count as one function.
func changedFunctions(f *file, before, after layout) []*function {
	var functions []*function
	byName := map[string]*function{}
	functionOf := func(b body) *function {
		key := b.scope + "::" + b.name
		if byName[key] == nil {
			byName[key] = &function{file: f, name: b.name}
			functions = append(functions, byName[key])
		}
		return byName[key]
	}
	for _, b := range before.bodies {
		fn := functionOf(b)
		fn.old = append(fn.old, b.statements...)
	}
	for _, b := range after.bodies {
		fn := functionOf(b)
		fn.new = append(fn.new, b.statements...)
	}
	return filter(functions, func(fn *function) bool { return !slices.EqualFunc(fn.old, fn.new, sameStatement) })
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
