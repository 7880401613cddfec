package patchcheck

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/validator/internal/patchcheck/csource"
)

// conventions pairs a way of reporting failure with the way of reporting success that goes with it.
var conventions = []struct{ failure, success *regexp.Regexp }{
	{regexp.MustCompile(`^return (\( )?- \w+( \))?$`), regexp.MustCompile(`^(return (\( )?0( \))?|goto (ok|success))$`)},
	{regexp.MustCompile(`^return (\( )?(false|FALSE)( \))?$`), regexp.MustCompile(`^(return (\( )?(true|TRUE)( \))?|goto (ok|success))$`)},
}

// falseSuccesses finds a function on the crash's stack that can report failure, but now turns some
// calls away with success. Its callers go on as if the work had been done.
func (r *review) falseSuccesses() {
	for _, fn := range r.functions {
		crashed := slices.ContainsFunc(r.Crash.Frames(), func(f crash.Frame) bool { return nameOf(f) == fn.name })
		for _, convention := range conventions {
			if !crashed || !slices.ContainsFunc(fn.old, says(convention.failure)) {
				continue
			}
			successes := func(all []csource.Statement) []csource.Statement { return only(live(all), says(convention.success)) }
			if len(successes(fn.new)) <= len(successes(fn.old)) {
				continue
			}
			for _, added := range surplus(successes(fn.new), successes(fn.old), guarded) {
				if len(added.Guards) > 0 {
					r.raise("success-without-work", fn.file, added.Tokens[0].Line,
						"%s can report failure, but now skips its work and reports success %s", fn.name, compact(added.Guards[len(added.Guards)-1]))
				}
			}
		}
	}
}

func says(pattern *regexp.Regexp) func(csource.Statement) bool {
	return func(s csource.Statement) bool { return pattern.MatchString(s.String()) }
}

func guarded(s csource.Statement) string { return fmt.Sprint(s.Guards, s) }
