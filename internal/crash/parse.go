package crash

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

const (
	// maxTitle is syzbot's limit.
	maxTitle = 120
	// wrapLines is how many lines a mail program may have made of a report's first line.
	wrapLines = 5
	// maxReportLines ends a report that never does. A leak report of a thousand records fits.
	maxReportLines = 20000
)

// A rule recognises the first line of one kind of report.
type rule struct {
	// keyword is a piece of every match, with no space in it. Only lines that have one meet the patterns,
	// which are a hundred times slower, so it should be rare in logs.
	keyword string
	// pattern is matched against a line joined with the next few, and must start in the first.
	pattern *regexp.Regexp
	// fits, if set, must also accept the line.
	fits func(*line) bool
	// read consumes the report, and at least one line. It returns nil if there is none after all.
	read func(*cursor, header) *Report
	// lastResort marks a mere notice of death, which gives way to any real report later in the log.
	lastResort bool
	// vague marks a line that is also part of other reports, and so never ends a kernel's or a debugger's.
	vague bool
	// stackOnly marks the start of a stack that comes with no word on what went wrong.
	stackOnly bool
	// kernel marks a line that is, by itself, the start of a kernel's report.
	kernel bool
}

// A header is a rule's match.
type header struct {
	*rule
	groups []string
	// prefix is what stands before the match on its line.
	prefix string
}

// group returns the text of a named group, or nothing if the pattern has no such group.
func (h header) group(name string) string {
	if i := h.pattern.SubexpIndex(name); i >= 0 {
		return h.groups[i]
	}
	return ""
}

var (
	rules    []rule
	keywords []string
)

// The rules' readers look for the next header, so a plain initialiser would depend on itself.
func init() {
	rules = slices.Concat(userRules(), abortRules(), valgrindRules(), deathRules(), debuggerRules(), ossFuzzRules(),
		kernelRules(), messageRules())
	for _, r := range rules {
		if !slices.Contains(keywords, r.keyword) {
			keywords = append(keywords, r.keyword)
		}
	}
}

// Parse returns the first report in a log of any size, or ErrNoCrash. It stops reading where the report ends.
// A first line with no stack under it, as in a mail's subject, counts only if no whole report follows.
func Parse(r io.Reader) (*Report, error) {
	c := newCursor(r)
	var fallback *Report
	for c.peek(0) != nil {
		h, found := c.header()
		if !found {
			c.advance()
			continue
		}
		report := h.read(c, h)
		if report == nil {
			continue
		}
		report.nameSilentAssertion()
		report.Title = shorten(report.Title, maxTitle)
		report.GuiltyFile = report.guiltyFile()
		if report.Kernel {
			report.Injection = c.injection
		}
		if !report.Incomplete && !h.lastResort {
			return report, nil
		}
		if fallback == nil || report.saysMoreThan(fallback) {
			fallback = report
		}
	}
	if !errors.Is(c.err, io.EOF) {
		return nil, fmt.Errorf("read the log: %w", c.err)
	}
	if fallback == nil {
		return nil, ErrNoCrash
	}
	return fallback, nil
}

func (r *Report) saysMoreThan(other *Report) bool {
	if other.Kind == kernelMessage {
		return r.Kind != kernelMessage || strings.HasPrefix(r.Title, "BUG") && !strings.HasPrefix(other.Title, "BUG")
	}
	return len(other.Stacks) == 0 && len(r.Stacks) > 0
}

func hasKeyword(raw string) bool {
	raw = strings.ReplaceAll(raw, "DEBUG", "") // some logs have it on every line
	return slices.ContainsFunc(keywords, func(word string) bool { return strings.Contains(raw, word) })
}

// header reports whether a report begins on the current line.
func (c *cursor) header() (header, bool) {
	c.peek(wrapLines - 1)
	window := c.ahead[:min(wrapLines, len(c.ahead))]
	if !slices.ContainsFunc(window, func(l *line) bool { return l.hasKeyword }) {
		return header{}, false
	}
	return matchHeader(window)
}

// nextHeader moves on to the next line that begins a report, if there is one within so many lines.
func (c *cursor) nextHeader(within int) (header, bool) {
	for ; within > 0 && c.peek(0) != nil; within-- {
		if h, found := c.header(); found {
			return h, true
		}
		c.advance()
	}
	return header{}, false
}

// matchHeader joins the lines with newlines, which a space in a pattern also matches.
func matchHeader(window []*line) (header, bool) {
	texts := make([]string, len(window))
	for i, l := range window {
		texts[i] = l.clean().text
	}
	text := strings.Join(texts, "\n")
	for i := range rules {
		r := &rules[i]
		if !strings.Contains(text, r.keyword) || r.fits != nil && !r.fits(window[0]) {
			continue
		}
		span := r.pattern.FindStringIndex(text)
		if span == nil || span[0] >= len(texts[0]) {
			continue
		}
		groups := r.pattern.FindStringSubmatch(text)
		for j, group := range groups {
			groups[j] = strings.ReplaceAll(group, "\n", " ")
		}
		return header{rule: r, groups: groups, prefix: text[:span[0]]}, true
	}
	return header{}, false
}
