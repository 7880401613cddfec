package crash

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	kernelFrame = regexp.MustCompile(`^\s*(?:RIP: 0010:|PC is at )?(?:\[<[^>]+>\] *)*(?P<guess>\? )?` +
		`(?P<function>[A-Za-z_][\w.]*)(?P<offset>\+0x[0-9a-f]+/0x[0-9a-f]+)?(?: \[\w+\])?` +
		// scripts/decode_stacktrace.sh lists the inlined places in brackets, the function's own last.
		`(?: (?P<places>\((?:\S+:\d+ (?:\(discriminator \d+\) )?)*)?` +
		`(?P<file>[^\s:]+\.(?:[chS]|rs)):(?P<line>\d+)\S*)?` +
		`(?P<inline> \[inline\])?(?: [(\[].*)?$`)
	// 32-bit Arm prints each call as "callee from caller", with addresses and brackets before Linux 5.18.
	armCall = regexp.MustCompile(`^\s*(?:\[<\w+>\] \((.+)\) from \[<\w+>\] \((.+)\)` +
		`|([\w.]+(?: \[\w+\])?) from (.+))$`)
	functionName = regexp.MustCompile(`^[\w.]+`)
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
		when(`(^|\s)-> #\d| at:$`, "lock"),
		when(`grace-period kthread stack dump`, "grace-period thread"),
	}
)

// readKernelStacks gives the report its text and its stacks.
func readKernelStacks(preamble, lines []string, r *Report) {
	var b body
	for _, text := range preamble {
		b.addText(text)
	}
	// A trace has several headings, and the faulting instruction comes between them.
	b.beginStack("crash")
	inHeadings := true
	for _, text := range lines {
		frame, isFrame := parseKernelFrame(text)
		guessed := isFrame && frame == Frame{}
		if guessed || boilerplate.MatchString(text) {
			continue
		}
		if isFrame {
			if callee, _ := splitArmCall(text); callee != "" && b.stackIsEmpty() {
				b.addFrame("", Frame{Function: callee})
			}
			b.addFrame(text, frame)
			inHeadings = inHeadings && isFaultingInstruction(text)
			continue
		}
		b.addText(text)
		if label := nameOf(text, kernelLabels, ""); label != "" {
			b.beginStack(label)
			inHeadings = label == "grace-period thread"
		} else if traceHeading.MatchString(text) && !inHeadings {
			b.beginStack("crash")
			inHeadings = true
		}
	}
	b.fill(r)
	r.putCrashFirst()
	r.beginAtFault(faultingFrames(lines))
	r.markKernelRuntime()
}

// parseKernelFrame returns an empty frame for one that the unwinder only guessed at.
func parseKernelFrame(text string) (frame Frame, isFrame bool) {
	if _, caller := splitArmCall(text); caller != "" {
		text = caller
	}
	m := kernelFrame.FindStringSubmatch(text)
	if m == nil {
		return Frame{}, false
	}
	group := func(name string) string { return m[kernelFrame.SubexpIndex(name)] }
	if group("offset") == "" && group("places") == "" && group("inline") == "" {
		return Frame{}, false // any word would match the rest
	}
	if group("guess") != "" || strings.HasSuffix(text, "(unreliable)") {
		return Frame{}, true
	}
	frame = Frame{
		Function: shorten(group("function"), maxTextLine),
		File:     shorten(group("file"), maxTextLine),
		Inline:   group("inline") != "",
	}
	frame.Line, _ = strconv.Atoi(group("line"))
	return frame, true
}

// splitArmCall returns the callee's name, and the caller as other architectures would print it.
func splitArmCall(text string) (callee, caller string) {
	m := armCall.FindStringSubmatch(text)
	if m == nil {
		return "", ""
	}
	return shorten(functionName.FindString(m[1]+m[3]), maxTextLine), m[2] + m[4]
}

// isFaultingInstruction reports whether a frame comes from the registers, ahead of the call trace.
func isFaultingInstruction(text string) bool {
	return strings.HasPrefix(text, "RIP") || strings.HasPrefix(text, "PC is at")
}

func isKernelFrame(text string) bool {
	_, isFrame := parseKernelFrame(text)
	return isFrame
}

// putCrashFirst moves the first trace ahead of the stacks that lockdep prints before it, and names the later ones.
func (r *Report) putCrashFirst() {
	index := slices.IndexFunc(r.Stacks, func(s Stack) bool { return s.Label == "crash" || s.Label == "access" })
	if index < 0 {
		return
	}
	first := Stack{Label: "crash", Frames: r.Stacks[index].Frames}
	r.Stacks = slices.Delete(r.Stacks, index, index+1)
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

// faultingFrames returns the frames of the first address that arm64 prints as "pc : ", the inlined ones first.
func faultingFrames(lines []string) []Frame {
	var frames []Frame
	for _, text := range lines {
		place, isRegister := strings.CutPrefix(text, "pc : ")
		if !isRegister {
			continue
		}
		frame, _ := parseKernelFrame(place)
		frames = append(frames, frame)
		if !frame.Inline {
			break
		}
	}
	return frames
}

// beginAtFault corrects the top of the first trace. On arm64 that is the faulting address, but symbolizers
// take it for a return address like the rest, and so give the line of the instruction before it.
func (r *Report) beginAtFault(faulting []Frame) {
	if len(faulting) == 0 || len(r.Stacks) == 0 {
		return
	}
	function := faulting[len(faulting)-1]
	frames := r.Stacks[0].Frames
	top := slices.IndexFunc(frames, func(frame Frame) bool { return !frame.Inline })
	if top >= 0 && frames[top].Function == function.Function && function.Line > 0 {
		r.Stacks[0].Frames = slices.Concat(faulting, frames[top+1:])
	}
}

// markKernelRuntime marks the runtime's functions, those inlined into them, and the interrupt that noticed a stall.
func (r *Report) markKernelRuntime() {
	for _, stack := range r.Stacks {
		interruptFrames := len(stack.Frames) - len(r.pastInterrupt(stack.Frames))
		inRuntime := false
		for i, frame := range slices.Backward(stack.Frames) {
			runtime := i < interruptFrames || kernelRuntime.MatchString(qualifiedName(frame.Function))
			if !frame.Inline {
				inRuntime = runtime
			}
			stack.Frames[i].Runtime = runtime || inRuntime
		}
	}
}
