package crash

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	// unknownFault is the Kind of a stack that was pasted without the line that says what stopped the program.
	unknownFault = "backtrace"
	// debuggerGap is the most lines between a debugger's frames: local variables, or a list of loaded libraries.
	debuggerGap = 1000
	// endlessCalls is how often a function must have called itself for a SIGSEGV to count as a stack overflow.
	endlessCalls = 20
)

// debuggerRules read gdb, lldb, systemd-coredump and Android's tombstones.
// A pattern may have the groups "signal" and "thread".
func debuggerRules() []rule {
	const (
		signal = `(?P<signal>` + fatalSignals + `)`
		gdb    = `(?:Program|Thread (?P<thread>[\d.]+)(?: "[^"]*")?) (?:received|terminated with) signal SIG` +
			`(?P<signal>SEGV|ABRT|BUS|FPE|ILL)` // a SIGTRAP here is usually a breakpoint
		lldb = `(?:\* )?thread #(?P<thread>\d+)[,:][^#]*?stop reason = (?P<signal>signal SIG(?:SEGV|ABRT|BUS|FPE|ILL)` +
			`|EXC_(?:BAD_ACCESS|BAD_INSTRUCTION|ARITHMETIC)|hit program assert)`
		android  = `signal \d+ \(SIG` + signal + `\), code -?\d`
		firstGDB = `#0\s+(?:0x[0-9a-f]+ in )?[^\s#][^#\n]*?` + gdbArguments
	)
	start := func(keyword, pattern string) rule {
		return rule{keyword: keyword, pattern: wrappable(pattern), read: readDebugger}
	}
	// Such a line may begin a report, but also comes again within one.
	part := func(keyword, pattern string) rule {
		r := start(keyword, pattern)
		r.vague = true
		return r
	}
	stack := func(keyword, pattern string) rule {
		r := part(keyword, pattern)
		r.stackOnly = true
		r.lastResort = true
		return r
	}
	return []rule{
		start("SIG", gdb),
		part("reason", lldb),
		start("Fatal", `Fatal `+android),
		part("SIG", android),
		start("Signal:", `Signal: \d+ \(`+signal+`\)$`),
		stack("dumped", `Process \d+ \(.*\) of user \d+ dumped core`),
		stack("trace", `Stack trace of thread \d+:`),
		stack("Thread", gdbThread),
		stack("thread", `(?:\* )?thread #\d+(?:, (?:name|queue|stop reason) =|: tid =)`),
		stack("#0", `(?:\* )?frame #0: 0x`),
		stack("#0", `#00 pc [0-9a-f]{8}`),
		stack("#0", firstGDB),
	}
}

var (
	debuggerSignals = []phrase{
		when(`SEGV|BAD_ACCESS`, "SIGSEGV"), when(`ABRT|assert`, "SIGABRT"), when(`BUS`, "SIGBUS"),
		when(`FPE|ARITHMETIC`, "SIGFPE"), when(`ILL|BAD_INSTRUCTION`, "SIGILL"), when(`TRAP`, "SIGTRAP"),
		when(`SYS`, "SIGSYS"),
	}
	// stopLine matches how gdb says where the program stopped: frame 0, without its number.
	stopLine = regexp.MustCompile(`^\s*(0x[0-9a-f]+ in\b|[A-Za-z_(].*?` + gdbArguments + `)`)
	// heapCheck holds the functions in which the C library aborts because memory was damaged or misused.
	heapCheck = regexp.MustCompile(`(^|_)(c?free|malloc|calloc|realloc|chk_fail)($|_)`)
	// deliberateDeath holds the functions by which a program ends itself.
	deliberateDeath = regexp.MustCompile(`(^|_)(abort|raise|pthread_kill|tgkill|kill)($|_)`)
)

func readDebugger(c *cursor, h header) *Report {
	lines, stop := c.takeBacktrace(h)
	b := splitThreads(stop, lines)
	signal := nameOf(stop.group("signal"), debuggerSignals, c.signal)
	r := &Report{Title: unknownFault, Kind: unknownFault, Class: Other, Signal: anySignal}
	if signal != "" {
		r = signalReport(signal)
	}
	threads := b.fill(r)
	// Without a stack, these lines say nothing, or may be a program's own chatter.
	if len(r.Stacks) == 0 && (stop.stackOnly || h.keyword == "Signal:" && len(lines) == 1) {
		return nil
	}
	markCrashHandler(r.Frames())
	recurs := func(f Frame) bool { return f.Repeats >= endlessCalls }
	switch {
	case signal == "SIGABRT" && diedIn(r.Frames(), heapCheck) && !diedIn(r.Frames(), assertFunction):
		r.Class = BadAccess
	case signal == "SIGSEGV" && slices.ContainsFunc(r.Frames(), recurs):
		r.Class = StackOverflow
	}
	r.Title += r.titleSuffix()
	if len(r.Frames()) == 0 && threads > 0 {
		r.Title += " in an unknown thread"
		r.Text = joinTexts(fmt.Sprintf("[Nothing shows that any of the %d thread(s) below crashed]\n", threads), r.Text)
	}
	return r
}

// takeBacktrace consumes what a debugger printed, up to its last frame.
// It also returns the header that names the signal, which lldb may print after other threads, or else h.
func (c *cursor) takeBacktrace(h header) (lines []string, stop header) {
	stop = h
	prefix := marginLike(h.prefix)
	lines = []string{c.peek(0).text[len(h.prefix):]}
	keep := 1 // how many of the lines are known to belong to the report
	sawFrame := isUserFrame(lines[0])
	inProse := false // whether a code block has ended since the last frame
	for c.advance(); c.peek(0) != nil && len(lines) < min(keep+debuggerGap, maxReportLines); c.advance() {
		text := prefix.strip(c.peek(0))
		if text == "" {
			continue
		}
		next, isHeader := c.header()
		if isHeader && !next.vague {
			break
		}
		if isHeader && stop.stackOnly && next.group("signal") != "" {
			stop = next
		}
		last := len(lines) - 1
		if keep == len(lines) && continuesFrame(lines[last], text) {
			lines[last] += " " + strings.TrimSpace(text)
			continue
		}
		if !sawFrame && len(lines) < noteLines && stopLine.MatchString(text) && !isUserFrame(text) {
			text = "#0  " + strings.TrimSpace(text)
		}
		frame, isFrame := splitFrame(text)
		if isFrame && inProse && !frame.first {
			break // such as "#12 is related"
		}
		inProse = !isFrame && (inProse || strings.HasPrefix(text, "```"))
		lines = append(lines, text)
		if isFrame || strings.Contains(text, "dumped core") {
			keep = len(lines)
		}
		sawFrame = sawFrame || isFrame
	}
	return lines[:keep], stop
}

// markCrashHandler sets aside a program's signal handler that ended it on purpose. The fault is below the handler.
func markCrashHandler(frames []Frame) {
	handler := slices.IndexFunc(frames, isSignalFrame)
	if handler < 0 || !diedIn(frames, deliberateDeath) || diedIn(frames, assertFunction) {
		return
	}
	for i := range handler {
		frames[i].Runtime = true
	}
}

func isSignalFrame(frame Frame) bool {
	return frame.Function == signalFrame || frame.Function == "_sigtramp" || frame.Function == "__restore_rt"
}
