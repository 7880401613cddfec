package outline

import (
	"iter"
	"strconv"
	"strings"
)

// Tag returns a name in braces, or in brackets for a member. It starts the symbol's encoded line.
func Tag(name string, member bool) string {
	if member {
		return "[" + name + "]"
	}
	return "{" + name + "}"
}

// Encode yields each symbol's tag and its encoded line, whose fields are separated by tabs: the tag, the kind,
// the name's line, the number of lines above and below that, and the scope. A line is valid only until the next.
func Encode(symbols []Symbol) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		var line []byte
		for _, s := range symbols {
			tag := Tag(s.Name, s.Kind == Member)
			line = append(line[:0], tag...)
			line = append(line, '\t')
			line = append(line, s.Kind...)
			for _, n := range [...]int{s.Line, s.Line - s.Start, s.End - s.Line} {
				line = append(line, '\t')
				line = strconv.AppendInt(line, int64(n), 10)
			}
			line = append(line, '\t')
			line = append(line, s.Scope...)
			line = append(line, '\n')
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
	nameLine := parseDigits(fields[2])
	return Symbol{
		Name:  fields[0][1 : len(fields[0])-1],
		Kind:  fields[1],
		Scope: fields[5],
		Line:  nameLine,
		Start: nameLine - parseDigits(fields[3]),
		End:   nameLine + parseDigits(fields[4]),
	}
}

// parseDigits reads a number that Encode wrote, and so checks nothing.
func parseDigits(digits string) (n int) {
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
