package crash

import "slices"

// comparedFrames is how much of each stack must agree. A smaller input may well reach those calls by a shorter way.
const comparedFrames = 3

// SameStacks is stricter than Same, and is for two runs of one build. It reports whether other has the original's
// title, and only stacks that the original has too, line for line in their innermost frames. So a leak may lose
// some of its records. A fault that is noticed at a random place need only be Same, and of the same class.
func SameStacks(original, other *Report) bool {
	if original.Class != other.Class || !Same(original, other) {
		return false
	}
	if original.IsHang() || original.Class == StackOverflow || original.Class == OutOfMemory {
		return true
	}
	if original.Title != other.Title {
		return false
	}
	for _, stack := range other.Stacks {
		matches := func(known Stack) bool {
			// Either access of a race may come second.
			sameRole := known.Label == stack.Label || original.Class == Race || original.IsLeak()
			return sameRole && slices.EqualFunc(innermost(known), innermost(stack), sameLine)
		}
		if !slices.ContainsFunc(original.Stacks, matches) {
			return false
		}
	}
	return true
}

func innermost(stack Stack) []Frame {
	frames := ownFrames(stack.Frames)
	return frames[:min(len(frames), comparedFrames)]
}

func sameLine(a, b Frame) bool {
	return a.Function == b.Function && a.File == b.File && a.Line == b.Line
}
