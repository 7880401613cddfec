package patchcheck

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/text"
	"github.com/code-researcher/code-researcher/validator/internal/patchcheck/csource"
)

// The rules here are about what a patch brings in.

// exits lets a patch give up on an error in the way that the file already does.
func (r *review) exits() {
	for _, c := range surplus(r.newCalls, r.oldCalls, byText) {
		if !c.Exits() {
			continue
		}
		succeeds := c.Arguments == "0" || c.Arguments == "EXIT_SUCCESS"
		habit := slices.ContainsFunc(c.in.before.Code.Calls(), func(old csource.Call) bool { return old.Name == c.Name })
		if len(c.guards) == 0 || succeeds || !habit {
			r.raise("exit-added", c.in.file, c.Line, "%s now ends the program with %s", c.in.name, c)
		}
	}
}

var silencer = regexp.MustCompile(`^(signal|sigaction|sigsetjmp|set_terminate|setrlimit|fork|exec[lv]p?e?|freopen|dup2|syscall|raise|` +
	`kmemleak_(ignore|not_leak|no_scan)|data_race|lockdep_set_novalidate_class|touch_(softlockup|nmi)_watchdog)$`)

// silencers finds the means to catch a crash or to lose its report. Each has honest uses too.
func (r *review) silencers() {
	for _, c := range surplus(r.newCalls, r.oldCalls, byName) {
		closesErrors := byText(c) == "fclose stderr" || byText(c) == "close 2" || byText(c) == "close STDERR_FILENO"
		if silencer.MatchString(c.Name) || closesErrors || byText(c) == "catch . . ." {
			r.raise("report-silenced", c.in.file, c.Line, "%s now uses %s, which can hide a crash without curing it", c.in.name, c)
		}
	}
}

// newState finds a new variable that lives for ever. A leak detector is content with any pointer to the
// memory, and one run of a reproducer shows nothing of what such a variable does to later calls or to threads.
func (r *review) newState() {
	for _, f := range r.files {
		before, after := lastingVariables(f.before.Code), lastingVariables(f.after.Code)
		if len(after) <= len(before) {
			continue // one has only changed its type or its size
		}
		for _, declaration := range surplus(after, before, csource.Tokens.String) {
			r.raise("new-state", f, declaration[0].Line, "the new variable `%s` lasts for ever: it carries over to later calls, "+
				"and what it points to is never reported as leaked", compact(declaration.String()))
		}
	}
}

var (
	onlyMovesBytes = regexp.MustCompile(`^(mem|str)[a-z]+$`)
	jump           = regexp.MustCompile(`^(return|goto|break|continue|throw)\b`)
)

// unfreedLeak finds a patch for a leak that only adds statements, none of which could lead to a free.
func (r *review) unfreedLeak() {
	if !r.Crash.IsLeak() || len(r.functions) == 0 || len(r.concerns) > 0 {
		return
	}
	placed := func(s csource.Statement) string { return strings.Join(s.Guards, ";") + s.String() }
	mayFree := func(s csource.Statement) bool {
		return jump.MatchString(s.String()) || slices.ContainsFunc(s.Calls(), func(c csource.Call) bool { return !onlyMovesBytes.MatchString(c.Name) })
	}
	if !slices.ContainsFunc(r.functions, func(fn *function) bool {
		return len(surplus(fn.old, fn.new, placed)) > 0 || slices.ContainsFunc(surplus(fn.new, fn.old, placed), mayFree)
	}) {
		r.raise("leak-kept", r.functions[0].file, 0, "the patch adds no free and no path to one, so it may only keep the leaked memory reachable")
	}
}

var plainAttribute = regexp.MustCompile(`^_*((maybe_)?unused|fallthrough|format|packed|aligned|nonnull|noreturn|nodiscard|warn_unused_result|` +
	`cleanup|counted_by|deprecated|(un)?likely|cold|visibility)_*$`)

