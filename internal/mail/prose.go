package mail

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// width is the kernel's limit, and leaves room for the indent of git log.
	width = 75
	// maxProse is several screens, more than any maintainer wants to read.
	maxProse = 16 << 10
)

var (
	// claim matches a trailer, which vouches for something or acts on it, to the end of its line.
	claim = regexp.MustCompile(
		`(?im)([\w-]+-by\s*:|^[^\w\n]*(fixes|closes|resolves|cc|link|change-id|base-commit)\s*:).*\n?`)
	// structure matches the start of a line that git or a mail reader takes for a header, a trailer,
	// a comment, a new mail or the diff.
	structure = regexp.MustCompile(`^([\w-]+ *:|>?From |\[PATCH|diff -|--|\+\+\+|@@|#)`)
	bullet    = regexp.MustCompile(`^ {0,3}([-*]|\d{1,2}[.)]) `)
	oddSpace  = regexp.MustCompile(`\pZ`)
	// git am can be set to drop everything above a line with scissors in it.
	noScissors = strings.NewReplacer(">8<", "> 8 <", ">%<", "> % <", ">8", "> 8", "8<", "8 <", ">%", "> %", "%<", "% <")
)

// prose lays out untrusted text as paragraphs of a commit message, none of whose lines means anything
// to git. Indented and fenced lines are quotations, and are not wrapped.
func prose(s string) string {
	s = text.Printable(text.Clip(s, maxProse))
	s = oddSpace.ReplaceAllString(s, " ")
	s = noScissors.Replace(withoutClaims(s))
	var out strings.Builder
	var words []string       // the paragraph so far
	var hangingIndent string // the indent of its later lines, if it is an item of a list
	var fenced bool
	flush := func() {
		out.WriteString(wrap(words, hangingIndent))
		words = nil
		hangingIndent = ""
	}
	for line := range strings.Lines(s) {
		line = strings.TrimRight(line, " \t\n")
		switch {
		case strings.HasPrefix(strings.TrimSpace(line), "```"):
			flush()
			fenced = !fenced
			out.WriteString("\n")
		case line == "":
			flush()
			out.WriteString("\n")
		case fenced:
			out.WriteString("    " + line + "\n")
		case bullet.MatchString(line):
			flush()
			words = strings.Fields(line)
			hangingIndent = strings.Repeat(" ", len(words[0])+1)
		case hangingIndent == "" && (strings.HasPrefix(line, "  ") || line[0] == '\t'):
			flush()
			out.WriteString(line + "\n")
		default:
			words = append(words, strings.Fields(line)...)
		}
	}
	flush()
	return tidy(out.String())
}

// withoutClaims repeats itself because removing one claim can join the halves of another.
func withoutClaims(s string) string {
	for claim.MatchString(s) {
		s = claim.ReplaceAllString(s, "")
	}
	return s
}

// wrap fills lines with words, and begins all but the first with hangingIndent.
func wrap(words []string, hangingIndent string) string {
	var out strings.Builder
	for indent := ""; len(words) > 0; indent = hangingIndent {
		if indent == "" && looksStructural(words) {
			indent = "  "
		}
		n := countFitting(words, width-len(indent))
		if n > 1 && n < len(words) && looksStructural(words[n:]) {
			n-- // an early break reads better than an indent
		}
		out.WriteString(indent + strings.Join(words[:n], " ") + "\n")
		words = words[n:]
	}
	return out.String()
}

func looksStructural(words []string) bool {
	return structure.MatchString(strings.Join(words[:min(2, len(words))], " "))
}

// countFitting counts the words that fit in room columns, and at least one.
func countFitting(words []string, room int) int {
	for i, word := range words {
		room -= utf8.RuneCountInString(word)
		if room < 0 {
			return max(i, 1)
		}
		room-- // the space after it
	}
	return len(words)
}

// tidy leaves one blank line between paragraphs, and none around them.
func tidy(s string) string {
	for strings.Contains(s, "\n\n\n") {
		s = strings.ReplaceAll(s, "\n\n\n", "\n\n")
	}
	s = strings.Trim(s, "\n")
	if s == "" {
		return ""
	}
	return s + "\n"
}
