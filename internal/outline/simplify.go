package outline

import (
	"bytes"
	"regexp"
)

var looksLikeCPP = regexp.MustCompile(`^\s*(?:` +
	`(?:inline\s+)?namespace\s+[\w{]|template\s*<|class\s+\w+|(?:public|private|protected)\s*:|using\s+\w+` +
	`)|::[\w~]`)

// isCPP reports whether a header is C++. A C header must be parsed as C, or members named class or new are lost.
// The regular expression is slow, so it sees only the lines that might match.
func isCPP(code []byte) bool {
	for line := range bytes.Lines(code) {
		switch string(firstWord(trimLeft(line))) {
		case "inline", "namespace", "template", "class", "public", "private", "protected", "using":
		default:
			if !bytes.Contains(line, []byte("::")) {
				continue
			}
		}
		if looksLikeCPP.Match(line) {
			return true
		}
	}
	return false
}

// blankBareCalls blanks the macro calls that stand alone, with no semicolon, above an empty
// line or a directive. Ctags would take one for the head of the next function.
func (s *source) blankBareCalls(plain []byte) {
	aboveBoundary := false // whether the line below is empty, a directive or another such call
	for line := s.lines(); line > 0; line-- {
		code := trimRight(s.line(plain, line))
		if aboveBoundary && isBareCall(code) && startsWithWord(plain[s.lineStarts[line]:]) {
			blank(code)
			continue
		}
		aboveBoundary = s.directive[line] || isBlank(s.line(s.text, line))
	}
}

// isBareCall reports whether code is a name and its arguments, and nothing else.
func isBareCall(code []byte) bool {
	open := len(firstWord(code))
	return 0 < open && open < len(code) && code[open] == '(' && closing(code, open) == len(code)-1
}

func startsWithWord(code []byte) bool {
	code = trimLeft(code)
	return len(code) > 0 && isWordByte(code[0])
}

// blankBodies empties the function bodies and initializers of C code. They are most of
// the text, hold no definition of interest, and their macros are what derails ctags.
func blankBodies(code []byte) {
	for from := 0; ; {
		open := bytes.IndexByte(code[from:], '{')
		if open < 0 {
			return
		}
		open += from
		head := trimRight(code[from:open])
		from = open + 1
		if bytes.HasSuffix(head, []byte("=")) || bytes.HasSuffix(head, []byte(")")) && !isTypeHead(head) {
			end := closing(code, open)
			if end < 0 {
				return
			}
			blank(code[from:end])
			from = end
		}
	}
}

// blankLongLists empties the parentheses that hold more than longestList bytes. Ctags copies a
// function's parameters into its tag, and go-ctags silently drops a tag of over 4,096 bytes.
func blankLongLists(code []byte) {
	const longestList = 2000
	for from := 0; ; {
		open := bytes.IndexByte(code[from:], '(')
		if open < 0 {
			return
		}
		open += from
		end := closing(code, open)
		if end < 0 {
			return
		}
		if end-open > longestList && !bytes.Contains(code[open:end], []byte("{")) {
			blank(code[open+1 : end])
		}
		from = end
	}
}

// isTypeHead recognises "struct ALIGNED(16)".
func isTypeHead(head []byte) bool {
	before, _ := cutLastWord(head[:max(0, bytes.LastIndexByte(head, '('))])
	_, keyword := cutLastWord(before)
	return string(keyword) == "struct" || string(keyword) == "union" || string(keyword) == "enum"
}

// squeeze drops, in place, the spaces around each line, which blanking left and ctags would read slowly.
func squeeze(code []byte) []byte {
	kept := code[:0]
	for line := range bytes.Lines(code) {
		line = line[:len(line)-1]
		// Most lines are all spaces by now, and one comparison skips them faster than trimming does.
		if !bytes.HasPrefix(spaces, line) {
			kept = append(kept, trimLeft(trimRight(line))...)
		}
		kept = append(kept, '\n')
	}
	return kept
}
