package outline

import (
	"bytes"
	"iter"
	"regexp"
)

var (
	// onlyNames matches brackets that hold a list of single names. Those of a pointer to a function
	// hold a star, or a macro for one before the name.
	onlyNames     = regexp.MustCompile(`^\([\s(]*[\w:]+(\s*[,()][\s,()]*[\w:]+)*[\s)]+$`)
	qualifiedName = regexp.MustCompile(`[A-Za-z_][\w:]*\s*\(?`)
)

// unwrapNames leaves only the name of a function that is declared as "int (name)(int c)" or "void WRAP(name)(int c)".
// Ctags would miss the first, or take it for a variable, and call the second WRAP.
func unwrapNames(code []byte) {
	for wrapper := range wrappers(code) {
		start, end := wrappedName(wrapper)
		blank(wrapper[:start])
		blank(wrapper[end:])
	}
}

// MayWrapName reports, far faster than Parse, whether text may declare a function with brackets around its name.
func MayWrapName(text []byte) bool {
	for range wrappers(text) {
		return true
	}
	return false
}

// wrappers yields each pair of brackets that holds a name and stands just before another pair.
func wrappers(code []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for end := 0; ; {
			at := bytes.IndexByte(code[end:], ')')
			if at < 0 {
				return
			}
			end += at + 1
			if !bytes.HasPrefix(trimLeft(code[end:]), []byte("(")) {
				continue
			}
			open := opening(code, end-1)
			if open < 0 || !onlyNames.Match(code[open:end]) || endsWithControlWord(code[:open]) {
				continue
			}
			if !yield(code[open:end]) {
				return
			}
		}
	}
}

// opening returns the offset of the parenthesis that the one at end closes, or -1 if it is too far to wrap a name.
func opening(code []byte, end int) int {
	const reach = 300
	depth := 0
	for i := end; i >= max(0, end-reach); i-- {
		switch code[i] {
		case ')':
			depth++
		case '(':
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}

func endsWithControlWord(code []byte) bool {
	switch _, word := cutLastWord(code); string(word) {
	case "if", "while", "switch":
		return true
	}
	return false
}

// wrappedName returns where the function's name is among the arguments of macros. A type or a prefix comes
// before it, so it is the last one. Capitals, which may be a constant, count only if there is nothing else.
func wrappedName(wrapper []byte) (start, end int) {
	onlyCapitals := true
	for _, span := range qualifiedName.FindAllIndex(wrapper, -1) {
		name := trimRight(wrapper[span[0]:span[1]])
		isInnerMacro := bytes.HasSuffix(name, []byte("("))
		if isInnerMacro || capitals.Match(name) && !onlyCapitals {
			continue
		}
		onlyCapitals = capitals.Match(name)
		start = span[0]
		end = span[1]
	}
	return start, end
}
