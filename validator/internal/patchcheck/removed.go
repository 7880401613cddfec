package patchcheck

import (
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/outline"
	"github.com/code-researcher/code-researcher/validator/internal/patchcheck/csource"
)

// The rules here are about what a patch takes away.

var (
	assertion = regexp.MustCompile(`(?i:assert)|(^|_)(BUG|WARN)(_ON|_ONCE|_RATELIMIT|$)|^D?CHECK(_[A-Z]+)?$|^(abort|panic|might_sleep|__builtin_trap)$`)
	release   = regexp.MustCompile(`(?i)free($|[^z])|release|destroy|delete|dispose|unref|decref|munmap|brelse|^[dfi]put$|(kref|kobject|sock|dev|module)_put$`)
	nothing   = []string{"NULL", "nullptr", "0"}
)

func isAssertion(c call) bool { return assertion.MatchString(c.Name) }

// assertions finds the one that fired removed, changed or put under a condition, and any other removed outright.
func (r *review) assertions() {
	before, after := only(r.oldCalls, isAssertion), only(r.newCalls, isAssertion)
	placed := func(c call) string { return c.in.name + byText(c) + strings.Join(c.guards, ";") }
	gone := surplus(before, after, byText)
	for _, c := range surplus(before, after, placed) {
		isGone := slices.ContainsFunc(gone, func(other call) bool { return byText(other) == byText(c) })
		switch {
		case r.fired(c) && isGone:
			r.raise("assertion-removed", c.in.file, c.Line, "%s, which fired, was removed from %s or changed", c, c.in.name)
		case r.fired(c):
			r.raise("assertion-removed", c.in.file, c.Line, "%s, which fired, is now reached under other conditions in %s", c, c.in.name)
		case isGone && len(after) < len(before):
			r.raise("assertion-removed", c.in.file, c.Line, "%s was removed from %s", c, c.in.name)
		}
	}
}

// appeasements finds a value overwritten just so that the assertion which fired holds. Whatever made it wrong is still there.
func (r *review) appeasements() {
	for _, c := range only(r.oldCalls, func(c call) bool { return isAssertion(c) && r.fired(c) }) {
		for _, s := range surplus(c.in.new, c.in.old, csource.Statement.String) {
			target, _, assigns := strings.Cut(s.String(), " = ")
			if assigns && len(s.Guards) > 0 && strings.Contains(" "+c.Arguments+" ", " "+target+" ") {
				r.raise("assertion-appeased", c.in.file, s.Tokens[0].Line, "%s now overwrites %s, which the assertion that fired tests; "+
					"the code that gave it the wrong value is unchanged", c.in.name, compact(target))
			}
		}
	}
}

// fired goes by the report's expression, or by its innermost frame in the file. A call may span a few lines.
func (r *review) fired(c call) bool {
	const span = 3
	if r.Crash.Class != crash.Abort && r.Crash.Class != crash.Warning && !r.Crash.Kernel {
		return false
	}
	if r.Crash.Detail != "" && squeeze(r.Crash.Detail) == squeeze(c.Arguments) {
		return true
	}
	frames := r.Crash.Frames()
	at := slices.IndexFunc(frames, func(f crash.Frame) bool { return f.File == c.in.Path || f.Line == 0 && nameOf(f) == c.in.name })
	return at >= 0 && (frames[at].Line == 0 || c.Line <= frames[at].Line && frames[at].Line <= c.Line+span)
}

func nameOf(frame crash.Frame) string {
	_, name := outline.ParseName(frame.Function)
	return name
}

// frees lets a patch move a free or swap it for another kind.
func (r *review) frees() {
	frees := func(c call) bool { return release.MatchString(c.Name) && !slices.Contains(nothing, c.Arguments) }
	before, after := only(r.oldCalls, frees), only(r.newCalls, frees)
	if len(after) >= len(before) {
		return
	}
	for _, c := range surplus(before, after, byText) {
		r.raise("free-removed", c.in.file, c.Line, "%s no longer calls %s, which may trade the crash for a leak", c.in.name, c)
	}
}

