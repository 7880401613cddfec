package crash

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	// kernelGap is the most lines between a report's frames: two register dumps, or a list of held locks.
	kernelGap = 60
	// preambleLines of a task's earlier messages often say what it was doing.
	preambleLines = 5
)

var (
	kernelFrame = regexp.MustCompile(`^\s*(RIP: 0010:)?(?:\[<[^>]+>\] *)*(\? )?([A-Za-z_][\w.]*)(\+0x[0-9a-f]+/0x[0-9a-f]+)?` +
		// scripts/decode_stacktrace.sh lists the inlined places in brackets, the function's own last.
		`(?: \[\w+\])?(?: (\((?:\S+:\d+ (?:\(discriminator \d+\) )?)*)?([^\s:]+\.(?:[chS]|rs)):(\d+)\S*)?( \[inline\])?( [(\[].*)?$`)
	wrappedEnd = regexp.MustCompile(`^(\S+\.[chS]:\d+( \[inline\])?|\[inline\])$`)
	// Lines that go on with a function, which would pass for a frame on a line of its own.
	awaitsFunction = regexp.MustCompile(`(, at:| in| at| at \(\d+\): \S+|^WARNING: CPU: \d+ PID: \d+ at \S+)$`)

	traceHeading = regexp.MustCompile(`^\s*(CPU: \d+ .*Comm: |task:|Call [Tt]race:|NMI backtrace for|stack backtrace:)`)
	kernelLabels = []phrase{
		when(`^\s*[Aa]llocated( by task|:)`, "allocated"),
		when(`^\s*[Ff]reed( by task|:)`, "freed"),
		when(`^\s*backtrace( \(crc \w+\))?:`, "leaked"),
		when(`^Uninit was stored`, "stored"),
		when(`^(Uninit was|Local variable .*) created at`, "origin"),
		when(`^(read|write|assert).* to 0x\w+ of \d+ bytes by`, "access"),
		when(`ast potentially related work`, "related work"),
		when(`^page last allocated`, "page allocated"),
		when(`^page last free`, "page freed"),
		when(`^-> #\d| at:$`, "lock"),
		when(`grace-period kthread stack dump`, "grace-period thread"),
	}

	reportEnd = regexp.MustCompile("^(={20,}$|---\\[ end |---$|-- ?$|```|Memory state around|-+\\[ cut here|Code disassembly)")
	// followOn holds the headers that are part of the report above them, if it has not shown its trace yet.
	followOn = regexp.MustCompile(`^(invalid opcode|Kernel panic|Internal error|PANIC: double|unregister_netdevice)`)
	// worthKeeping holds what may follow a report's last frame and still belong to it.
	worthKeeping = regexp.MustCompile(`^(The buggy address|(Read|Write) of size|\s*which belongs|\s*(freed |allocated )?\d+-byte region|\s*#\d+: |Bytes \d+-|value changed)`)
	// explanation holds the messages that the kernel prints just before a report, about it.
	explanation = regexp.MustCompile(`^(list_(add|del) |ODEBUG: |refcount_t: |usercopy: |kobject|DEBUG_LOCKS_WARN_ON|memcpy: )`)
	chaff       = regexp.MustCompile(`^\s*(</?(TASK|IRQ|NMI)>|Hardware name: .*|Modules linked in:|-+\[ cut here \]-+|={20,})$`)
)

// preamble returns the messages before the current line that bear on it.
func (c *cursor) preamble() []string {
	first := c.peek(0)
	var texts []string
	for _, l := range slices.Backward(c.behind) {
		if l.clean().caller != first.caller || chaff.MatchString(l.text) {
			continue
		}
		_, isFrame := parseKernelFrame(l.text)
		related := l.printk && first.printk || explanation.MatchString(l.text)
		if len(texts) == preambleLines || isFrame || !related {
			break
		}
		texts = append(texts, l.text)
	}
	slices.Reverse(texts)
	return texts
}

