package score

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/code-researcher/code-researcher/internal/text"
)

var (
	diffStart = regexp.MustCompile(`(?m)^(---( |\r?$)|diff |Index: )`)
	// Headers and trailers name people and links, which would pass for symbols.
	byline = regexp.MustCompile(
		`(?im)^(From |(from|date|author|cc|link|closes|origin|forwarded|last-update|bug[\w-]*|[\w-]+-by):).*\n?`)
	address    = regexp.MustCompile(`\S+(://|@)\S+|[\w/.-]+\.(c|h|cc|cpp|hpp)\b`)
	identifier = regexp.MustCompile("(struct |union |enum |class |[`'])?\\b([A-Za-z_]\\w{2,})([(`'])?")
	innerCase  = regexp.MustCompile(`_|[a-z][A-Z]`)
)

// Message returns the words above the diff in a patch file.
func Message(patchFile []byte) string {
	return strings.TrimSpace(text.Decode(patchFile[:len(patchFile)-len(WithoutMessage(patchFile))]))
}

// WithoutMessage returns the diff of a patch file.
func WithoutMessage(patchFile []byte) []byte {
	if start := diffStart.FindIndex(patchFile); start != nil {
		return patchFile[start[0]:]
	}
	return nil
}

// CodeWords returns the words of a message that are written as code: with an underscore or an inner capital,
// before a parenthesis, in quotes, or after "struct" and the like.
func CodeWords(message string) []string {
	message = byline.ReplaceAllString(message, "")
	message = address.ReplaceAllString(message, " ")
	var words []string
	for _, match := range identifier.FindAllStringSubmatch(message, -1) {
		prefix := match[1]
		word := match[2]
		suffix := match[3]
		afterKeyword := len(prefix) > 1
		quoted := prefix != "" && prefix == suffix
		if afterKeyword || quoted || suffix == "(" || innerCase.MatchString(word) {
			words = append(words, word)
		}
	}
	return distinct(words)
}

// Words is the identifiers and numbers that occur in some texts.
type Words map[string]bool

// Add takes in a text.
func (w Words) Add(content string) {
	isSeparator := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range strings.FieldsFuncSeq(content, isSeparator) {
		w[word] = true
	}
}

// AddBeyond takes in the lines of a text that are not lines of given.
func (w Words) AddBeyond(content, given string) {
	known := map[string]bool{}
	for line := range strings.Lines(given) {
		known[strings.TrimSpace(line)] = true
	}
	for line := range strings.Lines(content) {
		if !known[strings.TrimSpace(line)] {
			w.Add(line)
		}
	}
}

// Has reports whether a word occurred.
func (w Words) Has(word string) bool { return w[word] }

// HasCommit reports whether a commit's id occurred, whole or shortened as git would.
func (w Words) HasCommit(id string) bool {
	const shortest = 7
	for n := shortest; n <= len(id); n++ {
		if w[id[:n]] {
			return true
		}
	}
	return false
}
