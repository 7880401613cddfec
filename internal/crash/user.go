package crash

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const sanitizerHeader = `(?:==\d+== ?)?(?:ERROR|WARNING): (\w+Sanitizer|libFuzzer): (.+(?:\n.*)?)`

func userRules() []rule {
	const (
		program = `(?:\S+: )?`
		// A C++ signature holds colons only in pairs.
		function = `((?:[^:]|::)+?)`
		source   = `\S+?\.(?:[ch]|[ch]pp|[ch]xx|cc|hh|inc|inl)`

		undefined = `(?:(\S+?):(\d+):\d+|(` + source + `):(\d+)|<unknown>): runtime error: (.+(?:\n[^\s#]+(?: .*)?)?)`
		assertion = program + `(\S+):(\d+): ` + function + ": Assertion [`'‘]((?s:.+?))['’] failed"
		// libstdc++ and libc++ each have their own words for an uncaught exception.
		gnuException  = `terminate called (?:after throwing an instance of '([^']+)'|without an active exception)`
		llvmException = `libc\+\+abi\S* terminating (?:with|due to) uncaught exception of type ((?:[^:\n]|::)+)`
	)
	return []rule{
		{keyword: "Sanitizer:", pattern: wrappable(sanitizerHeader), read: readSanitizer},
		{keyword: "libFuzzer:", pattern: wrappable(sanitizerHeader), read: readSanitizer},
		{keyword: "runtime", pattern: wrappable(undefined), read: readUndefined},
		{keyword: "Assertion", pattern: wrappable(assertion), read: readAssertion},
		{keyword: "terminate", pattern: wrappable(gnuException), read: readException},
		{keyword: "terminating", pattern: wrappable(llvmException), read: readException},
	}
}

var (
	sanitizerNames = map[string]string{
		"AddressSanitizer": "ASan", "HWAddressSanitizer": "HWASan", "LeakSanitizer": "LSan", "MemorySanitizer": "MSan",
		"ThreadSanitizer": "TSan", "UndefinedBehaviorSanitizer": "UBSan",
	}
	// Most messages begin with their kind. These do not.
	sanitizerKinds = []phrase{
		when(`^detected memory leaks`, "memory leak"),
		when(`^attempting double-free`, "double-free"),
		when(`^attempting (free|to call)`, "bad-free"),
		when(`^requested allocation size`, "allocation-size-too-big"),
		when(`^(allocator is )?out of memory|^(hard|soft|specified) (rss|RSS) limit`, "out-of-memory"),
		when(`^data race`, "data race"),
		when(`^thread leak`, "thread leak"),
		when(`^(unlock of|double lock|destroy of|use of an invalid|read (un)?lock of)`, "mutex misuse"),
		when(`^deadly signal`, "deadly signal"),
		when(`^fuzz target exited`, "fuzz target exited"),
		when(`^fuzz target overwrites`, "overwrites-const-input"),
	}
	undefinedKinds = []phrase{
		when(`^(signed integer overflow|negation of|division of)`, "signed-integer-overflow"),
		when(`^unsigned integer overflow`, "unsigned-integer-overflow"),
		when(`^(left )?shift`, "shift-out-of-bounds"),
		when(`^division by zero`, "divide-by-zero"),
		when(`^index \S+ out of bounds`, "index-out-of-bounds"),
		when(`^(applying|pointer index|addition of|subtraction of)`, "pointer-overflow"),
		when(`^null pointer (passed|returned)`, "null-argument"),
		when(`^[a-z\s]+ null pointer`, "null-dereference"),
		when(`^[a-z\s]+ misaligned address`, "misaligned-pointer"),
		when(`^[a-z\s]+ \S+ with insufficient space`, "object-size-overflow"),
		when(`^load of value`, "invalid-value"),
		when(`^implicit conversion`, "implicit-conversion"),
		when(`^\S+ is outside the range`, "float-cast-overflow"),
		when(`^execution reached`, "unreachable"),
	}
	userClasses = []phrase{
		when(`^stack-overflow`, string(StackOverflow)),
		when(`^memory leak`, string(Leak)),
		when(`^timeout`, string(Hang)),
		when(`out-of-memory|too-big|calloc`, string(OutOfMemory)),
		when(`^data race`, string(Race)),
		when(`^lock-order`, string(Deadlock)),
		when(`uninitialized`, string(Uninitialized)),
		when(`^ABRT`, string(Abort)),
		when(`^FPE|integer|shift|divide|pointer-overflow|cast`, string(Undefined)),
		when(`SEGV|BUS|flow$|use-after|-free|null-deref|index-out|-param|unknown-crash|tag-mismatch`,
			string(BadAccess)),
	}
	userSignals = []phrase{
		when(`^(SEGV|stack-overflow|null-dereference)`, "SIGSEGV"), when(`^(FPE|divide-by-zero)`, "SIGFPE"),
		when(`^ABRT`, "SIGABRT"), when(`^BUS`, "SIGBUS"), when(`^ILL`, "SIGILL"), when(`^TRAP`, "SIGTRAP"),
		when(`^deadly signal`, anySignal),
	}
	accesses = []phrase{
		when(`^READ of size|caused by a READ`, " Read"), when(`^WRITE of size|caused by a WRITE`, " Write"),
	}
	// harmlessWarning matches the warnings after which a sanitizer carries on.
	harmlessWarning = regexp.MustCompile(`WARNING: \w+Sanitizer: (memory layout|unexpected memory|failed to)`)
	firstWord       = regexp.MustCompile(`^[\w-]*`)
	abortReport     = regexp.MustCompile(`ERROR:\s(\w+Sanitizer:\sABRT|libFuzzer:\sdeadly)|received\ssignal\sSIGABRT`)
)

