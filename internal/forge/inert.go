package forge

import (
	"regexp"
	"strings"

	"github.com/code-researcher/code-researcher/internal/text"
)

// A splitter matches two groups that mean something to a forge only while they touch.
// A commit's message has no quoting, and GitLab looks for closing words even in blocks of code, so a space is put in.
type splitter = *regexp.Regexp

var (
	// references name issues and requests, and so can close them.
	references = []splitter{
		regexp.MustCompile(`([#!&])(\d)`),
		regexp.MustCompile(`(?i)\b(G[HL]-)(\d)`),
		regexp.MustCompile(`(?i)(\[)((?:issue|work_item|epic|vulnerability):)`),
		regexp.MustCompile(`(?i)(&)((?:commat|num|excl|amp);)`),
	}
	// closedKeys matches a closing word, and what follows it in its line. trackerKey finds in that the issues of
	// an outside tracker, which GitLab closes too: "fixes PROJ-12".
	closedKeys = regexp.MustCompile(`(?i)\b(?:clos|fix|resolv|implement)\w*.*`)
	trackerKey = regexp.MustCompile(`[A-Z][A-Z0-9_]+-\d`)
	notAKey    = regexp.MustCompile(`^(UTF|UCS|ISO|SHA|CRC|AES|CVE|CWE)-`)
	// mentions have no letter or digit before the sign, as mail addresses do.
	mentions = []splitter{regexp.MustCompile(`((?:^|[^A-Za-z0-9])@)([\w.])`)}
	// markup makes links, images and HTML, or has a forge's CI pass over a commit.
	markup = []splitter{
		regexp.MustCompile(`(@)([\w.])`),
		regexp.MustCompile(`(:)(//)`),
		regexp.MustCompile(`(?i)(www)(\.)`),
		regexp.MustCompile(`(/(?:issues|pull|merge_requests|work_items|epics)/)(\d)`),
		regexp.MustCompile(`(\])(\()`),
		regexp.MustCompile(`(?i)(<)([/!][a-z-]|[a-z]+[\s/][^<>]*=)`),
		regexp.MustCompile(`(?i)(\[)((?:skip|no)[ _-](?:ci|actions)\]|(?:ci|actions)[ _-]skip\])`),
		regexp.MustCompile(`(?i)(skip-)(checks)`),
		// GitLab's quick actions begin a line.
		regexp.MustCompile(`(?m)(^ */)([A-Za-z])`),
	}
	// trailerLine matches only the trailers that package mail wrote, since it indents a model's lines of this shape.
	trailerLine = regexp.MustCompile(`^([A-Za-z-]+): (.*)\n$`)
	// person matches "Ada <ada@example.org>", or the address alone.
	person    = regexp.MustCompile(`^(.*?)(<?[\w.+-]*[A-Za-z0-9]@[\w.-]+>?)$`)
	plainLink = regexp.MustCompile(`^https?://[\w./?=&%+~:#@-]+$`)
)

func split(s string, splitters []splitter) string {
	for _, pattern := range splitters {
		for pattern.MatchString(s) { // matches may overlap
			s = pattern.ReplaceAllString(s, "$1 $2")
		}
	}
	return s
}

// inert makes untrusted text mention nobody, refer to no issue, link to nothing and command nothing.
func inert(s string) string {
	s = split(split(text.Printable(s), markup), references)
	return closedKeys.ReplaceAllStringFunc(s, func(line string) string {
		return trackerKey.ReplaceAllStringFunc(line, func(key string) string {
			if notAKey.MatchString(key) {
				return key
			}
			return strings.Replace(key, "-", "- ", 1)
		})
	})
}

// inertMessage is inert for the message of a mail's commit. It spares the address in a trailer, unless that leads
// to the forge itself: the report gave it, and a report must not choose an issue to close.
func inertMessage(message, forgeHost string) string {
	subject, body, _ := strings.Cut(message, "\n")
	out := inert(subject) + "\n"
	var paragraphs string // the lines since the last trailer, which are read together
	for line := range strings.Lines(body) {
		trailer := trailerLine.FindStringSubmatch(line)
		if trailer == nil {
			paragraphs += line
			continue
		}
		out += inert(paragraphs) + inertTrailer(trailer[1], trailer[2], forgeHost) + "\n"
		paragraphs = ""
	}
	return out + inert(paragraphs)
}

func inertTrailer(name, value, forgeHost string) string {
	line := name + ": " + value
	if name == "Closes" && leadsElsewhere(value, forgeHost) {
		return split(split(line, mentions), references)
	}
	if parts := person.FindStringSubmatch(value); parts != nil && name != "Closes" {
		return inert(name+": "+parts[1]) + split(parts[2], mentions)
	}
	return inert(line)
}

func leadsElsewhere(address, forgeHost string) bool {
	return plainLink.MatchString(address) && !strings.Contains(strings.ToLower(address), forgeHost)
}

// block shows untrusted text as a block of code, in which Markdown and HTML mean nothing.
func block(s string, limit int) string {
	s = inert(text.Clip(strings.Trim(s, "\n"), limit))
	// A longer fence would do for Markdown, but not for GitLab's search for quick actions.
	for strings.Contains(s, "```") {
		s = strings.ReplaceAll(s, "```", "`` `")
	}
	return "```text\n" + s + "\n```"
}

// span is block for a part of a line.
func span(s string, limit int) string {
	return "` " + strings.ReplaceAll(inert(text.Line(s, limit)), "`", "'") + " `"
}
