package crash

import (
	"path"
	"regexp"
	"strconv"
	"strings"
)

var (
	// lldb prints "module`function(values) at file:line:column", and names the outer function before an inlined one.
	lldbCall      = regexp.MustCompile("^([^`]+)`(?:.* \\[inlined\\] )?(.*?)(?: at ([^()]+?):(\\d+)(?::\\d+)?)?$")
	lldbNotes     = regexp.MustCompile(`( \[(opt|artificial|inlined)\])+$`)
	lldbArguments = regexp.MustCompile(`\(\w*=.*`)
	lldbTail      = regexp.MustCompile(`^(\[(opt|artificial|inlined)\]|\+( \d+)?$|at( \S+:\d+|$))`)
	lldbUnended   = regexp.MustCompile(`^$|(,| at| \+|\[inlined\]|\(\w*=[^)]*)$`)
)

func parseLLDBFrame(call string) (frame Frame, offset string) {
	m := lldbCall.FindStringSubmatch(lldbNotes.ReplaceAllString(call, ""))
	if m == nil {
		return Frame{}, ""
	}
	frame = Frame{Function: lldbArguments.ReplaceAllString(m[2], ""), File: m[3]}
	frame.Line, _ = strconv.Atoi(m[4])
	frame.Inline = strings.Contains(call, " [inlined]")
	frame.Runtime = systemModule.MatchString(m[1])
	return frame, ""
}

func lldbFrameGoesOn(call, next string) bool {
	unclosed := strings.Count(call, "(") > strings.Count(call, ")") ||
		strings.Count(call, "<") > strings.Count(call, ">")
	return lldbTail.MatchString(next) || unclosed || lldbUnended.MatchString(call) ||
		strings.HasSuffix(call, ")") && strings.HasPrefix(next, "const")
}

// Android prints "module (function+offset)". A library that is mapped from an APK also has its place in there.
var androidCall = regexp.MustCompile(`^(\S+)(?: \(deleted\))?(?: \(offset \w+\))?(?: \((.+)\))?$`)

func parseAndroidFrame(call string) (frame Frame, offset string) {
	m := androidCall.FindStringSubmatch(call)
	if m == nil {
		return Frame{}, ""
	}
	return Frame{Function: m[2], Runtime: systemModule.MatchString(m[1])}, ""
}

func androidFrameGoesOn(call, next string) bool {
	return call == "" || strings.HasPrefix(next, "(") || strings.Count(call, "(") > strings.Count(call, ")")
}

var valgrindCall = regexp.MustCompile(`^(.*?)(?: \((?:in ([^()]+)|([^()]+):(\d+))\))?$`)

func parseValgrindFrame(call string) (frame Frame, offset string) {
	m := valgrindCall.FindStringSubmatch(call)
	frame = Frame{Function: m[1], File: m[3]}
	frame.Line, _ = strconv.Atoi(m[4])
	// Valgrind prints no folders, so the C library's files are known only by being named after their functions.
	name, isLibrary := libraryName(frame.Function)
	inOwnFile := isLibrary && strings.Contains(path.Base(frame.File), name)
	frame.Runtime = systemModule.MatchString(m[2]) || inOwnFile
	return frame, ""
}

func valgrindFrameGoesOn(call, _ string) bool {
	m := valgrindCall.FindStringSubmatch(call)
	return m[2]+m[3] == "" && call != "???"
}
