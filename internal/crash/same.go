package crash

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// hiddenCalls is how many inlined calls a frame without debug information is taken to hide.
const hiddenCalls = 2

// Wrappers such as xmalloc are where every leak of a program is allocated, so they tell none apart.
var allocatorWrapper = regexp.MustCompile(`(?i)(malloc|calloc|realloc|zalloc|strn?dup)\w{0,8}$`)

// Same reports whether two reports show the same bug. It looks at the class of fault and at function names,
// never at lines or addresses, so it cannot tell apart two faults of one class in one function.
func Same(a, b *Report) bool {
	if a.Detail != "" && b.Detail != "" && withoutSpaces(a.Detail) != withoutSpaces(b.Detail) {
		return false
	}
	if a.Kernel && b.Kernel && a.Title == b.Title {
		return true // a title that names no function is of a check that may fire anywhere
	}
	sitesA := a.sites()
	sitesB := b.sites()
	if len(sitesA) == 0 || len(sitesB) == 0 {
		return sameWithoutSites(a, b)
	}
	if a.Kernel != b.Kernel || !sameFault(a, b) {
		return false
	}
	cycleA := a.cycle()
	cycleB := b.cycle()
	switch {
	case len(cycleA) > 0 && len(cycleB) > 0:
		return 2*countShared(cycleA, cycleB) >= min(len(cycleA), len(cycleB))
	case a.Kernel:
		return a.culprit() == b.culprit() || anyPair(sitesA, sitesB, sameKernelSite)
	case a.Class == StackOverflow && b.Class == StackOverflow && min(len(a.Frames()), len(b.Frames())) == 1:
		// Valgrind often shows only the function in which the stack ran out, which may be any of the cycle.
		return sameFile(sitesA[0][0], sitesB[0][0]) || shareFunction(sitesA[0], sitesB[0])
	case a.IsHang() || a.Class == StackOverflow && b.Class == StackOverflow:
		// A loop or a recursion is stopped at a random depth, so any function in common will do.
		return shareFunction(sitesA[0], sitesB[0])
	case a.Detail != "" && b.Detail != "" && (isLambda(sitesA[0][0]) || isLambda(sitesB[0][0])):
		// An assertion's message and a stack each have their own name for a lambda.
		return sameFile(sitesA[0][0], sitesB[0][0])
	}
	return anyPair(sitesA, sitesB, sameSite)
}

func shareFunction(a, b []Frame) bool {
	return countShared(belowEntry(a), belowEntry(b)) > 0 || sameSite(a, b)
}

func sameFile(a, b Frame) bool { return a.File != "" && path.Base(a.File) == path.Base(b.File) }

func isLambda(f Frame) bool { return f.Name() == "operator()" }

func anyPair(sitesA, sitesB [][]Frame, same func(a, b []Frame) bool) bool {
	for _, a := range sitesA {
		for _, b := range sitesB {
			if same(a, b) {
				return true
			}
		}
	}
	return false
}

// sameWithoutSites compares reports of which at least one names no place.
func sameWithoutSites(a, b *Report) bool {
	switch {
	case a.Class == b.Class && (a.IsHang() || a.IsLeak() || a.Class == OutOfMemory):
		return true
	case a.Kernel || b.Kernel:
		return a.Title == b.Title || (a.Incomplete || b.Incomplete) && a.Kind == b.Kind
	}
	return a.Kind == b.Kind || sameSignal(a, b)
}

func sameSignal(a, b *Report) bool {
	return a.Signal != "" && b.Signal != "" && (a.Signal == b.Signal || a.Signal == anySignal || b.Signal == anySignal)
}

// sameFault reports whether one bug could show both faults. The classes that it sets aside are too broad to tell.
func sameFault(a, b *Report) bool {
	switch {
	case a.Kind == b.Kind || sameSignal(a, b) || a.Kind == unknownFault || b.Kind == unknownFault:
		return true
	case a.Class == Undefined || a.Class == Warning || a.Class == Other:
		return false
	}
	return a.Class == b.Class
}

// sites returns the places that identify the bug, each as the stack from there outwards:
// one for most reports, both accesses of a race, and every record of a leak.
func (r *Report) sites() [][]Frame {
	var sites [][]Frame
	for i, stack := range r.Stacks {
		isSite := i == 0 || r.IsLeak() || r.Class == Race && stack.Label == "other access"
		if !isSite {
			continue
		}
		frames := ownFrames(stack.Frames)
		if r.IsLeak() || r.Class == OutOfMemory {
			for len(frames) > 1 && allocatorWrapper.MatchString(frames[0].Name()) {
				frames = frames[1:]
			}
		}
		if len(frames) > 0 {
			sites = append(sites, frames)
		}
	}
	return sites
}

// ownFrames returns the frames that name a place in the program itself.
func ownFrames(frames []Frame) []Frame {
	return slices.DeleteFunc(slices.Clone(frames), func(f Frame) bool { return !isOwn(f) })
}

func isOwn(f Frame) bool { return !f.Runtime && f.Function+f.File != "" }

func sameSite(a, b []Frame) bool {
	if a[0].Function == "" || b[0].Function == "" {
		return sameFile(a[0], b[0])
	}
	return standsFor(a[0], b) || standsFor(b[0], a)
}

// sameKernelSite gives no weight to a helper that both sites inlined: thousands of functions share those.
func sameKernelSite(a, b []Frame) bool {
	firstNotInlined := func(site []Frame) Frame {
		return site[max(0, slices.IndexFunc(site, func(f Frame) bool { return !f.Inline }))]
	}
	return standsFor(firstNotInlined(a), b) || standsFor(firstNotInlined(b), a)
}

// standsFor reports whether top is the site's first function, or one that it may have been inlined into.
func standsFor(top Frame, site []Frame) bool {
	for depth, frame := range site {
		if frame.Name() == top.Name() {
			return true
		}
		if !frame.Inline && (top.Line > 0 || depth >= hiddenCalls) {
			break
		}
	}
	return false
}

// cycle returns the sorted names of the functions whose recursion overflowed the stack.
func (r *Report) cycle() []string {
	if r.Class != StackOverflow {
		return nil
	}
	calls := map[string]int{}
	var names []string
	for _, frame := range ownFrames(r.Frames()) {
		name := qualifiedName(frame.Function)
		calls[name] += 1 + frame.Repeats
		if calls[name] >= 3 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// belowEntry returns the names on a stack, but for the entry points that every stack has.
func belowEntry(frames []Frame) []string {
	var names []string
	for _, frame := range frames {
		if name := frame.Name(); name != "main" && name != "LLVMFuzzerTestOneInput" {
			names = append(names, name)
		}
	}
	return names
}

func countShared(a, b []string) int {
	return len(slices.DeleteFunc(slices.Clone(a), func(name string) bool { return !slices.Contains(b, name) }))
}

func withoutSpaces(text string) string { return strings.Join(strings.Fields(text), "") }
