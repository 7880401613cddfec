package narrow

import (
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"strings"
)

func allOf(expressions ...string) string { return join(expressions, " && ") }
func anyOf(expressions ...string) string { return join(expressions, " || ") }

func join(expressions []string, operator string) string {
	if len(expressions) == 0 {
		return "y"
	}
	return "(" + strings.Join(expressions, ")"+operator+"(") + ")"
}

var (
	// macro matches a probe of the toolchain, with brackets inside it up to two deep. It is taken to succeed.
	macro = regexp.MustCompile(`\$\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)`)
	// comparison matches all that compares. Only one of an option with y, m or n says whether that is on.
	comparison = regexp.MustCompile(`(\w+)\s*(!=|[<>]=?|=)\s*(\w+|"[^"]*")`)
	word       = regexp.MustCompile(`\w+`)
)

// parse reads an expression of Kconfig's as one of Go's, in which each name has a leading underscore.
// What it cannot read asks for nothing.
func parse(expression string) ast.Expr {
	expression = macro.ReplaceAllString(expression, "y")
	expression = comparison.ReplaceAllStringFunc(expression, func(match string) string {
		parts := comparison.FindStringSubmatch(match)
		switch parts[2] + strings.Trim(parts[3], `"`) {
		case "=y", "!=n":
			return parts[1]
		case "=n", "!=y":
			return "!" + parts[1]
		case "=m":
			return "n"
		}
		return "y"
	})
	parsed, err := parser.ParseExpr(word.ReplaceAllString(expression, "_$0"))
	if err != nil {
		return ast.NewIdent("_y")
	}
	return parsed
}

// holds evaluates an expression, given which options are on.
func holds(expression ast.Expr, isOn func(name string) bool) bool {
	switch e := ast.Unparen(expression).(type) {
	case *ast.Ident:
		return e.Name == "_y" || isOn(e.Name[1:])
	case *ast.UnaryExpr:
		return !holds(e.X, isOn)
	case *ast.BinaryExpr:
		if e.Op == token.LAND {
			return holds(e.X, isOn) && holds(e.Y, isOn)
		}
		return holds(e.X, isOn) || holds(e.Y, isOn)
	}
	return true
}

// wanted returns options that make an expression hold. Of two alternatives it takes the one that holds
// under the earliest of the tests.
func wanted(expression ast.Expr, tests ...func(name string) bool) []string {
	switch e := ast.Unparen(expression).(type) {
	case *ast.Ident:
		return []string{e.Name[1:]}
	case *ast.BinaryExpr:
		if e.Op == token.LAND {
			return append(wanted(e.X, tests...), wanted(e.Y, tests...)...)
		}
		for _, isOn := range tests {
			for _, alternative := range []ast.Expr{e.X, e.Y} {
				if holds(alternative, isOn) {
					return wanted(alternative, tests...)
				}
			}
		}
	}
	return nil
}
