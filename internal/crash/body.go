package crash

import (
	"fmt"
	"slices"
	"strings"
)

const (
	// maxText is about 6,000 tokens, an eighth of a trajectory's memory.
	maxText = 16 << 10
	// maxTextLine keeps one C++ template from using up maxText.
	maxTextLine = 600
	// maxCycle is the longest recursion that is folded.
	// Sanitizers print 250 frames, so a longer one cannot show thrice.
	maxCycle = 80
	// maxFrames and maxStacks bound what a report adds to a workflow's history.
	maxFrames = 100
	maxStacks = 50
)

// A body gathers a report's text and stacks line by line.
type body struct {
	lines  []string
	stacks []Stack
	// pending holds the latest adjacent frames, which flush folds together. pendingLines has their text.
	pending      []Frame
	pendingLines []string
}

// addText adds a line that is no frame. It drops blank lines at the start, and after another blank one.
func (b *body) addText(text string) {
	b.flush()
	if text != "" || len(b.lines) > 0 && b.lines[len(b.lines)-1] != "" {
		b.lines = append(b.lines, text)
	}
}

func (b *body) beginStack(label string) {
	b.flush()
	b.stacks = append(b.stacks, Stack{Label: label})
}

// addFrame extends the stack begun last.
func (b *body) addFrame(text string, frame Frame) {
	b.pending = append(b.pending, frame)
	b.pendingLines = append(b.pendingLines, text)
}

// stackIsEmpty reports whether the stack begun last has no frame yet.
func (b *body) stackIsEmpty() bool { return len(b.pending)+len(b.stacks[len(b.stacks)-1].Frames) == 0 }

// flush moves the pending frames to the last stack, with one copy of each cycle of recursion.
func (b *body) flush() {
	for i := 0; i < len(b.pending); {
		stack := &b.stacks[len(b.stacks)-1]
		if len(stack.Frames) >= maxFrames {
			b.lines = append(b.lines, fmt.Sprintf("    [%d more frames left out]", len(b.pending)-i))
			break
		}
		size, copies := cycleAt(b.pending[i:])
		for _, frame := range b.pending[i : i+size] {
			frame.Repeats = copies - 1
			stack.Frames = append(stack.Frames, frame)
		}
		b.lines = append(b.lines, b.pendingLines[i:i+size]...)
		if copies > 1 {
			note := fmt.Sprintf("    [a cycle of the %d frame(s) above repeats %d more times]", size, copies-1)
			b.lines = append(b.lines, note)
		}
		i += size * copies
	}
	b.pending = nil
	b.pendingLines = nil
}

// cycleAt finds the cycle that covers most of the frames' start, in three copies or more. With none it returns 1, 1.
func cycleAt(frames []Frame) (size, copies int) {
	size = 1
	copies = 1
	for period := 1; period <= maxCycle && 3*period <= len(frames); period++ {
		end := period
		for end < len(frames) && frames[end] == frames[end-period] {
			end++
		}
		// Frames with no name only look alike.
		named := slices.ContainsFunc(frames[:period], func(f Frame) bool { return f.Function != "" })
		if n := end / period; named && n >= 3 && n*period > size*copies {
			size = period
			copies = n
		}
	}
	return size, copies
}

// fill gives the report its text and stacks, leaving out empty stacks and a leak's repeated records.
func (b *body) fill(r *Report) {
	b.flush()
	r.Text = boundedText(b.lines)
	for _, stack := range b.stacks {
		seen := slices.ContainsFunc(r.Stacks, func(s Stack) bool {
			return s.Label == stack.Label && slices.Equal(s.Frames, stack.Frames)
		})
		if len(stack.Frames) > 0 && !seen && len(r.Stacks) < maxStacks {
			r.Stacks = append(r.Stacks, stack)
		}
	}
}

// boundedText joins lines within maxText. The last line, a sanitizer's summary, is always kept.
func boundedText(lines []string) string {
	var text strings.Builder
	for i, l := range lines {
		if text.Len() > maxText-3*maxTextLine && i < len(lines)-1 {
			fmt.Fprintf(&text, "[%d lines left out]\n%s", len(lines)-1-i, shorten(lines[len(lines)-1], maxTextLine))
			break
		}
		text.WriteString(shorten(l, maxTextLine) + "\n")
	}
	return strings.TrimRight(text.String(), "\n") + "\n"
}

// joinTexts puts the texts of several reports together, within maxText.
func joinTexts(texts ...string) string {
	return boundedText(strings.Split(strings.Trim(strings.Join(texts, ""), "\n"), "\n"))
}

// shorten cuts the middle out of a text that has more than limit bytes.
func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	half := (limit - len("...")) / 2
	return strings.ToValidUTF8(text[:half]+"..."+text[len(text)-half:], "")
}
