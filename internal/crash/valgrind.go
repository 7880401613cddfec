package crash

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// valgrindMark begins each line: the process id, after the time if --time-stamp asks for it.
	valgrindMark = `==(?:[\d:.]+ )?(\d+)==`
	// The other leaks are memory that the program may still be using, or that hangs from a lost block.
	definiteLeak = `[\d,]+ (?:\([^()]+\) )?bytes in [\d,]+ blocks are definitely lost`
	// fatalSignals leaves out those that someone else sends to stop a healthy program, such as SIGTERM.
	fatalSignals = `SEGV|ABRT|BUS|FPE|ILL|TRAP|SYS`
)

// valgrindRules read the errors of memcheck. The groups of each pattern are the process id and the message.
func valgrindRules() []rule {
	var list []rule
	for _, e := range []struct{ keyword, message string }{
		{"Invalid", `Invalid (?:(?:read|write) of size \d+|free\(\))`},
		{"Mismatched", `Mismatched (?:free\(\)|\S+ (?:size|alignment) value)`},
		{"uninitialised", `(?:Conditional jump or move depends on|Use of) uninitialised value`},
		{"byte(s)", `Syscall param \S+ (?:points to|contains) un\w+ byte\(s\)`},
		{"byte(s)", `Un\w+ byte\(s\) found during client check request`},
		{"overlap", `Source and destination overlap in \w+`},
		{"fishy", `Argument '\w+' of function \S+ has a fishy`},
		{"Jump", `Jump to the invalid address`},
		{"definitely", definiteLeak},
		{"terminating", `Process terminating with default action of signal \d+ \(SIG(?:` + fatalSignals + `)\)`},
	} {
		pattern := wrappable(`(?:` + valgrindMark + ` )?(` + e.message + `)`)
		list = append(list, rule{keyword: e.keyword, pattern: pattern, read: readValgrind})
	}
	return list
}

var (
	markedLine     = regexp.MustCompile(`^\s*` + valgrindMark + ` ?`)
	valgrindLeak   = regexp.MustCompile(`^` + definiteLeak)
	valgrindSignal = regexp.MustCompile(`^Process terminating .*\((SIG\w+)\)`)
	// valgrindNote matches the lines that say more about the error above them.
	valgrindNote = regexp.MustCompile(`^\s*(Address 0x|Block was alloc'd|Uninitialised value was|in frame #` +
		`|Stack overflow in|Access not within|Bad permissions|General Protection|Integer divide|Illegal opcode)`)
	// valgrindKinds use the sanitizers' words, so that a report from either tool matches the other's.
	valgrindKinds = []phrase{
		when(`\A`+definiteLeak, "memory leak"),
		when(`\AMismatched`, "alloc-dealloc-mismatch"),
		when(`\AInvalid free(?s:.*) is 0 bytes inside a block of size \S+ free'd`, "double-free"),
		when(`\AInvalid free`, "bad-free"),
		when(`\A.*[Uu]ninitialised`, "use-of-uninitialized-value"),
		when(`\ASource and destination`, "param-overlap"),
		when(`\AArgument`, "allocation-size-too-big"),
		when(`Stack overflow in thread`, "stack-overflow"),
		when(`inside a block of size \S+ free'd`, "heap-use-after-free"),
		when(`(after|before|inside) an? (recently re-allocated )?block of size \S+ alloc'd`, "heap-buffer-overflow"),
	}
	valgrindAccesses = []phrase{when(`\AInvalid read`, " Read"), when(`\AInvalid write`, " Write")}
)

func readValgrind(c *cursor, h header) *Report {
	lines := c.takeValgrind(h)
	if valgrindLeak.MatchString(h.groups[2]) {
		lines = c.takeFurtherLeaks(lines)
	}
	kind := nameOf(strings.Join(lines, "\n"), valgrindKinds, "")
	signal := valgrindSignal.FindStringSubmatch(h.groups[2])
	var r *Report
	switch {
	case kind != "":
		r = newUserReport(kind, Other)
		r.Title = "Valgrind: " + kind
	case signal != nil:
		r = signalReport(signal[1])
	default:
		r = &Report{Title: "Valgrind: invalid-access", Kind: "invalid-access", Class: BadAccess, Signal: "SIGSEGV"}
	}
	readUserStacks(lines, r)
	if len(r.Stacks) == 0 && signal == nil {
		return nil // the words alone may be the program's own, or a mail's subject
	}
	r.Title += nameOf(h.groups[2], valgrindAccesses, "") + r.titleSuffix()
	return r
}

// takeValgrind consumes one error, and returns its lines without their marks and without other processes' lines.
func (c *cursor) takeValgrind(h header) []string {
	prefix := marginLike(h.prefix)
	lines := []string{markedLine.ReplaceAllString(c.peek(0).text[len(h.prefix):], "")}
	keep := 1 // how many of the lines are known to belong to the error
	inStack := false
	for c.advance(); c.peek(0) != nil && len(lines) < min(keep+maxGap, maxReportLines); c.advance() {
		text := prefix.strip(c.peek(0))
		mark := markedLine.FindStringSubmatch(text)
		if text == "" || mark != nil && h.groups[1] != "" && mark[1] != h.groups[1] {
			continue
		}
		if _, isHeader := c.header(); isHeader {
			break
		}
		text = markedLine.ReplaceAllString(text, "")
		last := len(lines) - 1
		frame, isFrame := splitFrame(text)
		if isFrame && frame.form != valgrindForm {
			continue // the program's own output
		}
		isNote := valgrindNote.MatchString(text)
		// A further stack belongs to this error only if a note introduces it.
		if text == "" || frame.first && inStack {
			break
		}
		if mark == nil && !isNote && continuesFrame(lines[last], text) {
			lines[last] += " " + strings.TrimSpace(text)
			continue
		}
		lines = append(lines, text)
		if isFrame || isNote {
			keep = len(lines)
			inStack = isFrame
		}
	}
	return lines[:keep]
}

// takeFurtherLeaks adds the other records of definite leaks to the first.
// Valgrind prints the largest last, and it is put first here, as LeakSanitizer does.
func (c *cursor) takeFurtherLeaks(first []string) []string {
	records := [][]string{append(first, "")}
	for len(records) < maxReportLines {
		next, found := c.nextHeader(maxReportLines)
		if !found || next.keyword != "definitely" {
			break
		}
		records = append(records, append(c.takeValgrind(next), ""))
	}
	slices.Reverse(records)
	return slices.Concat(records...)
}
