package tools

import (
	"regexp"
	"slices"

	"github.com/code-researcher/code-researcher/internal/crash"
)

// The fix is most often in the first few callers, or where the memory was freed or allocated.
const (
	suspectsOfCrash = 5
	suspectsOfOther = 3
)

// candidateFrames returns the frames of a report's nth stack, the likeliest to hold the fault first,
// and how many of them are worth showing.
func candidateFrames(report *Report, n int) (frames []Frame, quota int) {
	frames = ownFrames(report.Stacks[n])
	if n > 0 {
		return divergenceFirst(frames, ownFrames(report.Stacks[0])), suspectsOfOther
	}
	// Where a recursion runs out of stack is chance. The cycle is at fault.
	cycle := slices.DeleteFunc(slices.Clone(frames), func(f Frame) bool { return f.Repeats == 0 })
	if report.Class == crash.StackOverflow && len(cycle) > 0 {
		return cycle, maxSuspects
	}
	return frames, suspectsOfCrash
}

var allocatorName = regexp.MustCompile(`(?i)(alloc|(str|mem)n?dup|^[a-z]{0,4}_?free)[pz]?$`)

// wrapsAllocator recognises a project's own malloc or free, which tells less than its caller.
func (s Suspect) wrapsAllocator() bool {
	return s.End-s.Start < wholeFactor*wideExcerpt && allocatorName.MatchString(s.Function)
}

func ownFrames(stack Stack) []Frame {
	return slices.DeleteFunc(slices.Clone(stack.Frames), func(f Frame) bool { return f.Runtime })
}

// divergenceFirst moves to the front the caller and the callee at which a stack leaves the top of the crashing one.
// That is where the memory changed hands, while the stack's own top is often a mere wrapper.
func divergenceFirst(frames, crashing []Frame) []Frame {
	top := crashing[:min(len(crashing), suspectsOfCrash)]
	shared := slices.IndexFunc(frames, func(f Frame) bool {
		same := func(other Frame) bool { return other.Function == f.Function && other.File == f.File }
		return slices.ContainsFunc(top, same)
	})
	if shared < 2 {
		return frames
	}
	return slices.Concat(frames[shared-1:shared+1], frames[:shared-1], frames[shared+1:])
}
