package outline

import "unicode/utf8"

// wordBytes marks the bytes that an identifier may hold.
var wordBytes = func() (table [256]bool) {
	for c := range table {
		letter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c >= utf8.RuneSelf
		digit := '0' <= c && c <= '9'
		table[c] = letter || digit || c == '_' || c == '$'
	}
	return table
}()

func isWordByte(c byte) bool { return wordBytes[c] }

// firstWord returns the identifier that text starts with.
func firstWord(text []byte) []byte {
	n := 0
	for n < len(text) && isWordByte(text[n]) {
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

func isBlank(text []byte) bool { return len(trimLeft(text)) == 0 }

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
	for n > 0 && isWordByte(text[n-1]) {
		n--
	}
	return text[:n], text[n:]
}
