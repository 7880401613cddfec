package crash

import (
	"regexp"
	"strings"
)

// stateLines is the length of a crash state, in which ClusterFuzz gives the top of the stack.
const stateLines = 3

// ossFuzzRules read the notice that OSS-Fuzz sends. It gives way to the sanitizer's own report, which says more.
func ossFuzzRules() []rule {
	pattern := wrappable(`Crash Type:[\t\x20]+(\S.*)`)
	return []rule{{keyword: "Type:", pattern: pattern, read: readOSSFuzz, lastResort: true}}
}

var (
	// ossFuzzKinds holds the crash types that are not the sanitizer's word with a capital.
	ossFuzzKinds = []phrase{
		when(`^(Null-dereference|UNKNOWN|Segv|Wild-)`, "SEGV"),
		when(`^(Direct|Indirect)-leak`, "memory leak"),
		when(`^Heap-double-free`, "double-free"),
		when(`^Invalid-free`, "bad-free"),
		when(`^Integer-overflow`, "signed-integer-overflow"),
		when(`^Undefined-shift`, "shift-out-of-bounds"),
		when(`^Misaligned-address`, "misaligned-pointer"),
		when(`^Invalid-(bool|enum)-value`, "invalid-value"),
		when(`^Object-size`, "object-size-overflow"),
		when(`^Floating-point-exception`, "FPE"),
		when(`^Data race`, "data race"),
		when(`^Unexpected-exit`, "fuzz target exited"),
		when(`^(ASSERT|D?CHECK failure)`, "assertion"),
		when(`^Abrt`, "ABRT"), when(`^Bus\b`, "BUS"), when(`^Ill\b`, "ILL"), when(`^Trap`, "TRAP"),
	}
	ossFuzzAccesses = []phrase{when(`\bREAD\b`, " Read"), when(`\bWRITE\b`, " Write")}
	// noticeField matches the lines of a notice that are not part of its crash state.
	noticeField = regexp.MustCompile("^([A-Z][A-Za-z ]+:( |$)|```)")
)

func readOSSFuzz(c *cursor, h header) *Report {
	crashType := h.groups[1]
	lines, state, found := c.takeCrashState(h)
	if !found {
		return nil
	}
	r := newUserReport(nameOf(crashType, ossFuzzKinds, strings.ToLower(firstWord.FindString(crashType))), Other)
	r.Text = boundedText(lines)
	r.Title = "OSS-Fuzz: " + r.Kind + nameOf(crashType, ossFuzzAccesses, "")
	switch {
	case r.IsHang() || r.Class == OutOfMemory:
		state = nil // it holds the fuzz target's name
	case r.Kind == "assertion" && len(state) > 0:
		// The state begins with the message, but with its numbers and its end cut out, so it cannot be the Detail.
		r.Class = Abort
		r.Signal = "SIGABRT"
		state = state[1:]
	}
	var frames []Frame
	for _, function := range state {
		if function != "NULL" {
			frames = append(frames, Frame{Function: shorten(function, maxTextLine)})
		}
	}
	if len(frames) > 0 {
		markUserRuntime(frames)
		r.Stacks = []Stack{{Label: "crash", Frames: frames}}
	}
	r.Title += r.titleSuffix()
	return r
}

// takeCrashState consumes a notice from its crash type to the end of its crash state, and says if it has one.
func (c *cursor) takeCrashState(h header) (lines, state []string, found bool) {
	prefix := marginLike(h.prefix)
	lines = []string{c.peek(0).text[len(h.prefix):]}
	indent := "" // of the state's first line
	for c.advance(); c.peek(0) != nil && len(lines) < noteLines && len(state) < stateLines; c.advance() {
		text := prefix.strip(c.peek(0))
		words := strings.TrimSpace(text)
		// Pasting may have doubled the lines or removed the indent, so either may be what ends a short state.
		if words == "" && (len(state) == 0 || indent != "") {
			continue
		}
		ended := found && (words == "" || noticeField.MatchString(words) || !strings.HasPrefix(text, indent))
		if _, isHeader := c.header(); isHeader || ended {
			break
		}
		if found && len(state) == 0 {
			indent = strings.TrimSuffix(text, words)
		}
		lines = append(lines, text)
		if found {
			state = append(state, words)
		}
		found = found || words == "Crash State:"
	}
	return lines, state, found
}
