//go:build ruleguard

// Package lintrules holds the project's own rules of style, which golangci-lint runs through gocritic.
package lintrules

import "github.com/quasilyte/go-ruleguard/dsl"

func errorsOneByOne(m dsl.Matcher) {
	m.Match(`cmp.Or($first, $*_)`).
		Where(m["first"].Type.Is("error")).
		Report("check each error after its call: cmp.Or makes every call before it looks at the first")
}

func noEffectInAHeader(m dsl.Matcher) {
	m.Match(
		`if $effect; $_ { $*_ }`,
		`if $effect; $_ { $*_ } else { $*_ }`,
		`if $effect; $_ { $*_ } else if $*_ { $*_ }`,
		`switch $effect; $*_ { $*_ }`,
	).
		Where(!m["effect"].Text.Matches(`^[\w, ]+ := `) && !m["effect"].Text.Matches(`^([^=]+, )?err = `)).
		At(m["effect"]).
		Report("give this statement a line of its own")
}

func oneAssignment(m dsl.Matcher) {
	m.Match(`$a, $b = $x, $y`).
		Where(m["a"].Text != m["y"].Text || m["b"].Text != m["x"].Text).
		Report("assign one value in each statement")
	m.Match(`$_, $_, $_, $*_ = $_, $_, $_, $*_`, `$_, $_, $*_ := $_, $_, $*_`).
		Where(!m["$$"].Node.Parent().Is("ForStmt")).
		Report("assign one value in each statement")
}
