package crash

import (
	"regexp"
	"slices"
	"strings"
)

// kernelMessage is the kind of a report that is one line of the kernel's, which no rule knows.
const kernelMessage = "kernel message"

// messageKinds are whole in one line. Nothing need follow them, not even a panic.
var messageKinds = []kernelKind{
	{"rss-counter", `BUG: Bad rss-counter state`, "BUG: Bad rss-counter state", Warning},
	{"non-zero", `BUG: non-zero (\w+) on freeing mm`, "BUG: non-zero $1 on freeing mm", Warning},
	{"leaked", `BUG: workqueue leaked`, "BUG: workqueue leaked lock or atomic", Warning},
	{"MAX_", `BUG: (MAX_\w+ too low!)`, "BUG: $1", Warning},
	{"subclass", `BUG: looking up invalid subclass`, "BUG: looking up invalid subclass", Warning},
	{"registered", `BUG: key \S+ has not been registered`, "BUG: key has not been registered", Warning},
	{"VFS:", `VFS: Close: file count is 0`, "VFS: Close: file count is zero (use-after-free)", BadAccess},
}

// messagePatterns holds the pattern of each of messageKinds, compiled.
var messagePatterns = compileKinds(messageKinds)

func compileKinds(kinds []kernelKind) []*regexp.Regexp {
	var patterns []*regexp.Regexp
	for _, kind := range kinds {
		patterns = append(patterns, wrappable(kind.pattern))
	}
	return patterns
}

// knownMessage returns the kind of a line with its pattern's groups, or no groups if it is none of messageKinds.
func knownMessage(text string) (kernelKind, []string) {
	for i, pattern := range slices.Backward(messagePatterns) {
		if groups := pattern.FindStringSubmatch(text); groups != nil {
			return messageKinds[i], groups
		}
	}
	return kernelKind{}, nil
}

var (
	// alarm matches every line in which the kernel says that something is wrong with it.
	alarm = regexp.MustCompile(`((?:BUG|WARNING):.*)`)
	// harmless matches the alarms that tell of the machine, of a file system's contents or of a program's habits.
	harmless = anyOf(
		`DEBUG:`,
		`(?i)\b(EXT4-fs|XFS \(\S+\)).*WARNING`,
		`(?i)WARNING: the mand mount option`,
		`WARNING: .* uses (wireless extensions|deprecated v2 capabilities|32-bit capabilities)`,
		`WARNING: workqueue cpumask: online intersect`,
		`WARNING: fbcon: Driver .* missed to adjust virtual screen size`,
		// Flaws of the processor, and what the kernel does about them.
		`WARNING: (Unprivileged eBPF is enabled|See https\S+ for mitigation options|kernel not compiled with )`,
		`\b(Spectre V\d *|RETBleed|Speculative Return Stack Overflow|ITS|TSA): WARNING`,
		// Programs of a disk image that write to the console.
		`WARNING: (/etc/ssh/moduli does not exist|Unsupported flag value)`,
	)
)

// messageRules come after all others, and their reports give way to any that has a stack.
func messageRules() []rule {
	var list []rule
	for i, kind := range messageKinds {
		read := func(c *cursor, h header) *Report { return readMessage(c, h, kind) }
		list = append(list, rule{
			keyword: kind.keyword, pattern: messagePatterns[i], read: read,
			kernel: true, lastResort: true, vague: true,
		})
	}
	for _, keyword := range []string{"BUG:", "WARNING:"} {
		list = append(list, rule{
			keyword: keyword, pattern: alarm, read: readAlarm, fits: isKernelsAlarm,
			kernel: true, lastResort: true, vague: true,
		})
	}
	return list
}

// isKernelsAlarm asks for the kernel's prefix, since programs print such words too.
func isKernelsAlarm(l *line) bool { return l.printk && !harmless.MatchString(l.text) }

func readAlarm(c *cursor, h header) *Report {
	r := readMessage(c, h, kernelKind{title: "$1", class: Other})
	r.Kind = kernelMessage
	return r
}

// readMessage consumes one line. If a trace follows, readUnknownKind comes back for that line.
func readMessage(c *cursor, h header, kind kernelKind) *Report {
	r := newKernelReport(h, kind)
	readKernelStacks(c.preamble(), []string{c.peek(0).text}, r)
	c.advance()
	return r
}

// IsPlainWarning reports whether a raw line of a console begins a report only because it has the word WARNING.
func IsPlainWarning(raw []byte) bool {
	h, found := consoleHeader(raw)
	return found && h.pattern == alarm && strings.HasPrefix(h.groups[0], "WARNING")
}
