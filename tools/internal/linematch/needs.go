package linematch

import (
	"regexp/syntax"
	"slices"
	"unicode"
)

// Needs is a condition that every matching line meets, ignoring ASCII case: it holds Text,
// meets all of All and, unless Any is empty, one of Any. The zero value rules nothing out.
type Needs struct {
	Text     string
	All, Any []Needs
}

// maxSpellings bounds how many alternative strings are carried along before they are settled.
const maxSpellings = 32

// prefix is what is known after the first part of a pattern: conditions already
// settled, and the strings, one of which ends exactly here.
type prefix struct {
	settled   []Needs
	spellings []string
}

func needsOf(re *syntax.Regexp) Needs {
	return Needs{All: prefix{spellings: []string{""}}.then(re).settle().settled}
}

// settle turns the spellings into a condition, and starts afresh. An empty spelling rules nothing out.
func (p prefix) settle() prefix {
	if !slices.Contains(p.spellings, "") {
		var choice Needs
		for _, s := range p.spellings {
			choice.Any = append(choice.Any, Needs{Text: s})
		}
		p.settled = append(slices.Clip(p.settled), choice)
	}
	return prefix{p.settled, []string{""}}
}

// then returns what is known once re has matched too.
func (p prefix) then(re *syntax.Regexp) prefix {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return p
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			if re.Flags&syntax.FoldCase != 0 && r > unicode.MaxASCII {
				p = p.settle()
			} else {
				p = p.oneOf([]rune{r, r})
			}
		}
		return p
	case syntax.OpCharClass:
		return p.oneOf(re.Rune)
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			p = p.then(sub)
		}
		return p
	case syntax.OpPlus:
		return p.then(re.Sub[0]).settle()
	case syntax.OpQuest:
		return p.either([]*syntax.Regexp{re.Sub[0], {Op: syntax.OpEmptyMatch}})
	case syntax.OpAlternate:
		return p.either(re.Sub)
	}
	return p.settle()
}

// oneOf appends one character from the ranges, which come as pairs of first and last.
func (p prefix) oneOf(ranges []rune) prefix {
	var longer []string
	for i := 0; i < len(ranges); i += 2 {
		for r := ranges[i]; r <= ranges[i+1]; r++ {
			if len(longer)+len(p.spellings) > maxSpellings {
				return p.settle()
			}
			for _, s := range p.spellings {
				longer = append(longer, s+string(r))
			}
		}
	}
	return prefix{p.settled, longer}
}

// either appends one of several alternatives.
func (p prefix) either(arms []*syntax.Regexp) prefix {
	var spellings []string
	var choice Needs
	exact := true
	for _, arm := range arms {
		after := prefix{spellings: p.spellings}.then(arm)
		exact = exact && len(after.settled) == 0
		spellings = append(spellings, after.spellings...)
		choice.Any = append(choice.Any, Needs{All: after.settle().settled})
	}
	if exact && len(spellings) <= maxSpellings {
		return prefix{p.settled, spellings}
	}
	return prefix{append(slices.Clip(p.settled), choice), []string{""}}
}
