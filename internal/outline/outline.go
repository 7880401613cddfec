// Package outline finds the definitions in C and C++ source, and their exact extents.
//
// Universal Ctags, through go-ctags, names functions, types and variables. It is given source
// without comments, directives or attributes. This package adds what go-ctags cannot tell:
// first and last lines, macros, and the names that the kernel's macros define.
package outline

import (
	"iter"
	"path"
	"strconv"
	"strings"
)

// Kinds that callers treat specially. Others are ctags' own, or the name of a defining macro.
const (
	Function   = "function"
	Macro      = "macro"
	Variable   = "variable"
	Member     = "member"
	Enumerator = "enumerator"
)

// Symbol is one definition. Lines count from 1, and End is included.
type Symbol struct {
	Name, Kind string
	Scope      string // the enclosing namespaces and classes, joined by "::"
	Line       int    // where the name is
	Start, End int
}

// IsPart reports whether the symbol is only a piece of another definition.
func (s Symbol) IsPart() bool { return s.Kind == Member || s.Kind == Enumerator }

// Language says how a file is parsed. With the file's content, it decides the outline.
type Language byte

// The languages. A Header is read as C unless it looks like C++.
const (
	None   Language = 0
	C      Language = 'c'
	CPP    Language = 'p'
	Header Language = 'h'
)

// LanguageOf judges a file by its name.
func LanguageOf(file string) Language {
	switch path.Ext(strings.TrimSuffix(file, ".in")) {
	case ".c":
		return C
	case ".cc", ".cpp", ".cxx", ".c++", ".C", ".hh", ".hpp", ".hxx", ".h++", ".H", ".ipp", ".tcc", ".tpp", ".cu", ".cuh":
		return CPP
	case ".h", ".inc", ".inl", ".def":
		return Header
	}
	return None
}

// Tag returns a name in braces, or in brackets for a member. It starts the symbol's encoded line.
func Tag(name string, member bool) string {
	if member {
		return "[" + name + "]"
	}
	return "{" + name + "}"
}

// Encode yields each symbol's tag and line: tag, kind, line, lines above, lines below and scope.
// The line is valid until the next is asked for.
func Encode(symbols []Symbol) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		var line []byte
		for _, s := range symbols {
			tag := Tag(s.Name, s.Kind == Member)
			line = append(append(append(line[:0], tag...), '\t'), s.Kind...)
			for _, n := range [...]int{s.Line, s.Line - s.Start, s.End - s.Line} {
				line = strconv.AppendInt(append(line, '\t'), int64(n), 10)
			}
			line = append(append(append(line, '\t'), s.Scope...), '\n')
			if !yield(tag, line) {
				return
			}
		}
	}
}

// NamePattern returns a regular expression for the encoded lines whose name matches the
// expression name: those of members, or those of all else.
func NamePattern(name string, members bool) string {
	if members {
		return `^\[(?:` + name + `)\]\t`
	}
	return `^\{(?:` + name + `)\}\t`
}

// DecodeLine reads one line written by Encode.
func DecodeLine(line string) Symbol {
	var fields [6]string
	for i := range fields {
		fields[i], line, _ = strings.Cut(line, "\t")
	}
	at := number(fields[2])
	return Symbol{
		Name: fields[0][1 : len(fields[0])-1], Kind: fields[1], Scope: fields[5],
		Line: at, Start: at - number(fields[3]), End: at + number(fields[4]),
	}
}

func number(digits string) (n int) {
	for _, digit := range []byte(digits) {
		n = 10*n + int(digit-'0')
	}
	return n
}

// Decode reads what Encode wrote.
func Decode(encoded []byte) iter.Seq[Symbol] {
	return func(yield func(Symbol) bool) {
		for line := range strings.Lines(string(encoded)) {
			if !yield(DecodeLine(line[:len(line)-1])) {
				return
			}
		}
	}
}

// Enclosing returns the smallest whole definition that holds a line. symbols are in Parse's order.
func Enclosing(symbols iter.Seq[Symbol], line int) (best Symbol, found bool) {
	for s := range symbols {
		if s.Start > line {
			break
		}
		if !s.IsPart() && line <= s.End && (!found || s.End-s.Start < best.End-best.Start) {
			best, found = s, true
		}
	}
	return best, found
}

var wordBytes = func() (table [256]bool) {
	for c := range table {
		table[c] = c == '_' || c == '$' || 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c >= 0x80
	}
	return table
}()

func isWord(c byte) bool { return wordBytes[c] }

// word returns the identifier that text starts with.
func word(text []byte) []byte {
	n := 0
	for n < len(text) && isWord(text[n]) {
		n++
	}
	return text[:n]
}

func trimLeft(text []byte) []byte {
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	return text
}

func trimRight(text []byte) []byte {
	for len(text) > 0 && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}

// cutLastWord splits off the identifier that text ends with, apart from spaces.
func cutLastWord(text []byte) (before, last []byte) {
	text = trimRight(text)
	n := len(text)
	for n > 0 && isWord(text[n-1]) {
		n--
	}
	return text[:n], text[n:]
}
