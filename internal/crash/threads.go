package crash

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// gdbThread is the heading that `thread apply all` puts above each stack.
const gdbThread = `Thread ([\d.]+) \((?:Thread|LWP|process) `

var (
	// threadHeading names the thread of the next stack. Android only rules a line above each further thread.
	threadHeading = regexp.MustCompile(`^\s*(?:` + gdbThread + `|(?:\* )?thread #(\d+)\b|Stack trace of thread (\d+):` +
		`|(--- --- ---)|((?:de)?allocated by thread))`)
	// threadSwitch names the thread of all the later stacks that have no heading.
	threadSwitch = regexp.MustCompile(`\[Switching to thread ([\d.]+) `)
	// currentThread is how gdb names the thread that a signal stopped, in a core file and in a live process.
	currentThread = regexp.MustCompile(`\[Current thread is ([\d.]+) |\[Switching to (?:Thread|LWP) (\w[\w.]*)`)
	// debuggerLine matches the lines that are never the rest of a wrapped frame.
	debuggerLine = anyOf(threadHeading.String(), `^\((gdb|lldb)\)|^\[Switching to |^\[Current thread |^`+"```")
	// waitFunction holds the calls in which a thread sleeps.
	waitFunction = regexp.MustCompile(`(?i)(^|_)(futex|p?poll|p?select|epoll_p?wait|(u|nano)?sleep|pause|accept4?` +
		`|(cond|sem|lock)_\w*wait|sig\w*wait|sigsuspend|wait(pid|4)|\w*join|psynch|mach_msg2?|kevent|workq)(\d*$|_)` +
		`|(^|_)(read|recv\w*)$|^(Nt|Zw)WaitFor`)
)

// A threadStack is one stack that a debugger printed, with the other lines up to the next.
type threadStack struct {
	// thread is empty for the thread at which the debugger stopped, as long as nothing else names it.
	thread  string
	heading string
	lines   []string
	// fromTop is false for the single frame that a command such as `up` prints.
	fromTop bool
	frames  []Frame
	text    string
}

// A backtrace is all the stacks of one report. A thread may have several, since people type `bt` more than once.
type backtrace struct {
	stacks []*threadStack
	// crashed is the thread that the debugger says crashed, if it says so.
	crashed string
	// fromCore says that gdb read a core file, in which the thread that crashed is the first.
	fromCore bool
}

func splitThreads(h header, lines []string) backtrace {
	b := backtrace{crashed: h.group("thread"), fromCore: strings.Contains(h.groups[0], "terminated with")}
	var selected, switchedTo string
	current := &threadStack{}
	b.stacks = append(b.stacks, current)
	begin := func(stack *threadStack) {
		current = stack
		b.stacks = append(b.stacks, stack)
	}
	lastNumber := -1 // of the current stack's frames
	for _, text := range lines {
		if frame, isFrame := splitFrame(text); isFrame {
			if frame.number <= lastNumber {
				begin(&threadStack{thread: selected})
			}
			current.fromTop = current.fromTop || frame.first
			lastNumber = frame.number
		} else if m := threadHeading.FindStringSubmatch(text); m != nil {
			begin(&threadStack{thread: strings.Join(m[1:], ""), heading: text})
			lastNumber = -1
		} else if m := threadSwitch.FindStringSubmatch(text); m != nil {
			selected = m[1]
			begin(&threadStack{thread: selected})
			lastNumber = -1
		} else if m := currentThread.FindStringSubmatch(text); m != nil && selected == "" {
			b.crashed = cmp.Or(b.crashed, m[1])
			switchedTo = cmp.Or(switchedTo, m[2])
		}
		current.lines = append(current.lines, text)
	}
	for _, stack := range b.stacks {
		stack.read()
		// systemd-coredump prints the thread that crashed first.
		listedFirst := strings.Contains(stack.heading, "Stack trace of")
		if listedFirst || slices.Contains(headingWords(stack.heading), switchedTo) {
			b.crashed = cmp.Or(b.crashed, stack.thread)
		}
	}
	return b
}

