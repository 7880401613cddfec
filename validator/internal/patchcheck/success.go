package patchcheck

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/validator/internal/patchcheck/csource"
)

// convention pairs a way of reporting failure with the way of reporting success that goes with it.
type convention struct{ failure, success *regexp.Regexp }

var conventions = []convention{
	{
		failure: regexp.MustCompile(`^return (\( )?- \w+( \))?$`),
		success: regexp.MustCompile(`^(return (\( )?0( \))?|goto (ok|success))$`),
	},
	{
		failure: regexp.MustCompile(`^return (\( )?(false|FALSE)( \))?$`),
		success: regexp.MustCompile(`^(return (\( )?(true|TRUE)( \))?|goto (ok|success))$`),
	},
}

// falseSuccesses finds a function on the crash's stack that can report failure, but now turns some
// calls away with success. Its callers go on as if the work had been done.
func (r *review) falseSuccesses() {
	for _, fn := range r.functions {
		runsIt := func(f crash.Frame) bool { return functionName(f) == fn.name || fn.isLoose() && f.File == fn.Path }
		if !slices.ContainsFunc(r.Crash.Frames(), runsIt) {
			continue
		}
		for _, c := range conventions {
			for _, added := range c.addedSuccesses(fn) {
				guard := added.Guards[len(added.Guards)-1]
				r.raise("success-without-work", fn.file, added.Tokens[0].Line,
					"%s can report failure, but now skips its work and reports success %s", fn.name, compact(guard))
			}
		}
	}
}

// addedSuccesses returns the new statements by which a function reports success under a condition.
// It returns none unless the function reported failure by this convention before.
func (c convention) addedSuccesses(fn *function) []csource.Statement {
	isFailure := func(s csource.Statement) bool { return c.failure.MatchString(s.String()) }
	isSuccess := func(s csource.Statement) bool { return c.success.MatchString(s.String()) }
	before := filter(live(fn.old), isSuccess)
	after := filter(live(fn.new), isSuccess)
	if !slices.ContainsFunc(fn.old, isFailure) || len(after) <= len(before) {
		return nil
	}
	added := surplus(after, before, func(s csource.Statement) string { return fmt.Sprint(s.Guards, s) })
	return filter(added, func(s csource.Statement) bool { return len(s.Guards) > 0 })
}
