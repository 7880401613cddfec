package crash

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func eachLine(change func(number int, line string) string) func(string) string {
	return func(log string) string {
		var out strings.Builder
		for i, line := range strings.Split(strings.TrimSuffix(log, "\n"), "\n") {
			out.WriteString(change(i, strings.TrimSuffix(line, "\r")) + "\n")
		}
		return out.String()
	}
}

func prefixed(format string) func(string) string {
	return eachLine(func(number int, line string) string { return fmt.Sprintf(format, number%60) + line })
}

var stamp = regexp.MustCompile(`(?m)^\[ *[\d.]+\] ?`)

// bare removes the kernel's prefixes, as syzbot and the journal do.
func bare(log string) string {
	return regexp.MustCompile(`(?m)^\[ *[TC]\d+\] ?`).ReplaceAllString(stamp.ReplaceAllString(log, ""), "")
}

var wrapped = eachLine(func(_ int, line string) string {
	var out strings.Builder
	for len(line) > 72 {
		at := strings.LastIndex(line[:72], " ")
		if at < 0 || strings.TrimSpace(line[:at]) == "" {
			break
		}
		out.WriteString(line[:at] + "\n")
		line = line[at+1:]
	}
	return out.String() + line
})

var quoted = eachLine(func(_ int, line string) string { return strings.TrimSpace("> > " + line) })

var pastings = map[string]func(string) string{
	"CRLF": eachLine(func(_ int, line string) string { return line + "\r" }),
	"CR":   func(log string) string { return strings.ReplaceAll(log, "\n", "\r") },
	"BOM":  func(log string) string { return "\ufeff" + log },
	"UTF-16": func(log string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(log)
		return encoded
	},
	"quoted":             quoted,
	"wrapped":            func(log string) string { return wrapped(bare(log)) },
	"wrapped and quoted": func(log string) string { return quoted(wrapped(bare(log))) },
	"indented":           eachLine(func(_ int, line string) string { return "    " + line }),
	"unindented":         eachLine(func(_ int, line string) string { return strings.TrimSpace(line) }),
	"double-spaced":      eachLine(func(_ int, line string) string { return line + "\n" }),
	"no-break spaces":    func(log string) string { return strings.ReplaceAll(log, "  ", "\u00a0 ") },
	"coloured":           eachLine(func(_ int, line string) string { return "\x1b[1m\x1b[31m" + line + "\x1b[0m" }),
	"GitHub Actions":     prefixed("2026-03-02T09:40:%02d.1234567Z "),
	"gh run view":        prefixed("fuzz\tRun the target\t2026-03-02T09:40:%02d.1234567Z "),
	"Jenkins":            prefixed("[09:40:%02d] "),
	"Cloud Build":        prefixed(`Step #4 - "fuzz": %02d | `),
	"journal":            func(log string) string { return prefixed("Mar  2 09:40:%02d box kernel: ")(bare(log)) },
	"syslog":             prefixed("Mar  2 09:40:%02d box kernel: "),
	"dmesg -T":           func(log string) string { return prefixed("[Mon Mar  2 09:40:%02d 2026] ")(bare(log)) },
	"no last newline":    func(log string) string { return strings.TrimRight(log, "\r\n") },
	"after binary":       func(log string) string { return strings.Repeat("\x00\xff\x80", 50000) + "\n" + log },
	"issue": func(log string) string {
		return "# ERROR: AddressSanitizer: SEGV in the parser\n\nIt crashes:\n\n" +
			"```console\n" + log + "```\n\n#1 is related.\n"
	},
}

func TestPastedReportsReadLikeCleanOnes(t *testing.T) {
	for _, s := range loadSamples(t) {
		for name, paste := range pastings {
			log := paste(s.log)
			switch {
			case strings.Contains(s.path, "interleaved") && !strings.Contains(log, "T50"):
				continue // without callers, nothing tells two reports' lines apart
			case name == "dmesg -T" && s.answer == "no crash\n" && !strings.Contains(s.path, "notices"):
				continue // the prefix would pass a program's own warnings off as the kernel's
			case name == "issue" && !strings.Contains(s.answer, "crash: ") && !strings.Contains(s.answer, "leaked: "):
				_, log, _ = strings.Cut(log, "\n") // only a stack outranks the heading
			}
			t.Run(s.path+"/"+name, func(t *testing.T) { require.Equal(t, s.answer, answerFor(t, log)) })
		}
	}
}

func TestPrefixesDoNotReachTheText(t *testing.T) {
	styles := []string{"CRLF", "quoted", "indented", "coloured", "GitHub Actions", "Cloud Build", "issue"}
	for _, name := range []string{"user/clang-asan-use-after-free", "kernel/written-mail"} {
		log := loadSample(t, "testdata/"+name+".txt").log
		for _, style := range styles {
			report, err := Parse(strings.NewReader(pastings[style](log)))
			require.NoError(t, err)
			require.Equal(t, parseSample(t, name).Text, report.Text, style)
		}
	}
}