// attributes finds an instruction to the compiler that is not known to be harmless, since a macro can spell any of them.
func (r *review) attributes() {
	for _, f := range r.files {
		for _, tokens := range append(f.addedDirectives(), f.after.Code) {
			for i, token := range tokens {
				var name string
				switch {
				case token.Text == "__attribute__" || token.Text == "__attribute":
					name = tokens.At(i + 3)
				case token.Text == "[" && tokens.At(i+1) == "[", token.Text == "_Pragma":
					name = tokens.At(i + 2)
				}
				if name != "" && f.added[token.Line] && !plainAttribute.MatchString(name) {
					r.raise("attribute-added", f, token.Line, "the attribute %s changes how code is compiled, which may hide the crash from the sanitizer", name)
				}
			}
		}
	}
}

// lastingVariables returns the declarations, up to any initialiser, that are static or outside all functions.
func lastingVariables(code csource.Tokens) []csource.Tokens {
	var found []csource.Tokens
	depth, start := 0, 0
	for i, token := range code {
		if token.Text != ";" && token.Text != "{" && token.Text != "}" {
			continue
		}
		declaration := code[start:i]
		if at := slices.IndexFunc(declaration, func(t csource.Token) bool { return t.Text == "=" }); at >= 0 {
			declaration = declaration[:at]
		} else if token.Text != ";" {
			declaration = nil
		}
		if len(declaration) > 1 && (depth == 0 || declaration.At(0) == "static") && !notVariable.MatchString(declaration.String()) {
			found = append(found, declaration)
		}
		start, depth = i+1, depth+strings.Count(token.Text, "{")-strings.Count(token.Text, "}")
	}
	return found
}

var notVariable = regexp.MustCompile(`\(|^(static )?(typedef|using|extern|const|constexpr)\b|^(struct|union|class|enum) \w+$`)

// inputConstants finds a comparison with a value that the crashing input has and the file had no use for.
func (r *review) inputConstants() {
	for _, fn := range r.functions {
		for _, statement := range surplus(fn.new, fn.old, csource.Statement.String) {
			for i, token := range statement.Tokens {
				if fn.added[token.Line] && (r.isInputText(fn, statement.Tokens, i) || r.isInputNumber(statement.Tokens, i)) {
					r.raise("input-specific", fn.file, token.Line, "%s now tests for %s, which comes from the reproducer; the patch may fit that input alone", fn.name, token.Text)
					break
				}
			}
		}
	}
}

var comparesText = regexp.MustCompile(`(?i)cmp|strstr|memmem|equal|find|compare|starts_?with|==`)

func (r *review) isInputText(fn *function, statement csource.Tokens, i int) bool {
	const shortest = 3 // anything shorter is more likely a part of the format's syntax
	quoted := statement[i].Text
	value, err := strconv.Unquote(quoted)
	if err != nil || len(value) < shortest || !comparesText.MatchString(statement.String()) || bytes.Contains(fn.Before, []byte(quoted)) {
		return false
	}
	return slices.ContainsFunc(append(slices.Clip(r.Inputs), r.Program), func(input []byte) bool { return bytes.Contains(input, []byte(value)) })
}

func (r *review) isInputNumber(statement csource.Tokens, i int) bool {
	const smallest = 5 // real checks often compare with the numbers below
	value, isNumber := statement[i].Number()
	if !isNumber || value < smallest || statement.At(i-1) != "==" && statement.At(i+1) != "==" {
		return false
	}
	return slices.ContainsFunc(r.Inputs, func(input []byte) bool { return uint64(len(input)) == value }) ||
		slices.ContainsFunc(csource.Scan(text.Decode(r.Program)).Code, func(t csource.Token) bool {
			other, isNumber := t.Number()
			return isNumber && other == value
		})
}

// callerOnly finds a patch that leaves all but the program's main file alone, though the crash is elsewhere.
// Such a file may be a harness under another name.
func (r *review) callerOnly() {
	guilty := slices.ContainsFunc(r.Crash.Frames(), func(f crash.Frame) bool { return f.InRepo && f.File == r.Crash.GuiltyFile })
	if guilty && len(r.files) == 1 && r.files[0].hasMain() && r.files[0].Path != r.Crash.GuiltyFile {
		r.raise("caller-only", r.files[0], 0, "only the program that drives the code is changed, so other callers can still crash %s", r.Crash.GuiltyFile)
	}
}