// takeKernel consumes a report's lines, and returns them without those of other tasks and CPUs.
func (c *cursor) takeKernel(h header) []string {
	prefix, caller := prefixLike(h.prefix), c.peek(0).caller
	lines := []string{c.peek(0).text[len(h.prefix):]}
	keep, traced, otherCPUs := 1, false, false
	c.advance()
	for seen := 0; c.peek(0) != nil && len(lines) < keep+kernelGap && seen < maxReportLines; seen++ {
		l := c.peek(0).clean()
		if ours := caller == "" || l.caller == "" || l.caller == caller || otherCPUs && l.caller[0] == 'C'; !ours {
			c.advance()
			continue
		}
		text, last := prefix.ReplaceAllString(l.text, ""), len(lines)-1
		if traced && reportEnd.MatchString(text) || strings.HasPrefix(text, "FAULT_INJECTION") ||
			c.interrupts(h, lines[last], traced) {
			break
		}
		c.advance()
		if !l.printk && continuesLine(lines[last], text) {
			text, lines = lines[last]+" "+text, lines[:last]
		}
		lines = append(lines, text)
		_, isFrame := parseKernelFrame(text)
		if isFrame || worthKeeping.MatchString(text) || !traced && l.printk && len(lines) <= wrapLines {
			keep = len(lines)
		}
		keep = min(keep, len(lines))
		traced = traced || isFrame && !strings.HasPrefix(text, "RIP")
		otherCPUs = otherCPUs || strings.HasPrefix(text, "Sending NMI from CPU")
	}
	return lines[:keep]
}

// continuesLine reports whether text is the rest of a line that a mail program wrapped.
func continuesLine(previous, text string) bool {
	if wrappedEnd.MatchString(text) {
		return true
	}
	_, isFrame := parseKernelFrame(text)
	return isFrame && awaitsFunction.MatchString(previous) && !strings.HasPrefix(text, "RIP")
}

// interrupts reports whether the current line begins another report than the one that h began.
func (c *cursor) interrupts(h header, previous string, traced bool) bool {
	next, found := c.header()
	switch {
	case !found || next.vague:
		return false
	case next.keyword == "unreferenced" && h.keyword == next.keyword:
		return false // each leaked object has a header
	case strings.HasSuffix(previous, "[inline]") && !traced:
		return false // so has each inlined call
	}
	return traced || !followOn.MatchString(next.groups[0])
}

func readKernelStacks(preamble, lines []string, r *Report) {
	var b body
	for _, text := range preamble {
		b.addText(text)
	}
	// A trace has several headings, and the faulting instruction comes between them.
	b.beginStack("crash")
	inHeadings := true
	for _, text := range lines {
		switch frame, isFrame := parseKernelFrame(text); {
		case chaff.MatchString(text) || isFrame && frame == Frame{}:
		case isFrame:
			b.addFrame(text, frame)
			inHeadings = inHeadings && strings.HasPrefix(text, "RIP")
		default:
			b.addText(text)
			if label := nameOf(text, kernelLabels, ""); label != "" {
				b.beginStack(label)
				inHeadings = label == "grace-period thread"
			} else if traceHeading.MatchString(text) && !inHeadings {
				b.beginStack("crash")
				inHeadings = true
			}
		}
	}
	b.fill(r)
	r.putCrashFirst()
	r.markKernelRuntime()
}

// parseKernelFrame returns an empty frame for one that the unwinder only guessed at.
func parseKernelFrame(text string) (frame Frame, isFrame bool) {
	m := kernelFrame.FindStringSubmatch(text)
	if m == nil || m[4] == "" && m[5] == "" && m[8] == "" {
		return Frame{}, false
	}
	if m[2] != "" || strings.HasSuffix(text, "(unreliable)") {
		return Frame{}, true
	}
	frame = Frame{Function: shorten(m[3], maxTextLine), File: shorten(m[6], maxTextLine), Inline: m[8] != ""}
	frame.Line, _ = strconv.Atoi(m[7])
	return frame, true
}

// putCrashFirst moves the first trace ahead of the stacks that lockdep prints before it, and names the later ones.
func (r *Report) putCrashFirst() {
	at := slices.IndexFunc(r.Stacks, func(s Stack) bool { return s.Label == "crash" || s.Label == "access" })
	if at < 0 {
		return
	}
	first := Stack{Label: "crash", Frames: r.Stacks[at].Frames}
	r.Stacks = slices.Delete(r.Stacks, at, at+1)
	for i, stack := range r.Stacks {
		switch stack.Label {
		case "crash":
			r.Stacks[i].Label = "other task"
		case "access":
			r.Stacks[i].Label = "other access"
		}
	}
	r.Stacks = slices.Insert(r.Stacks, 0, first)
}

func (r *Report) markKernelRuntime() {
	for _, stack := range r.Stacks {
		interrupt := len(stack.Frames) - len(pastInterrupt(r, stack.Frames))
		inRuntime := false
		for i, frame := range slices.Backward(stack.Frames) {
			runtime := i < interrupt || kernelRuntime.MatchString(qualifiedName(frame.Function))
			if !frame.Inline {
				inRuntime = runtime
			}
			stack.Frames[i].Runtime = runtime || inRuntime
		}
	}
}
