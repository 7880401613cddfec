package crash

import (
	"strings"
)

const (
	// maxGap is the most lines between a report's stacks; ASan lists a frame's variables there.
	maxGap = 100
	// noteLines is the most lines between a one-line message and the stack or report that belongs to it.
	noteLines = 8
)

var stackLabels = []phrase{
	when(`freed by|deallocated by|size \S+ free'd`, "freed"),
	when(`Indirect leak`, "leaked indirectly"),
	when(`Direct leak|definitely lost`, "leaked"),
	when(`allocated by|heap allocation|(size \S+|was) alloc'd`, "allocated"),
	when(`Previous (atomic )?(read|write)`, "other access"),
	when(`stored to memory`, "stored"),
	when(`value was created`, "origin"),
	when(`in stack of thread`, "owner of the variable"),
	when(`[Tt]hread T\d+.* created by`, "thread created"),
	when(`acquired|Mutex M\d+`, "lock"),
}

// takeUser consumes a report's lines, up to its summary or its last frame.
// It gives up after gap lines with no frame.
func (c *cursor) takeUser(h header, gap int) []string {
	prefix := marginLike(h.prefix)
	lines := []string{c.peek(0).text[len(h.prefix):]}
	keep := 1 // how many of the lines are known to belong to the report
	for c.advance(); c.peek(0) != nil && len(lines) < min(keep+gap, maxReportLines); c.advance() {
		text := prefix.strip(c.peek(0))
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
		if isUserFrame(text) || strings.Contains(text, "what():") {
			keep = len(lines)
		}
	}
	return lines[:keep]
}

// readUserStacks gives the report its text and its stacks.
func readUserStacks(lines []string, r *Report) {
	var b body
	var heading, lastPC string
	for i, text := range lines {
		text = buildID.ReplaceAllString(text, "")
		line, isFrame := splitFrame(text)
		if !isFrame {
			if text != "" || !continuesStack(lines[i+1:]) {
				b.addText(text)
				heading += text + "\n"
			}
			continue
		}
		if line.first || len(b.stacks) == 0 {
			b.beginStack(userStackLabel(heading, len(b.stacks) == 0))
		}
		frame, pc := line.frame()
		// An inlined call shares its address with its caller. So does a function that calls itself.
		if n := len(b.pending); n > 0 && pc != "" && pc == lastPC && b.pending[n-1].Function != frame.Function {
			b.pending[n-1].Inline = true
		}
		b.addFrame(text, frame)
		heading = ""
		lastPC = pc
	}
	b.fill(r)
	r.markRuntime()
}

// continuesStack tells a blank line that pasting put between two frames from one that ends a stack.
func continuesStack(rest []string) bool {
	if len(rest) == 0 {
		return false
	}
	line, isFrame := splitFrame(rest[0])
	return isFrame && !line.first
}

func userStackLabel(heading string, first bool) string {
	label := nameOf(heading, stackLabels, "other")
	if first && !strings.HasPrefix(label, "leaked") {
		return "crash"
	}
	return label
}
