package csource

import (
	"slices"
	"strconv"
	"strings"
)

// truth is what is known of a condition without running it. Its negative is the truth of the opposite condition.
type truth int

const (
	never truth = iota - 1
	unknown
	always
)

// evaluate folds literals through !, &&, || and comparisons, and knows that `x || !x` holds.
func evaluate(condition Tokens) truth {
	if parts := split(condition, "||"); len(parts) > 1 {
		return combine(parts, always)
	}
	if parts := split(condition, "&&"); len(parts) > 1 {
		return combine(parts, never)
	}
	if sides := split(condition, "=="); len(sides) == 2 {
		return equal(sides[0], sides[1])
	}
	if sides := split(condition, "!="); len(sides) == 2 {
		return -equal(sides[0], sides[1])
	}
	last := len(condition) - 1
	switch first := condition.At(0); {
	case first == "!":
		return -evaluate(condition[1:])
	case first == "likely" || first == "unlikely":
		return evaluate(condition[1:])
	case first == "(" && last > 0 && condition.Closing(0) == last:
		return evaluate(condition[1:last])
	}
	value, isLiteral := literal(condition)
	switch {
	case !isLiteral:
		return unknown
	case value == 0:
		return never
	}
	return always
}

// combine evaluates the operands of || or &&, of which one with the deciding value is enough.
func combine(parts []Tokens, deciding truth) truth {
	result := -deciding
	for _, part := range parts {
		value := evaluate(part)
		opposed := slices.ContainsFunc(parts, func(other Tokens) bool { return other.String() == "! "+part.String() })
		if value == deciding || opposed {
			return deciding
		}
		if value == unknown {
			result = unknown
		}
	}
	return result
}

// equal says whether two operands have the same value.
func equal(left, right Tokens) truth {
	a, knownA := literal(left)
	b, knownB := literal(right)
	switch {
	case !knownA || !knownB:
		return unknown
	case a == b:
		return always
	}
	return never
}

func literal(operand Tokens) (uint64, bool) {
	if len(operand) != 1 {
		return 0, false
	}
	switch operand[0].Text {
	case "true", "TRUE":
		return 1, true
	case "false", "FALSE", "NULL", "nullptr":
		return 0, true
	}
	return operand[0].Number()
}

// Number returns the value of an integer literal.
func (t Token) Number() (uint64, bool) {
	value, err := strconv.ParseUint(strings.TrimRight(t.Text, "uUlL"), 0, 64)
	return value, err == nil
}

// split cuts tokens at each separator that is outside all brackets.
func split(tokens Tokens, separator string) []Tokens {
	var parts []Tokens
	var depth, start int
	for i, token := range tokens {
		depth += nesting(token.Text)
		if depth == 0 && token.Text == separator {
			parts = append(parts, tokens[start:i])
			start = i + 1
		}
	}
	return append(parts, tokens[start:])
}
