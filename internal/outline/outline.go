// Package outline finds the definitions in C and C++ source, and their exact extents.
//
// Universal Ctags, through go-ctags, names functions, types and variables. It is given source
// without comments, directives or attributes. This package adds what go-ctags cannot tell:
// first and last lines, macros, and the names that the kernel's macros define.
package outline

import (
	"iter"
	"path"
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
	case ".cc", ".cpp", ".cxx", ".c++", ".C", ".cu",
		".hh", ".hpp", ".hxx", ".h++", ".H", ".cuh", ".ipp", ".tcc", ".tpp":
		return CPP
	case ".h", ".inc", ".inl", ".def":
		return Header
	}
	return None
}

// Enclosing returns the smallest whole definition that holds a line. symbols are in Parse's order.
func Enclosing(symbols iter.Seq[Symbol], line int) (best Symbol, found bool) {
	for s := range symbols {
		if s.Start > line {
			break
		}
		if !s.IsPart() && line <= s.End && (!found || s.End-s.Start < best.End-best.Start) {
			best = s
			found = true
		}
	}
	return best, found
}
