package crash

import (
	"regexp"
	"slices"
	"strings"
)

const (
	// kernelGap is the most lines between a report's frames: two register dumps, or a list of held locks.
	kernelGap = 60
	// preambleLines is how many of a task's earlier messages are kept. They often say what it was doing.
	preambleLines = 5
)

var (
	// wrappedEnd matches the end of a frame that a mail program moved to a line of its own.
	wrappedEnd = regexp.MustCompile(`^(\S+\.[chS]:\d+( \[inline\])?|\[inline\])$`)
	// awaitsFunction matches a line that goes on with a function, which would pass for a frame if it were wrapped.
	awaitsFunction = regexp.MustCompile(`(, at:| in| at| at \(\d+\): \S+|^WARNING: CPU: \d+ PID: \d+ at \S+)$`)
	// stackWords matches the raw stack that 32-bit Arm prints before the trace. It can be longer than kernelGap.
	stackWords = regexp.MustCompile(`^[0-9a-f]{4}:( +[0-9a-f]{8})+$`)

	reportEnd = regexp.MustCompile(
		"^(={20,}$|---\\[ end |---$|-- ?$|```|Memory state around|-+\\[ cut here|Code disassembly)")
	// followOn holds the headers that are part of the report above them, if it has not shown its trace yet.
	followOn = regexp.MustCompile(
		`^(invalid opcode|Kernel panic|Internal error|PANIC: double|unregister_netdevice|kernel BUG at \S*rust/)`)
	// worthKeeping holds what may follow a report's last frame and still belong to it.
	worthKeeping = regexp.MustCompile(`^(The buggy address|(Read|Write) of size|\s*which belongs` +
		`|\s*(freed |allocated )?\d+-byte region|\s*#\d+: |Bytes \d+-|value changed)`)
	// explanation holds the messages that the kernel prints just before a report, about it.
	explanation = regexp.MustCompile(
		`^(list_(add|del) |ODEBUG: |refcount_t: |usercopy: |kobject|DEBUG_LOCKS_WARN_ON|memcpy: |VERIFY|ASSERT)`)
	// boilerplate holds the lines that say nothing about a bug.
	boilerplate = regexp.MustCompile(
		`^\s*(</?(TASK|IRQ|NMI)>|Hardware name: .*|Modules linked in:|-+\[ cut here \]-+|={20,})$`)
)

// preamble returns the messages before the current line that bear on it.
func (c *cursor) preamble() []string {
	first := c.peek(0)
	var texts []string
	for _, l := range slices.Backward(c.behind) {
		if l.clean().caller != first.caller || boilerplate.MatchString(l.text) {
			continue
		}
		related := l.printk && first.printk || explanation.MatchString(l.text)
		if len(texts) == preambleLines || isKernelFrame(l.text) || !related {
			break
		}
		texts = append(texts, l.text)
	}
	slices.Reverse(texts)
	return texts
}

// takeKernel consumes a report's lines, and returns them without those of other tasks and CPUs.
func (c *cursor) takeKernel(h header) []string {
	prefix := marginLike(h.prefix)
	caller := c.peek(0).caller
	lines := []string{c.peek(0).text[len(h.prefix):]}
	keep := 1          // how many of the lines are known to belong to the report
	sawTrace := false  // whether a frame of a call trace has come
	otherCPUs := false // whether the other CPUs have been asked for their stacks
	c.advance()
	for seen := 0; c.peek(0) != nil && countWritten(lines[keep:]) < kernelGap && seen < maxReportLines; seen++ {
		l := c.peek(0).clean()
		ours := caller == "" || l.caller == "" || l.caller == caller || otherCPUs && l.caller[0] == 'C'
		if !ours {
			c.advance()
			continue
		}
		text := prefix.strip(l)
		previous := lines[len(lines)-1]
		if stackWords.MatchString(text) || text == "" && previous == "" {
			c.advance()
			continue
		}
		ended := sawTrace && reportEnd.MatchString(text) || strings.HasPrefix(text, injectionKeyword)
		if ended || c.beginsOtherReport(h, previous, sawTrace) {
			break
		}
		c.advance()
		if !l.printk && continuesLine(previous, text) {
			text = previous + " " + text
			lines = lines[:len(lines)-1]
		}
		lines = append(lines, text)
		isFrame := isKernelFrame(text)
		nearHeader := !sawTrace && l.printk && len(lines) <= wrapLines
		if isFrame || worthKeeping.MatchString(text) || nearHeader {
			keep = len(lines)
		}
		sawTrace = sawTrace || isFrame && !isFaultingInstruction(text)
		otherCPUs = otherCPUs || strings.HasPrefix(text, "Sending NMI from CPU")
	}
	return lines[:keep]
}

// countWritten counts the lines that are not blank, since pasting may add any number of those.
func countWritten(lines []string) int {
	count := 0
	for _, text := range lines {
		if text != "" {
			count++
		}
	}
	return count
}

// continuesLine reports whether text is the rest of a line that a mail program wrapped.
func continuesLine(previous, text string) bool {
	if wrappedEnd.MatchString(text) {
		return true
	}
	if _, caller := splitArmCall(previous + " " + text); caller != "" && !isKernelFrame(previous) {
		return isKernelFrame(caller)
	}
	return isKernelFrame(text) && awaitsFunction.MatchString(previous) && !isFaultingInstruction(text)
}

// beginsOtherReport reports whether the current line begins another report than the one that h began.
func (c *cursor) beginsOtherReport(h header, previous string, sawTrace bool) bool {
	next, found := c.header()
	switch {
	case !found || next.vague:
		return false
	case next.keyword == "unreferenced" && h.keyword == next.keyword:
		return false // each leaked object has a header
	case strings.HasSuffix(previous, "[inline]") && !sawTrace:
		return false // so has each inlined call
	}
	return sawTrace || !followOn.MatchString(next.groups[0])
}
