package mail

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/code-researcher/code-researcher/internal/text"
)

// maxSubject is twice what is good style, so that only a subject that is really a paragraph is cut.
const maxSubject = 144

var (
	mailTags = regexp.MustCompile(`(?i)^(\s*(\[[^\]]*\]|re:|subject:|:))*\s*`)
	// areaPrefix matches "ring: ", "net: sctp: " and "fix(parser): ".
	areaPrefix = regexp.MustCompile(`^([\w./+,()-]+!?: )+`)
	// changeKind matches a prefix of Conventional Commits, which names a kind of change and not an area.
	changeKind = regexp.MustCompile(`^(feat|fix|chore|refactor|perf|style)(\(.*\))?!?: `)
	// plainWord matches a first word whose case is free to change: no identifier, call or acronym.
	plainWord = regexp.MustCompile(`^[A-Za-z][a-z']* `)
)

// subject makes one line of a model's proposal, in the style of the recent subjects.
func subject(proposed, title string, recent []string) string {
	line := cmp.Or(oneLine(proposed), oneLine("Fix "+cmp.Or(oneLine(title), "a crash")))
	usualPrefix, capital := styleOf(recent)
	prefix := areaPrefix.FindString(line)
	rest := line[len(prefix):]
	if len(recent) > 0 && plainWord.MatchString(rest) {
		first := strings.ToLower(rest[:1])
		if capital {
			first = strings.ToUpper(first)
		}
		rest = first + rest[1:]
	}
	return cmp.Or(prefix, usualPrefix) + rest
}

// oneLine makes untrusted text fit for a subject, with no mail tags, trailers or full stop.
func oneLine(s string) string {
	s = withoutClaims(text.Line(s, maxSubject))
	// git decodes =?charset?q?...?=, which could hide a line end.
	s = strings.ReplaceAll(mailTags.ReplaceAllString(s, ""), "=?", "= ?")
	return strings.TrimRight(s, ". ")
}

// styleOf finds the commonest prefix, if at least half of the subjects have one, and whether most
// go on with a capital. The subjects come newest first, and a tie goes to the prefix that reached the count first.
func styleOf(subjects []string) (usual string, capital bool) {
	counts := map[string]int{}
	var prefixed, capitals int
	for _, s := range subjects {
		prefix := areaPrefix.FindString(s)
		if rest := s[len(prefix):]; rest != "" && rest[0] >= 'A' && rest[0] <= 'Z' {
			capitals++
		}
		if prefix == "" {
			continue
		}
		if changeKind.MatchString(prefix) {
			prefix = "fix: "
		}
		prefixed++
		counts[prefix]++
		if counts[prefix] > counts[usual] {
			usual = prefix
		}
	}
	if 2*prefixed < len(subjects) {
		usual = ""
	}
	return usual, 2*capitals > len(subjects)
}
