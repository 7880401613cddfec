package outline

import "bytes"

// nameOffset returns where a name stands on a line of code, or else where the line starts.
func (s *source) nameOffset(name string, line int) int {
	code := s.line(s.code, line)
	wanted := firstWord(bytes.TrimLeft([]byte(name), "~"))
	for from := 0; len(wanted) > 0; {
		at := bytes.Index(code[from:], wanted)
		if at < 0 {
			break
		}
		at += from
		from = at + len(wanted)
		if (at == 0 || !isWordByte(code[at-1])) && len(firstWord(code[at:])) == len(wanted) {
			return s.lineStarts[line-1] + at
		}
	}
	return s.lineStarts[line-1]
}

// closing returns the offset of the bracket that closes the one at open, or -1.
func closing(code []byte, open int) int {
	opener := code[open]
	closer := byte(')')
	if opener == '{' {
		closer = '}'
	}
	depth := 0
	for i := open; i < len(code); i++ {
		switch code[i] {
		case opener:
			depth++
		case closer:
			depth--
			if depth == 0 {
				return i
			}
		}
	}
	return -1
}

// statementEnd returns the offset of the semicolon that ends the declaration around from, or -1.
func (s *source) statementEnd(from int) int {
	for i := from; 0 <= i && i < len(s.code); i++ {
		switch s.code[i] {
		case ';':
			return i
		case '}':
			return -1
		case '{':
			i = closing(s.code, i)
			if i < 0 {
				return -1
			}
		}
	}
	return -1
}

// bodyEnd returns the offset of the brace that ends the function named at from, or -1.
func (s *source) bodyEnd(from int) int {
	for i := from; i < len(s.code); i++ {
		switch c := s.code[i]; c {
		case '}':
			return -1
		case '=':
			if next := string(firstWord(trimLeft(s.code[i+1:]))); next == "default" || next == "delete" {
				return s.statementEnd(i)
			}
		case '(', '{':
			i = closing(s.code, i)
			if i < 0 {
				return -1
			}
			if c == '{' && !continuesFunction(trimLeft(s.code[i+1:])) {
				return i
			}
		}
	}
	return -1
}

// continuesFunction recognises what follows a constructor's braced initializer, or a function's try block.
func continuesFunction(rest []byte) bool {
	return len(rest) > 0 && (rest[0] == ',' || rest[0] == '{' || string(firstWord(rest)) == "catch")
}

// firstLine returns the line on which the declaration that holds offset starts. It takes in a return
// type, attributes and a template head above the name, but not the comment above those.
func (s *source) firstLine(offset int) int {
	first := s.lineAt(offset)
	if bytes.ContainsAny(s.code[s.lineStarts[first-1]:offset], ";}") {
		return first
	}
	for line := first - 1; line > 0 && !s.directive[line]; line-- {
		code := bytes.TrimSpace(s.line(s.code, line))
		if len(code) == 0 {
			if len(bytes.TrimSpace(s.line(s.text, line))) == 0 {
				break
			}
			continue
		}
		label := bytes.HasSuffix(code, []byte(":")) && !bytes.HasSuffix(code, []byte("::"))
		// A macro call without a semicolon, then a comment, belongs to what came before.
		callAboveComment := line < first-1 && code[len(code)-1] == ')'
		if label || callAboveComment || bytes.ContainsAny(code, ";{}") {
			break
		}
		first = line
	}
	return first
}

// withConditionals widens a definition that cuts through a conditional, as when each arm holds one
// spelling of a function's head or body, to that conditional's #if or #endif. It takes in no other code.
func (s *source) withConditionals(start, end int) (int, int) {
	// Arms that differ only in a head are short.
	const reach = 20
	for line := start - 1; line > max(0, start-reach) && isBlank(s.line(s.code, line)); line-- {
		if endif := s.ifLines[line]; start < endif && endif < end {
			start = line
		}
	}
	for line := end - 1; line > start; line-- {
		if !s.directive[line] {
			continue
		}
		// What follows may only be another arm's body, which starts with a brace.
		if endif := s.ifLines[line]; endif > end && onlyBlocks(s.code[s.lineStarts[end]:s.lineStarts[endif]]) {
			end = endif
		}
	}
	return start, end
}

// onlyBlocks reports whether code holds nothing outside of braces.
func onlyBlocks(code []byte) bool {
	code = trimLeft(code)
	for len(code) > 0 && code[0] == '{' {
		end := closing(code, 0)
		if end < 0 {
			return false
		}
		code = trimLeft(code[end+1:])
	}
	return len(code) == 0
}

// withTrailingComment moves an end down to where a comment that starts on that line stops,
// so that replacing the definition's lines cannot leave half a comment.
func (s *source) withTrailingComment(endOffset int) int {
	line := s.lineAt(endOffset)
	rest := s.text[endOffset:s.lineStarts[line]]
	at := bytes.LastIndex(rest, []byte("/*"))
	if at < 0 || bytes.Contains(rest[:at], []byte("//")) || !isBlank(s.code[endOffset+1:s.lineStarts[line]]) {
		return line
	}
	return s.lineAt(offsetAfter(s.text, endOffset+at+2, []byte("*/")) - 1)
}
