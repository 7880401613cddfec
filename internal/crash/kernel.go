package crash

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func kernelRules() []rule {
	var list []rule
	for i, kind := range slices.Concat(kernelKinds, placelessKinds) {
		namesFunction := i < len(kernelKinds)
		read := func(c *cursor, h header) *Report {
			r := readKernel(c, h, kind)
			if namesFunction {
				r.nameCulprit()
			}
			return r
		}
		list = append(list, rule{keyword: kind.keyword, pattern: wrappable(kind.pattern), read: read, kernel: true})
	}
	unknownKind := rule{keyword: "Call", pattern: wrappable(`Call [Tt]race:`), read: readUnknownKind, vague: true}
	return append(list, unknownKind, injectionRule)
}

var bugLine = regexp.MustCompile(`\b((?:BUG:?|WARNING:) .+)`)

// readUnknownKind looks back from a trace that no known header began for a line that calls it a bug.
// With a trace under it, that line need not have the kernel's prefix.
func readUnknownKind(c *cursor, h header) *Report {
	trace := c.peek(0)
	for i, l := range slices.Backward(c.behind) {
		if l.clean().caller != trace.caller {
			continue
		}
		if isKernelFrame(l.text) || strings.Contains(l.text, injectionKeyword) || l.searched {
			break
		}
		if m := bugLine.FindStringSubmatch(l.text); m != nil && !harmless.MatchString(l.text) {
			l.searched = true
			// Go back to that line, and read it as a header.
			c.ahead = slices.Concat(c.behind[i:], c.ahead)
			c.behind = c.behind[:i]
			h.groups = m
			h.prefix = strings.TrimSuffix(l.text, m[0])
			kind := kernelKind{title: "$1", class: Other}
			if known, groups := knownMessage(l.text); groups != nil {
				h.groups = groups
				kind = known
			}
			if r := readKernel(c, h, kind); len(r.Stacks) > 0 {
				return r
			}
			return nil
		}
	}
	trace.searched = true
	c.advance()
	return nil
}

// BeginsKernelReport reports whether a raw line of a kernel's console is the first of a report.
// Parse will then find that report, if the console's lines have their times.
func BeginsKernelReport(raw []byte) bool {
	_, found := consoleHeader(raw)
	return found
}

func consoleHeader(raw []byte) (header, bool) {
	l := newLine(string(raw))
	if !l.hasKeyword {
		return header{}, false
	}
	l.clean().printk = true // nothing else writes there
	h, found := matchHeader([]*line{l})
	return h, found && h.kernel
}

var (
	kernelAccesses  = []phrase{when(`^Read (of size|at addr)`, " Read"), when(`^Write (of size|at addr)`, " Write")}
	namedPlace      = regexp.MustCompile(`^(?:kernel BUG|WARNING|UBSAN|PANIC)[^\n]*?\s(\S+\.[ch]):(\d+)(?::(\w+)\()?`)
	namedFunction   = regexp.MustCompile(`([A-Za-z_][\w.]*)\+0x[0-9a-f]+/`)
	racingFunctions = wrappable(`KCSAN: .*race in ([\w.]+)(?: / ([\w.]+))?`)
	// titleNoise replaces what changes from run to run, as syzbot does.
	titleNoise = []phrase{
		when(`\+0x[0-9a-f]+/0x[0-9a-f]+`, ""),
		when(`\b(0x)?[0-9a-f]{6,}\b`, "ADDR"),
		when(`\b\d+(\.\d+){3}\b`, "IP"),
		when(`(\.[ch]):\d+`, "$1:LINE"),
		when(`\b(0x[0-9a-f]+|\d+)\b`, "NUM"),
	}
)

func newKernelReport(h header, kind kernelKind) *Report {
	r := &Report{Kernel: true, Class: kind.class, Kind: kind.title}
	if len(h.groups) > 1 {
		words := h.groups[1]
		for _, noise := range titleNoise {
			words = noise.pattern.ReplaceAllString(words, noise.name)
		}
		r.Kind = shorten(strings.Replace(kind.title, "$1", words, 1), maxTitle)
	}
	r.Title = r.Kind
	return r
}

func readKernel(c *cursor, h header, kind kernelKind) *Report {
	r := newKernelReport(h, kind)
	preamble := c.preamble()
	lines := c.takeKernel(h)
	readKernelStacks(preamble, lines, r)
	r.placeFirstFrame(strings.Join(lines[:min(len(lines), 2)], " "))
	return r
}