func newUserReport(kind string, fallback Class) *Report {
	return &Report{
		Kind:   kind,
		Class:  Class(nameOf(kind, userClasses, string(fallback))),
		Signal: nameOf(kind, userSignals, ""),
	}
}

func readSanitizer(c *cursor, h header) *Report {
	tool := h.groups[1]
	message := h.groups[2]
	if sanitizerFailure.MatchString(h.groups[0]) || harmlessWarning.MatchString(h.groups[0]) {
		c.advance()
		return nil
	}
	r := newUserReport(nameOf(message, sanitizerKinds, firstWord.FindString(message)), Other)
	lines := c.takeUser(h, maxGap)
	readUserStacks(fewerIndirectLeaks(lines), r)
	// Memory that runs out little by little has no one stack to blame.
	r.Incomplete = len(r.Stacks) == 0 && r.Class != OutOfMemory
	r.Title = cmp.Or(sanitizerNames[tool], tool) + ": " + r.Kind
	if r.Class == BadAccess {
		r.Title += nameOf(r.Text, accesses, "")
	}
	r.Title += r.titleSuffix()
	return r
}

func readUndefined(c *cursor, h header) *Report {
	r := newUserReport(nameOf(h.groups[5], undefinedKinds, "undefined-behavior"), Undefined)
	readUserStacks(c.takeUser(h, noteLines), r)
	// The file and line are in one of two pairs of groups, by whether a column follows them.
	r.locateAt("", h.groups[1]+h.groups[3], h.groups[2]+h.groups[4])
	r.Title = "UBSan: " + r.Kind + r.titleSuffix()
	return r
}

func readAssertion(c *cursor, h header) *Report {
	expression := strings.Join(strings.Fields(h.groups[4]), " ")
	r := &Report{Kind: "assertion", Class: Abort, Signal: "SIGABRT", Detail: expression}
	readUserStacks(c.takeAbort(h), r)
	r.locateAt(h.groups[3], h.groups[1], h.groups[2])
	r.Title = "assertion `" + shorten(r.Detail, maxTitle/2) + "' failed" + r.titleSuffix()
	return r
}

func readException(c *cursor, h header) *Report {
	r := &Report{Kind: "uncaught exception", Class: Abort, Signal: "SIGABRT", Detail: h.groups[1]}
	if r.Detail == "std::bad_alloc" {
		r.Class = OutOfMemory
	}
	readUserStacks(c.takeAbort(h), r)
	r.Title = strings.TrimSpace(r.Kind+" "+shorten(r.Detail, maxTitle/2)) + r.titleSuffix()
	return r
}

// locateAt makes the place that a message names into the crashing stack, unless a stack with names was printed.
func (r *Report) locateAt(function, file, line string) {
	own := ownFrames(r.Frames())
	if file == "" || slices.ContainsFunc(own, func(f Frame) bool { return f.File != "" }) {
		return
	}
	frame := Frame{Function: function, File: file}
	frame.Line, _ = strconv.Atoi(line)
	if function == "" && len(own) > 0 {
		frame.Function = own[0].Function
	}
	r.Stacks = []Stack{{Label: "crash", Frames: []Frame{frame}}}
}

// titleSuffix returns the " in function" that ends a user-space title, or nothing if the report names no place.
func (r *Report) titleSuffix() string {
	var names []string
	for _, site := range r.sites() {
		names = append(names, cmp.Or(qualifiedName(site[0].Function), path.Base(site[0].File)))
	}
	switch cycle := r.cycle(); {
	case len(cycle) > 0:
		return " in " + cycle[0]
	case len(names) == 0:
		return ""
	case r.Class == Race:
		slices.Sort(names)
		return " in " + strings.Join(names, " / ")
	}
	return " in " + names[0]
}