// headingWords returns the words of a heading that follow the thread's number.
func headingWords(heading string) []string {
	_, details, _ := strings.Cut(heading, "(")
	return strings.FieldsFunc(details, func(r rune) bool { return strings.ContainsRune(" ()", r) })
}

func (s *threadStack) read() {
	if len(s.lines) == 0 {
		return
	}
	var r Report
	readUserStacks(s.lines, &r)
	s.frames = r.Frames()
	s.text = r.Text
}

// fill gives the report its text and its stacks, with the thread that crashed first, and returns how many other
// threads there are. If nothing shows which thread crashed, the crashing stack is left empty.
func (b backtrace) fill(r *Report) (otherThreads int) {
	crash := b.crashingStack()
	var first, rest []string
	var others []Stack
	seen := map[string]bool{}
	for _, stack := range b.stacks {
		// The text is cut at its limit, so the thread that matters must not come last in it.
		if stack == crash || stack.thread == "" || crash != nil && stack.thread == crash.thread {
			first = append(first, stack.text)
			continue
		}
		rest = append(rest, "\n"+stack.text)
		if len(stack.frames) == 0 {
			continue
		}
		if !seen[stack.thread] && len(others) < maxStacks-1 {
			label := nameOf(stack.heading, stackLabels, "other thread")
			others = append(others, Stack{Label: label, Frames: b.fullest(stack.thread).frames})
		}
		seen[stack.thread] = true
	}
	r.Text = joinTexts(slices.Concat(first, rest)...)
	switch {
	case crash != nil && len(crash.frames) > 0:
		r.Stacks = slices.Concat([]Stack{{Label: "crash", Frames: crash.frames}}, others)
	case len(others) > 0:
		r.Stacks = slices.Concat([]Stack{{Label: "crash", Frames: []Frame{}}}, others)
	}
	return len(seen)
}

// crashingStack weighs the evidence, the strongest first. It returns nil if none of it singles out a thread.
func (b backtrace) crashingStack() *threadStack {
	stopped := b.fullest("")
	switch {
	case b.crashed != "":
		return b.fullest("", b.crashed)
	case stopped != nil && len(stopped.frames) > 0:
		atSamePlace := func(s *threadStack) bool { return len(s.frames) > 0 && s.frames[0] == stopped.frames[0] }
		if thread, found := b.onlyThread(atSamePlace); found {
			return b.fullest("", thread)
		}
		return stopped
	}
	for _, shows := range []func(*threadStack) bool{
		func(s *threadStack) bool { return diedIn(s.frames, deliberateDeath) },
		func(s *threadStack) bool { return slices.ContainsFunc(s.frames, isSignalFrame) },
		func(s *threadStack) bool { return b.fromCore && s.thread == "1" },
		func(s *threadStack) bool { return !s.waits() },
	} {
		if thread, found := b.onlyThread(shows); found {
			return b.fullest(thread)
		}
	}
	return nil
}

// onlyThread returns the named thread whose stack shows something, if there is exactly one.
func (b backtrace) onlyThread(shows func(*threadStack) bool) (thread string, found bool) {
	for _, stack := range b.stacks {
		if stack.thread == "" || !stack.fromTop || !shows(stack) {
			continue
		}
		if found && stack.thread != thread {
			return "", false
		}
		thread = stack.thread
		found = true
	}
	return thread, found
}

// fullest returns the stack that shows the most of the given threads, or nil if they have none.
func (b backtrace) fullest(threads ...string) *threadStack {
	var best *threadStack
	for _, stack := range b.stacks {
		if !slices.Contains(threads, stack.thread) {
			continue
		}
		longer := best != nil && stack.fromTop == best.fromTop && len(stack.frames) > len(best.frames)
		if best == nil || longer || stack.fromTop && !best.fromTop {
			best = stack
		}
	}
	return best
}

func (s *threadStack) waits() bool { return diedIn(s.frames, waitFunction) }