// placeFirstFrame gives a report that was not symbolized the file and line that its first line names.
func (r *Report) placeFirstFrame(header string) {
	m := namedPlace.FindStringSubmatch(header)
	frames := r.Frames()
	if m == nil || len(frames) == 0 || slices.ContainsFunc(frames, func(f Frame) bool { return f.File != "" }) {
		return
	}
	i := 0
	if strings.HasPrefix(header, "UBSAN") || strings.HasPrefix(header, "PANIC") { // these start in their own handlers
		i = max(0, slices.IndexFunc(frames, func(f Frame) bool { return !f.Runtime }))
	}
	if function := m[3]; function != "" && function != frames[i].Name() {
		frames = slices.Insert(frames, i, Frame{Function: shorten(function, maxTextLine), Inline: true})
		r.Stacks[0].Frames = frames
	}
	frames[i].File = m[1]
	frames[i].Line, _ = strconv.Atoi(m[2])
}

// nameCulprit completes the title as syzbot does.
func (r *Report) nameCulprit() {
	r.Incomplete = len(r.Stacks) == 0
	if strings.HasPrefix(r.Kind, "KASAN") {
		r.Title += nameOf(r.Text, kernelAccesses, "")
	}
	name := r.culprit()
	if m := namedFunction.FindStringSubmatch(r.Text); name == "" && m != nil {
		name = Frame{Function: m[1]}.Name()
	}
	if m := racingFunctions.FindStringSubmatch(r.Text); m != nil {
		name = strings.TrimSuffix(qualifiedName(m[1])+" / "+qualifiedName(m[2]), " / ")
	}
	if frames := r.Frames(); r.Kind == "WARNING" && len(frames) > 0 && frames[0].Name() == "usb_submit_urb" {
		name += "/usb_submit_urb"
	}
	if name != "" {
		r.Title += " in " + name
	}
}

// culprit returns the function that a kernel report is named for. It is never an inlined one,
// so that symbolizing a report does not change its title.
func (r *Report) culprit() string {
	frames := slices.DeleteFunc(slices.Clone(r.Frames()), func(f Frame) bool { return f.Inline })
	own := ownFrames(frames)
	if sites := r.sites(); r.IsLeak() && len(sites) > 0 {
		own = slices.DeleteFunc(sites[0], func(f Frame) bool { return f.Inline })
	}
	switch {
	case r.Kind == taskHung:
		if i := slices.IndexFunc(frames, func(f Frame) bool { return sharedWait.MatchString(f.Name()) }); i >= 0 {
			return sharedWait.FindString(frames[i].Name())
		}
	case r.IsHang() || r.Class == StackOverflow:
		// A loop is interrupted at a random place, so name the piece of work that it is part of.
		if i := slices.IndexFunc(own, func(f Frame) bool { return dispatcher.MatchString(f.Function) }); i > 0 {
			return own[i-1].Name()
		}
	}
	if all := slices.Concat(own, frames); len(all) > 0 {
		return all[0].Name()
	}
	return ""
}

// guiltyKernelFile takes the first file that is not core code, or a more particular one that called it:
// fs/inode.c gives way to fs/ext4/super.c.
func (r *Report) guiltyKernelFile() string {
	var first, guilty string
	for _, frame := range r.pastInterrupt(r.Frames()) {
		if first == "" {
			first = frame.File
		}
		if frame.File == "" || coreFile.MatchString(frame.File) {
			continue
		}
		folder := guilty[:strings.LastIndex(guilty, "/")+1]
		rest, inFolder := strings.CutPrefix(frame.File, folder)
		if guilty == "" || inFolder && strings.Contains(rest, "/") {
			guilty = frame.File
		}
	}
	return cmp.Or(guilty, first)
}

// pastInterrupt drops the frames of the timer interrupt that noticed a stall.
func (r *Report) pastInterrupt(frames []Frame) []Frame {
	detector := slices.IndexFunc(frames, func(f Frame) bool { return stallDetector.MatchString(f.Function) })
	if !r.IsHang() || detector < 0 {
		return frames
	}
	frames = frames[detector:]
	if entry := slices.IndexFunc(frames, func(f Frame) bool { return timerEntry.MatchString(f.Function) }); entry >= 0 {
		return frames[entry+1:]
	}
	interrupted := func(f Frame) bool {
		return !f.Inline && !stallDetector.MatchString(f.Function) && !interruptCode.MatchString(f.Function)
	}
	start := slices.IndexFunc(frames, interrupted)
	if start < 0 {
		return frames
	}
	for start > 0 && frames[start-1].Inline {
		start--
	}
	return frames[start:]
}
