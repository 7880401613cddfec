package crash

import (
	"bytes"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// anySignal stands for the signal that libFuzzer caught and does not name.
	anySignal = "unknown"
	// outputTail is how many bytes are kept of the output of a run that died without a report.
	outputTail = 2048
)

// FromSignal describes a run that a signal killed before it could report anything.
func FromSignal(sig syscall.Signal, output []byte) *Report {
	name := unix.SignalName(sig)
	if name == "" {
		name = sig.String()
	}
	return signalReport(name).withOutput(output)
}

// FromTimeout describes a run that had to be stopped.
func FromTimeout(output []byte) *Report { return timeoutReport().withOutput(output) }

// FromOutOfMemory describes a run that was killed for the memory it used.
func FromOutOfMemory(output []byte) *Report { return outOfMemoryReport().withOutput(output) }

func timeoutReport() *Report { return &Report{Title: "timeout", Kind: "timeout", Class: Hang} }

func outOfMemoryReport() *Report {
	return &Report{Title: "out of memory", Kind: "out-of-memory", Class: OutOfMemory, Signal: "SIGKILL"}
}

func signalReport(name string) *Report {
	r := newUserReport(strings.TrimPrefix(name, "SIG"), Other)
	r.Title = "fatal signal " + name
	r.Signal = name
	return r
}

func (r *Report) withOutput(output []byte) *Report {
	r.Text = r.Title + "\n"
	if tail := printable(string(output[max(0, len(output)-outputTail):])); tail != "" {
		r.Text += "The output ended with:\n" + tail + "\n"
	}
	return r
}

var (
	shellSignals = []phrase{
		when(`Segmentation|SegFault`, "SIGSEGV"), when(`Bus error`, "SIGBUS"), when(`Illegal`, "SIGILL"),
		when(`Floating`, "SIGFPE"), when(`Trace/`, "SIGTRAP"), when(`Killed`, "SIGKILL"),
	}
	sanitizerFailure = anyOf(
		`ReserveShadowMemoryRange failed`,
		`Shadow memory range interleaves`,
		`Sanitizer failed to allocate .* at address`,
		`LeakSanitizer (has encountered a fatal error|does not work under ptrace)`,
		`FATAL: \w+Sanitizer`,
		`FATAL: Code \S+ is out of application range`,
		`Sanitizer:? CHECK failed`,
		`ASan runtime does not come first`,
		`linked against incompatible ASan runtimes`,
		`Sanitizer: failed to (read|parse)`,
		`ERROR: Flag parsing failed`,
		`error while loading shared libraries: lib([almt]san|ubsan|clang_rt)`,
		// Too much address randomisation makes older runtimes fault inside their own handler, for ever.
		`(\w+Sanitizer:DEADLYSIGNAL\r?\n){3}`,
	)
)

// deathRules read what a shell, glibc or timeout(1) says of a program with no sanitizer.
func deathRules() []rule {
	const (
		job  = `(?:\S+: line \d+: +\d+ |^\[\d+\]\S* +(?:\d+ +)?|make\S*: \*\*\* \[.*\] )`
		core = `(?: +\(core dumped\))`
	)
	signal := func(keyword, words string) rule {
		return noticeRule(keyword, job+words+`|^[\t\x20]*`+words+`(?:: \d+)?`+core+`?$`, shellReport)
	}
	outOfMemory := func(string) *Report { return outOfMemoryReport() }
	return []rule{
		signal("Segmentation", "Segmentation fault"),
		signal("Bus", "Bus error"),
		signal("Illegal", "Illegal instruction"),
		signal("Floating", "Floating point exception"),
		signal("Trace/", "Trace/breakpoint trap"),
		signal("Killed", "Killed"),
		// Programs print a bare "Aborted" for reasons of their own.
		noticeRule("Aborted", job+`Aborted|^Aborted`+core, shellReport),
		noticeRule("timeout:", `^timeout: sending signal \w+ to command`,
			func(string) *Report { return timeoutReport() }),
		noticeRule("Killed", `[Oo]ut of memory: Killed process \d+`, outOfMemory),
		noticeRule("Sanitizer",
			`Sanitizer: hard rss limit exhausted|ERROR: \w+Sanitizer failed to allocate \S+ \S+ bytes of`, outOfMemory),
		noticeRule("Sanitizer", `Sanitizer: nested bug in the same thread`,
			func(string) *Report { return signalReport("SIGSEGV") }),
	}
}

// noticeRule recognises a single line that says how a program died. describe is given the text that matched.
func noticeRule(keyword, pattern string, describe func(notice string) *Report) rule {
	read := func(c *cursor, h header) *Report {
		output := c.recentOutput()
		c.advance()
		if _, failed := SanitizerFailure(output); failed {
			return nil
		}
		r := describe(h.groups[0])
		c.signal = r.Signal
		return r.withOutput(output)
	}
	return rule{keyword: keyword, pattern: wrappable(pattern), read: read, lastResort: true}
}

func shellReport(notice string) *Report { return signalReport(nameOf(notice, shellSignals, "SIGABRT")) }

// recentOutput returns the current line and the few before it.
func (c *cursor) recentOutput() []byte {
	var output []byte
	for _, l := range c.behind[max(0, len(c.behind)-noteLines):] {
		output = append(output, l.clean().text+"\n"...)
	}
	return append(output, c.peek(0).clean().text...)
}

// SanitizerFailure returns the line in which a sanitizer says that it could not start or do its work.
// Such a run is neither a crash nor a pass.
func SanitizerFailure(output []byte) (line string, failed bool) {
	span := sanitizerFailure.FindIndex(output)
	if span == nil {
		return "", false
	}
	lineStart := bytes.LastIndexByte(output[:span[0]], '\n') + 1
	line, _, _ = strings.Cut(string(output[lineStart:]), "\n")
	return shorten(printable(line), maxTextLine), true
}
