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
	// halfLine is how much is kept of each end of a long line. A frame's file follows a C++ name of any length,
	// and a report may start after output that lacked a newline.
	halfLine = 2048
	// contextLines is how far back a report's preamble can lie, with other CPUs' lines mixed in.
	contextLines = 50
)

var (
	// Only these escapes are removed whole. Others run to a terminator, so a stray byte could swallow a report.
	colour = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|\x1b\(B`)
	// link matches what copying from a web page makes of a number or a name that was a link there.
	link = regexp.MustCompile(`\[([^\[\]]+)\]\(https?://[^\s()]+\)`)
	// logPrefix matches any run of the prefixes that programs put before the lines of a log.
	logPrefix = regexp.MustCompile(`^(?:\x{feff}` +
		// A mail's quotes.
		`| ?>+(?: |$|\b)` +
		// The margin of a table, as on ClusterFuzz's pages.
		`|[\t ]*\|(?:[\t ]|$)` +
		// Android's log, as logcat's formats and Android Studio show it.
		`|(?:\d\d-\d\d [\d:.]+ +)?` +
		`(?:\d+ +\d+ [VDIWEFA] [\w.-]+ *|(?:\d+-\d+/\S+ )?[VDIWEFA]/[\w-]+ *(?:\( *\d+\))?):(?: |$)` +
		`| *\d+-\d+ +\S+ +\S+ +[VDIWEFA](?:  |$)` +
		// The journal's "date host unit:".
		`|(?:\w{3} [ \d]\d \d\d:\d\d:\d\d|\d{4}-\d\d-\d\dT[\d:.+-]+)[.\d]* \S+ (?:kernel|\S+\[\d+\]): ?` +
		// A CI system's job, step and time.
		`|(?:[^\t]*\t[^\t]*\t)?\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?\]?(?: |$)` +
		`)+`)
	// printkPrefix matches the kernel's own prefix: level, time (in seconds, or as `dmesg -T` gives it) and caller.
	printkPrefix = regexp.MustCompile(`^.*?(?:\[ *\d+\.\d{6}\]|\[\w{3} \w{3} [ \d]\d [\d:]{8} \d{4}\])` +
		`(?: ?\[ *([TC]\d+)\])?(?: \S+ kernel:)? ?|^(?:<\d>)?\[ *([TC]\d+)\] ?|^<\d>`)
)

// A line is one line of a log. Cleaning is put off until a line is looked at, because nearly none are.
type line struct {
	raw        string
	hasKeyword bool // of some rule
	searched   bool // by readUnknownKind, which must not go back over a line twice

	cleaned bool
	text    string
	printk  bool   // had the kernel's prefix
	caller  string // the task or CPU that printed it, such as "T42"
}

func newLine(raw string) *line { return &line{raw: raw, hasKeyword: hasKeyword(raw)} }

func (l *line) clean() *line {
	if l.cleaned {
		return l
	}
	text := link.ReplaceAllString(printable(l.raw), "$1")
	text = text[len(logPrefix.FindString(text)):]
	if m := printkPrefix.FindStringSubmatch(text); m != nil {
		text = text[len(m[0]):]
		l.printk = true
		l.caller = m[1] + m[2]
	}
	l.text = text
	l.cleaned = true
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
	reader *bufio.Reader
	err    error
	behind []*line // the latest of the lines already passed
	ahead  []*line // the current line, and those read beyond it
	// signal is the latest one that a shell said had killed a program.
	signal string
	// injection is the trace of the latest failure that a kernel was told to force.
	injection string
}

func newCursor(r io.Reader) *cursor {
	decoded := transform.NewReader(r, transform.Chain(encoding.BOMOverride(transform.Nop), loneReturns{}))
	return &cursor{reader: bufio.NewReader(decoded)}
}

// loneReturns makes a line end of each carriage return that text follows, as a progress bar's does.
type loneReturns struct{ transform.NopResetter }

func (loneReturns) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	n := copy(dst, src)
	for i, b := range dst[:n] {
		if b != '\r' {
			continue
		}
		if i+1 == len(src) && !atEOF {
			return i, i, transform.ErrShortSrc
		}
		if i+1 < len(src) && src[i+1] != '\r' && src[i+1] != '\n' {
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
		raw, c.err = c.readLine()
		if raw != "" {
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
		chunk, err := c.reader.ReadSlice('\n')
		raw += string(chunk)
		if len(raw) > 2*halfLine {
			raw = raw[:halfLine] + "..." + raw[len(raw)-halfLine:]
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return raw, err
		}
	}
}
