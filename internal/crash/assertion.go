package crash

import (
	"regexp"
	"strings"
)

// assertionKeyword fits both the wordings that begin with a capital and those that do not.
const assertionKeyword = "ssertion"

// abortRules read the last words of a program that is about to call abort.
func abortRules() []rule {
	const (
		program = `(?:\S+: )?`
		place   = `(?P<file>\S+):(?P<line>\d+):`
		// A C++ signature holds colons only in pairs, or in the place of a lambda.
		function   = `(?P<function>(?:[^:]|::|:\d+:\d+\))+?)`
		expression = `(?P<expression>(?s:.+?))`

		// libstdc++ and libc++ each have their own words for an uncaught exception.
		gnuException  = `terminate called (?:after throwing an instance of '([^']+)'|without an active exception)`
		llvmException = `libc\+\+abi\S* terminating (?:with|due to) uncaught exception of type ((?:[^:\n]|::)+)`
	)
	list := []rule{
		{keyword: "terminate", pattern: wrappable(gnuException), read: readException},
		{keyword: "terminating", pattern: wrappable(llvmException), read: readException},
	}
	for _, wording := range []string{
		// glibc and libstdc++.
		program + place + ` (?:` + function + ": )?Assertion [`'‘]" + expression + "['’] failed",
		// macOS and FreeBSD.
		`Assertion failed: \(` + expression + `\), (?:function (?P<function>\S+), )?` + fileAndLine,
		// Windows.
		`Assertion failed: ` + expression + `, ` + fileAndLine,
		// musl.
		`Assertion failed: ` + expression + ` \((?P<file>[^\s:]+): (?P<function>\S+): (?P<line>\d+)\)`,
		// NetBSD, OpenBSD and newlib.
		`assertion "` + expression + `" failed: file "(?P<file>[^"]+)", line (?P<line>\d+)` +
			`(?:, function:? "?(?P<function>\w+)"?)?`,
		// GLib.
		`(?:[\w-]+:)?ERROR:` + place + `(?P<function>[^\s:]+): assertion failed:? \(` + expression + `\)(?::|$)`,
	} {
		list = append(list, rule{keyword: assertionKeyword, pattern: wrappable(wording), read: readAssertion})
	}
	return list
}

const fileAndLine = `file (?P<file>[^,]+), line (?P<line>\d+)`

var (
	// abortReport matches the first line of a report that may be about the abort that a message led to.
	abortReport = anyOf(`ERROR:\s(\w+Sanitizer:\sABRT|libFuzzer:\sdeadly)`, `\bSIGABRT\b|\(ABRT\)|hit\sprogram\sassert`)
	// assertFunction holds what the assert macros of the common C libraries call.
	assertFunction = regexp.MustCompile(
		`^(__GI_)?(__assert(_fail|_perror_fail|_rtn|_func|2|13)?|_w?assert|g_assertion_message\w*)$|__glibcxx_assert`)
)

func readAssertion(c *cursor, h header) *Report {
	expression := strings.Join(strings.Fields(h.group("expression")), " ")
	r := &Report{Kind: "assertion", Class: Abort, Signal: "SIGABRT", Detail: expression}
	c.readAbort(h, r)
	r.locateAt(h.group("function"), h.group("file"), h.group("line"))
	r.Title = "assertion `" + shorten(r.Detail, maxTitle/2) + "' failed" + r.titleSuffix()
	return r
}

func readException(c *cursor, h header) *Report {
	r := &Report{Kind: "uncaught exception", Class: Abort, Signal: "SIGABRT", Detail: h.groups[1]}
	if r.Detail == "std::bad_alloc" {
		r.Class = OutOfMemory
	}
	c.readAbort(h, r)
	r.Title = strings.TrimSpace(r.Kind+" "+shorten(r.Detail, maxTitle/2)) + r.titleSuffix()
	return r
}

// readAbort gives the report a program's last message, and the stack of the abort that followed if a tool showed it.
func (c *cursor) readAbort(h header, r *Report) {
	readUserStacks(c.takeUser(h, noteLines), r)
	next, found := c.nextHeader(maxGap)
	if !found || !next.stackOnly && !abortReport.MatchString(next.groups[0]) {
		return
	}
	if abort := next.read(c, next); abort != nil && len(abort.Stacks) > 0 {
		r.Stacks = abort.Stacks
		r.Text = joinTexts(r.Text, abort.Text)
	}
}

// assertionGoesOn reports whether h is an assertion's message that was wrapped, and the lines lack its end.
func assertionGoesOn(h header, lines []string) bool {
	taken := strings.Join(lines[:min(len(lines), wrapLines)], " ")
	return h.keyword == assertionKeyword && len(taken) < len(h.groups[0])
}

// nameSilentAssertion retitles an abort whose stack shows a failed assertion. The message is missing when
// only the tool's report was pasted, or when the program's standard error went elsewhere.
func (r *Report) nameSilentAssertion() {
	if r.Kernel || r.Kind == "assertion" || !diedIn(r.Frames(), assertFunction) {
		return
	}
	if r.Signal == "SIGABRT" || r.Signal == anySignal {
		r.Kind = "assertion"
		r.Class = Abort
		r.Signal = "SIGABRT"
		r.Title = "assertion failed" + r.titleSuffix()
	}
}
