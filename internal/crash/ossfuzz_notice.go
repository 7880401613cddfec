package crash

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// noticeLines is how far into a log the fields of a notice are looked for.
const noticeLines = 5000

// Notice is what a report says of the OSS-Fuzz job that found its crash. What it does not say is empty.
// The values are spelt as OSS-Fuzz's builds take them.
type Notice struct {
	Project, Target, Engine, Sanitizer, Architecture string
}

var (
	// jobField matches a field with a value of one word, which may be marked up as a web page shows it.
	jobField = regexp.MustCompile(`(?i)(?:^|[\s*"])(Project|Fuzz Target|Fuzz target binary|Job Type|Sanitizer):` +
		"[\\s*`]+(\\w[\\w.+@-]*)")
	// jobType matches a name such as libfuzzer_asan_i386_zlib.
	jobType       = regexp.MustCompile(`^([a-z]+)_(asan|msan|ubsan|tsan|hwasan)_(?:(i386|aarch64|arm64)_)?(.+)`)
	jobSanitizers = map[string]string{
		"asan": "address", "msan": "memory", "ubsan": "undefined", "tsan": "thread", "hwasan": "hwaddress",
	}
	// reportSanitizers tell the sanitizer from its own report, for a log that has no notice.
	reportSanitizers = []phrase{
		when(`\b(Address|Leak)Sanitizer: `, "address"),
		when(`\bMemorySanitizer: `, "memory"),
		when(`\bThreadSanitizer: `, "thread"),
		when(`\bUndefinedBehaviorSanitizer: |: runtime error: `, "undefined"),
	}
)

// ReadNotice reads the fields of the first notice in a log. A sanitizer's own report gives just the sanitizer.
func ReadNotice(r io.Reader) (Notice, error) {
	fields := map[string]string{}
	reporter := ""
	c := newCursor(r)
	for n := 0; n < noticeLines && c.peek(0) != nil; n++ {
		// Markdown puts a backslash before each underscore.
		text := strings.ReplaceAll(c.peek(0).clean().text, `\_`, "_")
		for _, match := range jobField.FindAllStringSubmatch(text, -1) {
			name := strings.ToLower(match[1])
			fields[name] = cmp.Or(fields[name], match[2])
		}
		reporter = cmp.Or(reporter, nameOf(text, reportSanitizers, ""))
		c.advance()
	}
	if c.err != nil && !errors.Is(c.err, io.EOF) {
		return Notice{}, fmt.Errorf("read the log: %w", c.err)
	}
	notice := Notice{
		Project:   fields["project"],
		Target:    cmp.Or(fields["fuzz target"], fields["fuzz target binary"]),
		Sanitizer: strings.ToLower(fields["sanitizer"]),
	}
	if job := jobType.FindStringSubmatch(fields["job type"]); job != nil {
		notice.Engine = job[1]
		notice.Sanitizer = cmp.Or(notice.Sanitizer, jobSanitizers[job[2]])
		notice.Architecture = strings.Replace(job[3], "arm64", "aarch64", 1)
		notice.Project = cmp.Or(notice.Project, job[4])
	}
	notice.Sanitizer = cmp.Or(notice.Sanitizer, reporter)
	return notice, nil
}
