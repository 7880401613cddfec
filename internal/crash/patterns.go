package crash

import (
	"regexp"
	"strings"
)

// wrappable compiles a pattern in which each space may have become a line break, and $ ends a line.
func wrappable(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?m)` + strings.ReplaceAll(pattern, " ", `\s`))
}

// anyOf compiles an expression that matches wherever one of the patterns does.
func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(strings.Join(patterns, "|"))
}

// oneOf turns lists of patterns, which are separated by white space, into one group of alternatives.
func oneOf(lists ...string) string {
	return `(?:` + strings.Join(strings.Fields(strings.Join(lists, " ")), "|") + `)`
}

// A phrase gives the name for texts that match a pattern.
type phrase struct {
	pattern *regexp.Regexp
	name    string
}

func when(pattern, name string) phrase { return phrase{wrappable(pattern), name} }

// nameOf returns the name of the first phrase that matches, or else the fallback.
func nameOf(text string, phrases []phrase, fallback string) string {
	for _, p := range phrases {
		if p.pattern.MatchString(text) {
			return p.name
		}
	}
	return fallback
}
