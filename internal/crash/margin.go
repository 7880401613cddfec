package crash

import (
	"regexp"
	"strings"
)

// maxMargin bounds the search for a known prefix within a margin.
const maxMargin = 200

var prefixParts = regexp.MustCompile(`\d+|\s+|[^\d\s]+`)

// A margin is what stands before a report's first line ("web_1 | ", "Step #4: ", an indent).
// It usually stands before all of them.
type margin struct{ pattern *regexp.Regexp }

// strip returns a line's text without the margin, and without the known prefixes that the margin hid.
func (m margin) strip(l *line) string {
	text := m.pattern.ReplaceAllString(l.clean().text, "")
	return text[len(logPrefix.FindString(text)):]
}

// marginLike matches the given start of a line whatever its numbers are.
func marginLike(sample string) margin {
	sample = beforeKnownPrefix(sample)
	words := strings.TrimRight(sample, " \t")
	pattern := prefixParts.ReplaceAllStringFunc(words, func(part string) string {
		switch {
		case part[0] >= '0' && part[0] <= '9':
			return `\d+`
		case strings.TrimSpace(part) == "":
			return `\s+`
		}
		return regexp.QuoteMeta(part)
	})
	return margin{regexp.MustCompile(`^` + pattern + `(?:` + sample[len(words):] + `|$)`)}
}

// beforeKnownPrefix cuts a known prefix off the end of a margin, since that part may change from line to line.
func beforeKnownPrefix(sample string) string {
	for i := range min(len(sample), maxMargin) {
		beginsWord := i == 0 || sample[i-1] == ' '
		if beginsWord && logPrefix.FindString(sample[i:]) == sample[i:] {
			return sample[:i]
		}
	}
	return sample
}
