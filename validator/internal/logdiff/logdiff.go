// Package logdiff compares what compilers, test suites and programs print with and without a patch.
package logdiff

import (
	"path"
	"regexp"
	"slices"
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

// NewWarnings returns the warnings of one build that an earlier one did not have. Lines move, so warnings are
// matched by file and message. When the number of equal warnings grows, all of them are returned.
func NewWarnings(before, after []byte) []Warning {
	withoutLine := func(w Warning) Warning { return Warning{File: w.File, Message: w.Message} }
	current := parseWarnings(after)
	growth := map[Warning]int{}
	for _, w := range current {
		growth[withoutLine(w)]++
	}
	for _, w := range parseWarnings(before) {
		growth[withoutLine(w)]--
	}
	return slices.DeleteFunc(current, func(w Warning) bool { return growth[withoutLine(w)] <= 0 })
}

// parseWarnings lists a header's warning once, however many files include it.
func parseWarnings(log []byte) []Warning {
	var warnings []Warning
	seen := map[Warning]bool{}
	for _, match := range warningLine.FindAllStringSubmatch(text.Printable(text.Decode(log)), -1) {
		line, _ := strconv.Atoi(match[2]) // the pattern admits only digits
		w := Warning{File: path.Clean(match[1]), Line: line, Message: match[3]}
		if !seen[w] {
			seen[w] = true
			warnings = append(warnings, w)
		}
	}
	return warnings
}

var cutMark = regexp.MustCompile(`(?m)^\[\d+ bytes left out\]$`)

// IsCut reports whether the middle of a log is missing, so that a line's absence from it shows nothing.
func IsCut(log []byte) bool { return cutMark.Match(log) }

var (
	// failedTest matches the lines by which Automake, TAP, CTest, GoogleTest, Meson, Unity and most scripts
	// name a failed test.
	failedTest = regexp.MustCompile(`(?m)^.*(^\s*not ok\b|\bFAIL(ED|URE)?\b|\*\*\*(Failed|Exception|Timeout)|` +
		`^ERROR: ).*$`)
	// notAFailure matches totals, which change when a patch mends a test, and tests that are expected to fail.
	notAFailure = regexp.MustCompile(`(?i)^\W*(fail\w*\W+\d+\W*$|\d+ fail|fail\w*\W+\d+ tests?\b)|` +
		`\b\d+ (passed|failed|failures)\b|# TODO|expected fail`)
	// progress matches a test's place in the order of finishing, such as "3/12".
	progress = regexp.MustCompile(`^\s*\d+/\d+\s`)
)

// Failures returns the lines of a test suite's output that name failed tests. They are the same from run to run.
func Failures(log []byte) []string {
	var lines []string
	for _, line := range failedTest.FindAllString(Normalize(log), -1) {
		if !notAFailure.MatchString(line) {
			lines = append(lines, text.Line(progress.ReplaceAllString(line, ""), 200))
		}
	}
	return lines
}

// passedTest matches the lines by which those frameworks name a test that passed, or count some.
var passedTest = regexp.MustCompile(`(?m)^\s*ok\b|\bOK\b( +\]| +[\d.]+s|$)|\bPassed +[\d.]+ sec|` +
	`\b[1-9]\d* (tests? )?passed\b|\bPASS(ED)?\b:? *([^\s:0\]]|$)`)

// ShowsAPass reports whether a test suite's output has a test that passed.
func ShowsAPass(log []byte) bool { return passedTest.Match(log) }

// noise is what differs between two runs of one build, or between two builds only because lines have moved.
var noise = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`(?m)^INFO: (Seed:|Loaded \d+ ).*\n`), ""},
	// valgrind counts the allocations of a run that has no fault.
	{regexp.MustCompile(`(?m)^==\d+== .*(total heap usage|in use at exit|[\d,]+ bytes in [\d,]+ blocks).*\n`), ""},
	{regexp.MustCompile(`==\d+==`), "==PID=="},
	{regexp.MustCompile(`\b0x[0-9a-f]{12}\b`), "ADDRESS"},
	{regexp.MustCompile(`\b\d+(\.\d+)? ?([mnuµ]s|secs?|seconds)\b|\b\d+\.\d+ ?s\b`), "TIME"},
	{regexp.MustCompile(`(\.(?:c|cc|cpp|cxx|h|hpp)(?::|\(|,? line ))\d+`), "${1}LINE"},
}

// Normalize returns a program's output without its timings, addresses, process ids and source lines.
func Normalize(output []byte) string {
	normal := text.Decode(output)
	for _, rule := range noise {
		normal = rule.pattern.ReplaceAllString(normal, rule.replacement)
	}
	return normal
}
