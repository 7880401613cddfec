package crash

import (
	"path"
	"slices"
	"strings"
)

// Related reports whether two reports of a kernel that are not the Same may well be symptoms of one bug: they blame
// one file or one subsystem's folder, or the function that one is named for is on a stack of the other.
func Related(a, b *Report) bool {
	if !a.Kernel || !b.Kernel {
		return false
	}
	// A folder at the top, such as fs or mm, holds too much.
	inOneSubsystem := strings.Contains(path.Dir(a.GuiltyFile), "/") && path.Dir(a.GuiltyFile) == path.Dir(b.GuiltyFile)
	inOneFile := a.GuiltyFile != "" && a.GuiltyFile == b.GuiltyFile
	return inOneSubsystem || inOneFile || a.hasCall(b.culprit()) || b.hasCall(a.culprit())
}

func (r *Report) hasCall(function string) bool {
	isCall := func(f Frame) bool { return isOwn(f) && f.Name() == function }
	return function != "" && slices.ContainsFunc(r.Stacks, func(s Stack) bool {
		return slices.ContainsFunc(s.Frames, isCall)
	})
}
