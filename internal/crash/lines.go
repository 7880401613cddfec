package crash

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// A longer line loses its middle. Both ends matter: a frame's file follows a C++ name of any length,
	// and a report may start after output that lacked a newline.
	halfLine = 2048
	// contextLines is how far back a report's preamble can lie, with other CPUs' lines mixed in.
	contextLines = 50
)

var (
	// Only these escapes are removed whole. Others run to a terminator, so a stray byte could swallow a report.
	colour = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|\x1b\(B`)
	// Mail quotes, the time stamps of CI systems, and the journal's "date host unit:".
	logPrefix = regexp.MustCompile(`^(?:\x{feff}| ?>+(?: |$|\b)` +
		`|(?:\w{3} [ \d]\d \d\d:\d\d:\d\d|\d{4}-\d\d-\d\dT[\d:.+-]+)[.\d]* \S+ (?:kernel|\S+\[\d+\]): ?` +
		`|(?:[^\t]*\t[^\t]*\t)?\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?\]?(?: |$))+`)
	// The kernel's own prefix: level, time (in seconds, or as `dmesg -T` gives it) and caller.
	printkPrefix = regexp.MustCompile(`^.*?(?:\[ *\d+\.\d{6}\]|\[\w{3} \w{3} [ \d]\d [\d:]{8} \d{4}\])` +
		`(?: ?\[ *([TC]\d+)\])?(?: \S+ kernel:)? ?|^(?:<\d>)?\[ *([TC]\d+)\] ?|^<\d>`)
)

// A line is one line of a log. Cleaning is put off until a line is looked at, because nearly none are.
type line struct {
	raw     string
	suspect bool // holds a keyword of some rule
	spent   bool // has been looked back at, so that no line is read twice over

	cleaned bool
	text    string
	printk  bool   // had the kernel's prefix
	caller  string // the task or CPU that printed it, such as "T42"
}

func newLine(raw string) *line { return &line{raw: raw, suspect: hasKeyword(raw)} }

func (l *line) clean() *line {
	if l.cleaned {
		return l
	}
	text := printable(l.raw)
	text = text[len(logPrefix.FindString(text)):]
	if m := printkPrefix.FindStringSubmatch(text); m != nil {
		text, l.printk, l.caller = text[len(m[0]):], true, m[1]+m[2]
	}
	l.text, l.cleaned = text, true
	return l
}

// printable drops colours, control characters and trailing space, and makes the rest valid UTF-8.
func printable(raw string) string {
	text := strings.Map(func(r rune) rune {
		switch {
		case r == '\t' || r == '\n':
			return r
		case r == '\u00a0':
			return ' '
		case unicode.IsControl(r):
			return -1
		}
		return r
	}, colour.ReplaceAllString(strings.ToValidUTF8(raw, "\ufffd"), ""))
	return strings.TrimRightFunc(text, unicode.IsSpace)
}

// A cursor walks through a log, keeping only the lines near its position.
type cursor struct {
	in     *bufio.Reader
	err    error
	behind []*line
	ahead  []*line
}

func newCursor(r io.Reader) *cursor {
	decoded := transform.NewReader(r, transform.Chain(encoding.BOMOverride(transform.Nop), loneReturns{}))
	return &cursor{in: bufio.NewReader(decoded)}
}

// loneReturns makes a line end of each carriage return that text follows, as a progress bar's does.
type loneReturns struct{ transform.NopResetter }

func (loneReturns) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	n := copy(dst, src)
	for i, b := range dst[:n] {
		switch {
		case b != '\r':
		case i+1 == len(src) && !atEOF:
			return i, i, transform.ErrShortSrc
		case i+1 < len(src) && src[i+1] != '\r' && src[i+1] != '\n':
			dst[i] = '\n'
		}
	}
	if n < len(src) {
		err = transform.ErrShortDst
	}
	return n, n, err
}

// peek returns the line n places after the current one, or nil past the end.
func (c *cursor) peek(n int) *line {
	for len(c.ahead) <= n && c.err == nil {
		var raw string
		if raw, c.err = c.readLine(); raw != "" {
			c.ahead = append(c.ahead, newLine(raw))
		}
	}
	if n < len(c.ahead) {
		return c.ahead[n]
	}
	return nil
}

func (c *cursor) advance() {
	if c.peek(0) == nil {
		return
	}
	c.behind = append(c.behind[max(0, len(c.behind)-contextLines):], c.ahead[0])
	c.ahead = c.ahead[1:]
}

func (c *cursor) readLine() (string, error) {
	var raw string
	for {
		chunk, err := c.in.ReadSlice('\n')
		if raw += string(chunk); len(raw) > 2*halfLine {
			raw = raw[:halfLine] + "..." + raw[len(raw)-halfLine:]
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return raw, err
		}
	}
}

var prefixParts = regexp.MustCompile(`\d+|\s+|[^\d\s]+`)

// prefixLike matches the given start of a line whatever its numbers are. What stands before a report's first line
// ("web_1 | ", "Step #4: ", an indent) usually stands before all of them.
func prefixLike(sample string) *regexp.Regexp {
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
	return regexp.MustCompile(`^` + pattern + `(?:` + sample[len(words):] + `|$)`)
}
