package crash

import (
	"regexp"
	"strconv"
	"strings"
)

const (
	// maxGap is the most lines between a report's stacks; ASan lists a frame's variables there.
	maxGap = 100
	// noteLines is the most lines between a one-line message and the stack or report that belongs to it.
	noteLines = 8
)

var (
	// The groups of userFrame are the frame's number, its address, and the rest of the line.
	userFrame = regexp.MustCompile(`^\s*#(\d+)\s+(?:(0x[0-9a-f]+)(?:\s+in\b|\s|$))?\s*(.*)$`)
	buildID   = regexp.MustCompile(`\s*\(BuildId:\s*[0-9a-f]+\)`)
	module    = regexp.MustCompile(`\s*\(([^()]+)\+(0x[0-9a-f]+)\)$|\s*\(<unknown module>\)$| from (/\S+)$`)
	// A path may hold spaces if it is absolute. Without a line number it must look like a source file.
	location = anyOf(`^(.*?) (?:at )?(/.*?|[A-Z]:\\.*?|\S+?):(\d+)(?::\d+)?$`, `^(.*?) (/.*|\S+\.[ch]\w{0,2})$`)
	// Plain words after a C name or a C++ signature are the start of a relative path with spaces,
	// unless the name goes on.
	spilledPath = regexp.MustCompile(`^([\w.$]+|.*\)(?: const)?) (?:at )?([^()<>&*:\[\]]+)$`)
	nameGoesOn  = regexp.MustCompile(`^(operator|TLS) [^()]*$| (const|volatile)$`)
	// frameTail matches what a wrapped frame may still lack once it has its file and line.
	frameTail = regexp.MustCompile(`^(\(\S+\+0x[0-9a-f]+\)|\(BuildId:|[0-9a-f]{16,}\))`)

	stackLabels = []phrase{
		when(`freed by`, "freed"),
		when(`Indirect leak`, "leaked indirectly"),
		when(`Direct leak`, "leaked"),
		when(`allocated by|heap allocation`, "allocated"),
		when(`Previous (atomic )?(read|write)`, "other access"),
		when(`stored to memory`, "stored"),
		when(`value was created`, "origin"),
		when(`in stack of thread`, "owner of the variable"),
		when(`[Tt]hread T\d+.* created by`, "thread created"),
		when(`acquired|Mutex M\d+`, "lock"),
	}

	systemModule = regexp.MustCompile(`(^|/)` + oneOf(
		`lib(c|m|pthread|stdc\+\+|c\+\+|c\+\+abi|gcc_s|[almt]san|ubsan)[.-] ld-linux libclang_rt`))
	systemFile = regexp.MustCompile(oneOf(
		`libsanitizer/ compiler-rt/ sanitizer_common sysdeps/ /include/c\+\+/ ^/usr/include/ libstdc\+\+-v3/
		/glibc-[^/]+/ ^(\./)?(nptl|csu|libio|stdio-common|assert|malloc|stdlib|debug)/(\./|\.\./)`))
	systemFunction = anyOf(
		// These are the starts of names.
		`^`+oneOf(`_*(interceptor|[almt]san|hwasan|ubsan|sanitizer|interception)(_|::) fuzzer:: std:: _IO_ _Unwind_
		__(GI_|libc_|pthread_|assert|cxa_|cxx|gnu_cxx|run_exit|stack_chk|fortify|chk_fail)`),
		`^operator (new|delete)`,
		// These are whole names.
		`^`+oneOf(`__\w+_(chk|sse\w*|avx\w*|evex\w*) _start start_thread clone3? raise gsignal abort exit pthread_\w+
		malloc_printerr _int_\w+ (m|c|re)alloc free (posix_)?memalign aligned_alloc v?[sf]?n?printf printf_common
		mem(cpy|move|set|cmp|chr) bcmp strn?(len|cpy|cat|cmp|casecmp|dup) str(r?chr|str|tol)`)+`$`,
	)
)

// takeUser consumes a report's lines, up to its summary or its last frame.
// It gives up after gap lines with no frame.
func (c *cursor) takeUser(h header, gap int) []string {
	prefix := prefixLike(h.prefix)
	lines := []string{c.peek(0).text[len(h.prefix):]}
	keep := 1 // how many of the lines are known to belong to the report
	for c.advance(); c.peek(0) != nil && len(lines) < min(keep+gap, maxReportLines); c.advance() {
		text := prefix.ReplaceAllString(c.peek(0).clean().text, "")
		if strings.HasPrefix(text, "SUMMARY: ") {
			return append(lines, text)
		}
		inAssertion := assertionGoesOn(h, lines)
		_, isHeader := c.header()
		if isHeader && !inAssertion || strings.HasPrefix(text, "```") {
			break
		}
		last := len(lines) - 1
		if inAssertion || keep == len(lines) && continuesFrame(lines[last], text) {
			lines[last] += " " + strings.TrimSpace(text)
			continue
		}
		lines = append(lines, text)
		if userFrame.MatchString(text) || strings.Contains(text, "what():") {
			keep = len(lines)
		}
	}
	return lines[:keep]
}

