package outline

import (
	"bytes"
	"slices"
)

// source is a file prepared for parsing. text and code have the same length and line breaks.
type source struct {
	text       []byte
	code       []byte // without comments, the insides of literals, directives and clashing arms
	lineStarts []int  // and, last, the end of the text
	directive  []bool // by line number
	macros     []Symbol
	ifLines    map[int]int // from each #if's line to its #endif's
}

func prepare(text []byte) *source {
	s := &source{text: text, code: slices.Clone(text), ifLines: map[int]int{}}
	s.lineStarts = make([]int, 1, bytes.Count(text, []byte{'\n'})+1)
	for line := range bytes.Lines(text) {
		s.lineStarts = append(s.lineStarts, s.lineStarts[len(s.lineStarts)-1]+len(line))
	}
	if mark := "\ufeff"; bytes.HasPrefix(text, []byte(mark)) {
		blank(s.code[:len(mark)])
	}
	s.directive = make([]bool, len(s.lineStarts))
	hiddenNewlines := blankLiterals(s.code)
	s.readDirectives(hiddenNewlines)
	return s
}

func (s *source) lines() int { return len(s.lineStarts) - 1 }

// line returns one line, with its newline, of the text, the code or a copy of either.
func (s *source) line(content []byte, number int) []byte {
	return content[s.lineStarts[number-1]:s.lineStarts[number]]
}

func (s *source) lineAt(offset int) int {
	number, _ := slices.BinarySearch(s.lineStarts, offset+1)
	return min(number, s.lines())
}

var spaces = bytes.Repeat([]byte{' '}, 256)

func fillWithSpaces(text []byte) {
	for len(text) > 0 {
		text = text[copy(text, spaces):]
	}
}

// blank turns all but newlines into spaces.
func blank(text []byte) {
	for line := range bytes.SplitSeq(text, []byte{'\n'}) {
		fillWithSpaces(line)
	}
}

// blankLiterals blanks comments and the insides of strings and characters. It returns the offsets
// of the newlines inside block comments, which do not end a directive.
func blankLiterals(code []byte) (hidden []int) {
	for i := 0; i < len(code)-1; i++ {
		switch c := code[i]; {
		case c == '/' && code[i+1] == '*':
			end := offsetAfter(code, i+2, []byte("*/"))
			for ; i < end; i++ {
				if code[i] == '\n' {
					hidden = append(hidden, i)
				} else {
					code[i] = ' '
				}
			}
			i--
		case c == '/' && code[i+1] == '/':
			end := offsetAfter(code, i, []byte("\n"))
			for end < len(code) && code[end-2] == '\\' {
				end = offsetAfter(code, end, []byte("\n"))
			}
			blank(code[i:end])
			i = end - 1
		case c == '"' || c == '\'':
			if end := closingQuote(code, i); end > i {
				blank(code[i+1 : end])
				i = end
			}
		}
	}
	return hidden
}

// offsetAfter returns the offset just past the next mark, or the end of the text.
func offsetAfter(text []byte, from int, mark []byte) int {
	if at := bytes.Index(text[from:], mark); at >= 0 {
		return from + at + len(mark)
	}
	return len(text)
}

// closingQuote returns the offset of the quote that ends the literal at open.
// It returns open itself for a quote that starts no literal, as in 1'000 or in prose.
func closingQuote(code []byte, open int) int {
	start := open
	for start > 0 && isWordByte(code[start-1]) {
		start--
	}
	switch string(code[start:open]) {
	case "R", "LR", "uR", "UR", "u8R":
		const maxDelimiter = 16
		head := code[open+1 : min(len(code), open+2+maxDelimiter)]
		if delimiter, _, ok := bytes.Cut(head, []byte("(")); ok && code[open] == '"' {
			return offsetAfter(code, open, slices.Concat([]byte(")"), delimiter, []byte(`"`))) - 1
		}
	case "", "L", "u", "U", "u8":
	default:
		if code[open] == '\'' && '0' <= code[start] && code[start] <= '9' {
			return open
		}
	}
	for i := open + 1; i < len(code) && code[i] != '\n'; i++ {
		switch code[i] {
		case '\\':
			i++
		case code[open]:
			return i
		}
	}
	return open
}
