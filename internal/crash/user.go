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
		source = `\S+?\.(?:[ch]|[ch]pp|[ch]xx|cc|hh|inc|inl)`

		undefined = `(?:(\S+?):(\d+):\d+|(` + source + `):(\d+)|<unknown>): runtime error: (.+(?:\n[^\s#]+(?: .*)?)?)`
	)
	return []rule{
		{keyword: "Sanitizer:", pattern: wrappable(sanitizerHeader), read: readSanitizer},
		{keyword: "libFuzzer:", pattern: wrappable(sanitizerHeader), read: readSanitizer},
		{keyword: "runtime", pattern: wrappable(undefined), read: readUndefined},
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
		when(`SEGV|BUS|flow$|use-after|-free|null-deref|index-out|param-overlap|-param|unknown-crash|tag-mismatch`,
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

// locateAt adds the place that a message names to the crashing stack, where the stack does not have it.
func (r *Report) locateAt(function, file, line string) {
	if file == "" {
		return
	}
	named := Frame{Function: shorten(function, maxTextLine), File: shorten(file, maxTextLine)}
	named.Line, _ = strconv.Atoi(line)
	frames := r.Frames()
	top := slices.IndexFunc(frames, isOwn)
	switch {
	case top < 0:
		r.Stacks = slices.Concat([]Stack{{Label: "crash", Frames: []Frame{named}}}, r.Stacks[min(1, len(r.Stacks)):])
	case frames[top].File != "":
		if frames[top].Line == 0 && path.Base(slashed(frames[top].File)) == path.Base(slashed(file)) {
			frames[top].Line = named.Line
		}
	case function == "" || named.Name() == frames[top].Name():
		frames[top].File = named.File
		frames[top].Line = named.Line
	default: // without debug information, the stack does not show a function that was inlined
		named.Inline = true
		r.Stacks[0].Frames = slices.Insert(frames, top, named)
	}
	r.markRuntime()
}

// titleSuffix returns the " in function" that ends a user-space title, or nothing if the report names no place.
func (r *Report) titleSuffix() string {
	var names []string
	for _, site := range r.sites() {
		names = append(names, cmp.Or(qualifiedName(site[0].Function), path.Base(slashed(site[0].File))))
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