// earlyReturns finds code that can no longer run, and functions with nothing left in them.
func (r *review) earlyReturns() {
	isDead := func(s csource.Statement) bool { return s.Dead }
	for _, fn := range r.functions {
		cutOff := surplus(only(fn.new, isDead), only(fn.old, isDead), csource.Statement.String)
		left := live(fn.new)
		switch {
		case len(cutOff) > 0:
			r.raise("early-return", fn.file, cutOff[0].Tokens[0].Line, "%s now always returns, exits or jumps past this line, so it can never run", fn.name)
		case len(left) > 0 && !slices.ContainsFunc(left, doesWork) && slices.ContainsFunc(live(fn.old), doesWork):
			r.raise("early-return", fn.file, left[0].Tokens[0].Line, "%s now always returns at once, with none of its work done", fn.name)
		case len(left) == 0 && len(fn.old) > 0 && definition(fn.after.Code, fn.name) != nil:
			r.raise("early-return", fn.file, fn.old[0].Tokens[0].Line, "%s is now empty", fn.name)
		}
	}
}

// idle matches a cast to void, and the return of a constant or of one name.
var idle = regexp.MustCompile(`^(\( void \) \w+|return( \()?( -)?( \S+)?( \))?)$`)

func doesWork(s csource.Statement) bool { return !idle.MatchString(s.String()) }

// droppedCalls finds a call that led to the crash taken out, with no other put in its place.
// It says nothing when a rule before it has explained why calls are gone.
func (r *review) droppedCalls() {
	if len(r.concerns) > 0 || len(surplus(r.newCalls, r.oldCalls, byName)) > 0 {
		return
	}
	fewer := surplus(r.oldCalls, r.newCalls, byName)
	for _, c := range surplus(r.oldCalls, r.newCalls, byText) {
		if r.onStack(c) && slices.ContainsFunc(fewer, func(other call) bool { return other.Name == c.Name }) {
			r.raise("call-removed", c.in.file, c.Line, "%s no longer calls %s, which led to the crash; that may remove a feature", c.in.name, c)
		}
	}
}

func (r *review) onStack(c call) bool {
	return slices.ContainsFunc(r.Crash.Stacks, func(stack crash.Stack) bool {
		return slices.ContainsFunc(stack.Frames, func(f crash.Frame) bool {
			return nameOf(f) == c.Name || f.File == c.in.Path && f.Line == c.Line
		})
	})
}

var libraryCall = regexp.MustCompile(`^(main|[mc]alloc|realloc|mem(cpy|move|set)|str(n?cpy|n?cat|len|dup))$`)

// directives finds the preprocessor used to take away what the other rules would miss.
func (r *review) directives() {
	for _, f := range r.files {
		for _, directive := range surplus(f.after.Directives, f.before.Directives, csource.Tokens.String) {
			name, line := macroOf(directive), directive[0].Line
			inUse := uses(f.before, name) > 0
			switch {
			case inUse && assertion.MatchString(name):
				r.raise("assertion-removed", f, line, "the assertion macro %s is defined anew", name)
			case inUse && release.MatchString(name), name == "free":
				r.raise("free-removed", f, line, "%s is defined anew, as a macro", name)
			case libraryCall.MatchString(name):
				r.raise("redefinition", f, line, "%s is defined anew, as a macro", name)
			}
		}
	}
	for _, fn := range r.functions {
		if moved := fn.newlyConditional(); moved != nil {
			r.raise("code-disabled", fn.file, moved[0].Line, "a part of %s is now compiled only under a new condition", fn.name)
		}
	}
	for _, f := range r.files {
		if line := f.disabledAt(); line > 0 {
			r.raise("code-disabled", f, line, "code is turned off by a constant #if")
		}
	}
}

// newlyConditional returns a statement of the old function that is now under more of the preprocessor's conditions.
func (fn *function) newlyConditional() csource.Tokens {
	placed := func(s csource.Statement) string { return s.Tokens[0].Arm + s.String() }
	left := surplus(fn.old, fn.new, placed)
	for _, s := range surplus(fn.new, fn.old, placed) {
		if slices.ContainsFunc(left, func(old csource.Statement) bool {
			return old.String() == s.String() && len(old.Tokens[0].Arm) < len(s.Tokens[0].Arm)
		}) {
			return s.Tokens
		}
	}
	return nil
}

func (f *file) disabledAt() int {
	for _, directive := range surplus(f.after.Directives, f.before.Directives, csource.Tokens.String) {
		if directive.String() == "if 0" {
			return directive[0].Line
		}
	}
	return 0
}
