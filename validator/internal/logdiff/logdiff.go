// Package logdiff compares what compilers, test suites and programs print with and without a patch.
package logdiff

import (
	"path"
	"regexp"
	"strconv"

	"github.com/code-researcher/code-researcher/internal/text"
)

// Warning is one warning of gcc or clang. File is as the compiler names it.
type Warning struct {
	File    string
	Line    int
	Message string
}

var warningLine = regexp.MustCompile(`(?m)^([^\s:]+):(\d+):(?:\d+:)? warning: (.*)$`)

// NewWarnings returns the warnings of one build that an earlier one did not have. Lines move, so
// warnings are matched by file and message; of several alike, all are returned when their number grows.
func NewWarnings(before, after []byte) []Warning {
	kind := func(w Warning) Warning { return Warning{File: w.File, Message: w.Message} }
	growth := map[Warning]int{}
	for _, w := range warnings(before) {
		growth[kind(w)]--
	}
	for _, w := range warnings(after) {
		growth[kind(w)]++
	}
	var found []Warning
	for _, w := range warnings(after) {
		if growth[kind(w)] > 0 {
			found = append(found, w)
		}
	}
	return found
}

// warnings lists a header's warning once, however many files include it.
func warnings(log []byte) []Warning {
	var found []Warning
	seen := map[Warning]bool{}
	for _, match := range warningLine.FindAllStringSubmatch(readable(log), -1) {
		line, _ := strconv.Atoi(match[2]) // a number too large to read is no line
		if w := (Warning{path.Clean(match[1]), line, match[3]}); !seen[w] {
			seen[w], found = true, append(found, w)
		}
	}
	return found
}

var cutMark = regexp.MustCompile(`(?m)^\[\d+ bytes left out\]$`)

// IsCut reports whether the middle of a log is missing, so that a line's absence from it shows nothing.
func IsCut(log []byte) bool { return cutMark.Match(log) }

var (
	// failedTest matches the lines by which Automake, TAP, CTest, GoogleTest, Meson, Unity and most scripts name a failed test.
	failedTest = regexp.MustCompile(`(?m)^.*(^\s*not ok\b|\bFAIL(ED|URE)?\b|\*\*\*(Failed|Exception|Timeout)|^ERROR: ).*$`)
	// A total changes when a patch mends a test, and a test that is expected to fail is no failure.
	notAFailure = regexp.MustCompile(`(?i)^\W*(fail\w*\W+\d+\W*$|\d+ fail|fail\w*\W+\d+ tests?\b)|\b\d+ (passed|failed|failures)\b|# TODO|expected fail`)
	// progress is a test's place in the order of finishing.
	progress = regexp.MustCompile(`^\s*\d+/\d+\s`)
)

// Failures returns the lines of a test suite's output that name failed tests, in a form that is the same from run to run.
func Failures(log []byte) []string {
	var lines []string
	for _, line := range failedTest.FindAllString(Steady(log), -1) {
		if !notAFailure.MatchString(line) {
			lines = append(lines, text.Line(progress.ReplaceAllString(line, ""), 200))
		}
	}
	return lines
}

// noise is what differs between two runs of one build, or between two builds only because lines have moved.
var noise = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(`(?m)^INFO: (Seed:|Loaded \d+ ).*\n`), ""},
	{regexp.MustCompile(`==\d+==`), "==PID=="},
	{regexp.MustCompile(`\b0x[0-9a-f]{12}\b`), "ADDRESS"},
	{regexp.MustCompile(`\b\d+(\.\d+)? ?([mnuµ]s|secs?|seconds)\b|\b\d+\.\d+ ?s\b`), "TIME"},
	{regexp.MustCompile(`(\.(?:c|cc|cpp|cxx|h|hpp)(?::|\(|,? line ))\d+`), "${1}LINE"},
}

// Steady returns a program's output without its timings, addresses, process ids and source lines.
func Steady(output []byte) string {
	steady := text.Decode(output)
	for _, n := range noise {
		steady = n.pattern.ReplaceAllString(steady, n.with)
	}
	return steady
}

func readable(log []byte) string { return text.Printable(text.Decode(log)) }
