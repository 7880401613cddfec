package crash

import "strings"

const (
	injectionKeyword = "FAULT_INJECTION"
	// injectionHead is the most lines that come before the trace of a forced failure.
	injectionHead = 10
)

// injectionRule reads the trace of a call that the kernel was told to fail. That is no crash, but may cause one.
var injectionRule = rule{
	keyword: injectionKeyword, pattern: wrappable(injectionKeyword + `: forcing a failure`), vague: true,
	read: readInjection,
}

// readInjection leaves the trace in the cursor, for the report that follows it.
func readInjection(c *cursor, _ header) *Report {
	caller := c.peek(0).caller
	lines := []string{c.peek(0).text}
	c.advance()
	sawFrame := false
	for ; c.peek(0) != nil && len(lines) < maxFrames; c.advance() {
		l := c.peek(0).clean()
		isFrame := isKernelFrame(l.text)
		if h, found := c.header(); found && !isFrame && !traceHeading.MatchString(h.groups[0]) {
			break
		}
		if l.caller != caller {
			continue
		}
		if !isFrame && !boilerplate.MatchString(l.text) && (sawFrame || len(lines) > injectionHead) {
			break
		}
		sawFrame = sawFrame || isFrame
		lines = append(lines, l.text)
	}
	var trace Report
	readKernelStacks(nil, lines, &trace)
	c.injection = strings.TrimSpace(trace.Text)
	return nil
}