// assertionGoesOn reports whether h is an assertion's message that was wrapped, and the lines lack its end.
func assertionGoesOn(h header, lines []string) bool {
	return h.keyword == "Assertion" && len(strings.Join(lines[:min(len(lines), wrapLines)], " ")) < len(h.groups[0])
}

// takeAbort consumes a program's last message, and the report of the abort that they led to if there is one.
func (c *cursor) takeAbort(h header) []string {
	lines := c.takeUser(h, noteLines)
	if next, found := c.header(); found && abortReport.MatchString(next.groups[0]) {
		lines = append(lines, c.takeUser(next, maxGap)...)
	}
	return lines
}

// continuesFrame reports whether text is the rest of a frame that a mail program wrapped.
func continuesFrame(previous, text string) bool {
	m := userFrame.FindStringSubmatch(buildID.ReplaceAllString(previous, ""))
	if m == nil || text == "" || userFrame.MatchString(text) {
		return false
	}
	return frameTail.MatchString(text) || !module.MatchString(m[3]) && !location.MatchString(m[3])
}

// readUserStacks gives the report its text and its stacks.
func readUserStacks(lines []string, r *Report) {
	var b body
	var heading, lastPC string
	for i, text := range lines {
		text = buildID.ReplaceAllString(text, "")
		m := userFrame.FindStringSubmatch(text)
		if m == nil {
			if text != "" || !continuesStack(lines[i+1:]) {
				b.addText(text)
				heading += text + "\n"
			}
			continue
		}
		if m[1] == "0" || len(b.stacks) == 0 {
			b.beginStack(userStackLabel(heading, len(b.stacks) == 0))
		}
		frame, offset := parseUserFrame(m[3])
		pc := m[2] + offset
		// An inlined call shares its address with its caller. So does a function that calls itself.
		if n := len(b.pending); n > 0 && pc != "" && pc == lastPC && b.pending[n-1].Function != frame.Function {
			b.pending[n-1].Inline = true
		}
		b.addFrame(text, frame)
		heading = ""
		lastPC = pc
	}
	b.fill(r)
}

// continuesStack tells a blank line that pasting put between two frames from one that ends a stack.
func continuesStack(rest []string) bool {
	if len(rest) == 0 {
		return false
	}
	m := userFrame.FindStringSubmatch(rest[0])
	return m != nil && m[1] != "0"
}

func userStackLabel(heading string, first bool) string {
	label := nameOf(heading, stackLabels, "other")
	if first && !strings.HasPrefix(label, "leaked") {
		return "crash"
	}
	return label
}

// parseUserFrame reads what follows a frame's number and address: "function file:line:column (module+offset)".
func parseUserFrame(text string) (frame Frame, offset string) {
	if m := module.FindStringSubmatch(text); m != nil {
		text = strings.TrimSuffix(text, m[0])
		offset = m[2]
		frame.Runtime = systemModule.MatchString(m[1] + m[3])
	}
	frame.Function = strings.TrimSuffix(text, " <null>")
	if m := location.FindStringSubmatch(frame.Function); m != nil {
		frame.Function = m[1] + m[4]
		frame.File = m[2] + m[5]
		frame.Line, _ = strconv.Atoi(m[3])
		if m := spilledPath.FindStringSubmatch(frame.Function); m != nil && !nameGoesOn.MatchString(frame.Function) {
			frame.Function = m[1]
			frame.File = m[2] + " " + frame.File
		}
	}
	// gdb gives the arguments' values after a space; a C++ signature has no such space.
	if name, _, found := strings.Cut(frame.Function, " ("); found && !strings.Contains(name, "(") {
		frame.Function = name
	}
	if frame.Function == "<null>" || frame.Function == "??" {
		frame.Function = ""
	}
	frame.Runtime = frame.Runtime || systemFile.MatchString(frame.File) ||
		systemFunction.MatchString(qualifiedName(frame.Function)) || frame.Function == "main" && frame.File == ""
	frame.Function = shorten(frame.Function, maxTextLine)
	frame.File = shorten(frame.File, maxTextLine)
	return frame, offset
}
