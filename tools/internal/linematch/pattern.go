// Package linematch finds the lines that match a regular expression, fast enough to scan gigabytes.
//
// The dialect is RE2's, as regexp/syntax parses it, applied to one line at a time. The standard
// matcher has no DFA, and is an order of magnitude too slow for a pattern without a literal prefix.
package linematch

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// maxPattern bounds the work of compiling a pattern and of building each DFA state.
const maxPattern = 2000

// Pattern is a compiled expression. It is safe for concurrent use.
type Pattern struct {
	Needs  Needs          // what the text of any match must hold
	Regexp *regexp.Regexp // the same expression, for use on a few lines

	program *syntax.Prog
	literal []byte // held by every match; may be empty
}

// Compile parses expr. Its errors tell the writer of the pattern how to mend it.
func Compile(expr string) (*Pattern, error) {
	if expr == "" || len(expr) > maxPattern {
		return nil, fmt.Errorf("the pattern has %d bytes; give one of 1 to %d", len(expr), maxPattern)
	}
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return nil, explain(expr, err)
	}
	if needsNewline(tree) {
		return nil, errors.New("the pattern holds a line break, but each line is matched alone; " +
			"search for one of the lines")
	}
	tree = tree.Simplify()
	program, err := syntax.Compile(tree)
	if err != nil {
		return nil, err
	}
	standard, err := regexp.Compile(expr)
	if err != nil {
		return nil, err
	}
	literal := []byte(longestLiteral(tree))
	return &Pattern{Needs: needsOf(tree), Regexp: standard, program: program, literal: literal}, nil
}

var (
	lookaround    = regexp.MustCompile(`\(\?<?[=!]`)
	backreference = regexp.MustCompile(`^\\[1-9]`)
)

func explain(expr string, err error) error {
	cure := fmt.Sprintf("to find this text as it is, write %s", regexp.QuoteMeta(expr))
	var bad *syntax.Error
	switch {
	case lookaround.MatchString(expr):
		cure = `lookahead and lookbehind are not supported, so use \b or a class such as [^_]`
	case errors.As(err, &bad) && backreference.MatchString(bad.Expr):
		cure = "backreferences are not supported, so repeat the group's pattern"
	}
	return fmt.Errorf("bad pattern: %s; %s", strings.TrimPrefix(err.Error(), "error parsing regexp: "), cure)
}

func needsNewline(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral:
		return slices.Contains(re.Rune, '\n')
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, needsNewline)
	}
	return false
}

// longestLiteral returns the longest text that every match holds, case and all.
func longestLiteral(re *syntax.Regexp) string {
	var longest string
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase == 0 {
			longest = string(re.Rune)
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, sub := range re.Sub {
			if literal := longestLiteral(sub); len(literal) > len(longest) {
				longest = literal
			}
		}
	}
	return longest
}
