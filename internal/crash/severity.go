package crash

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Severity orders crashes by the harm that their kind of fault can do. A greater one is worse.
// It is no judgement of whether a crash can be exploited. In JSON it is its name.
type Severity int

// The severities. Unrated is that of a crash of which nothing is known.
const (
	Unrated Severity = iota
	Low
	Medium
	High
)

var severityNames = []string{"unrated", "low", "medium", "high"}

func (s Severity) String() string { return severityNames[s] }

// MarshalText returns the severity's name.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a severity's name.
func (s *Severity) UnmarshalText(name []byte) error {
	index := slices.Index(severityNames, string(name))
	if index < 0 {
		return fmt.Errorf("%q is no severity; use one of %s", name, strings.Join(severityNames, ", "))
	}
	*s = Severity(index)
	return nil
}

// A Rating is a severity with its grounds.
type Rating struct {
	Severity Severity `json:"level"`
	// Reason is a phrase, such as "a write out of bounds".
	Reason string `json:"reason"`
	// MemorySafety says that the program used memory that it must not, or may have. A null pointer does not count.
	MemorySafety bool `json:"memory_safety"`
}

// String returns a line such as "high (a write out of bounds)".
func (r Rating) String() string { return fmt.Sprintf("%s (%s)", r.Severity, r.Reason) }

// A severityRule rates the faults whose names match its pattern.
type severityRule struct {
	pattern *regexp.Regexp
	rating  Rating
}

func unsafeMemory(severity Severity, reason, pattern string) severityRule {
	return severityRule{regexp.MustCompile(`(?i)` + pattern), Rating{severity, reason, true}}
}

func otherFault(severity Severity, reason, pattern string) severityRule {
	return severityRule{regexp.MustCompile(`(?i)` + pattern), Rating{severity, reason, false}}
}

const (
	outOfBounds = `(buffer|container|object|object-size)-(over|under)flow|out-of-bounds|vmalloc-oob|` +
		`param-overlap|negative-size-param|usercopy`
	strayAccess = `SEGV|\bBUS\b|SIGBUS|invalid-access|unknown-crash|tag-mismatch|(wild|user)-memory-access|` +
		`protection fault|paging request|page fault|stack segment`
	writing = `.*\bwrite\b`
)

var (
	nullPointer = otherFault(Low, "a null pointer", `null.(ptr|pointer|deref|argument)`)
	overflowed  = otherFault(Low, "the stack ran out", `stack.overflow|stack guard page|double fault`)
	corruption  = unsafeMemory(High, "corrupted memory",
		`corrupted (list|stack)|stack is corrupted|memory corruption|bad page`)
)

// The first rule that fits wins. docs/cases.md states them.
var severityRules = []severityRule{
	// An assertion's text may hold any word.
	otherFault(Low, "a failed assertion or an exception", `^assertion|^uncaught exception`),
	nullPointer,
	otherFault(Low, "undefined arithmetic", `shift-out-of-bounds|integer-overflow|divide.(by|error)|FPE`),
	unsafeMemory(High, "a use of memory whose life has ended", `use-after-|held lock freed`),
	unsafeMemory(High, "a second or invalid free", `(double|bad|invalid).free`),
	unsafeMemory(High, "an object used as another type", `bad-cast`),
	corruption,
	unsafeMemory(High, "a write out of bounds", `(`+outOfBounds+`)`+writing),
	unsafeMemory(High, "a write through a stray pointer", `(`+strayAccess+`)`+writing),
	unsafeMemory(Medium, "a read out of bounds", `(`+outOfBounds+`).*\bread\b`),
	unsafeMemory(Medium, "an access out of bounds", outOfBounds),
	unsafeMemory(Medium, "an access through a pointer that is not known to be null", strayAccess+`|^KFENCE`),
	unsafeMemory(Medium, "a use of uninitialised memory", `uninit|infoleak`),
	unsafeMemory(Medium, "an object's life is miscounted or ended wrongly", `refcount|ODEBUG|(dealloc|type)-mismatch`),
	otherFault(Medium, "a data race", `data.race|KCSAN`),
	overflowed,
	otherFault(Low, "a leak", `leak`),
	otherFault(Low, "memory ran out", `out.of.memory|too-big|calloc-overflow`),
	otherFault(Low, "a hang or a deadlock", `timeout|hung|stall|lockup|deadlock|lock-order|to become free`),
	otherFault(Low, "undefined behaviour", `^UBSan`),
	otherFault(Low, "an abort or a warning", `ABRT|^WARNING|\bBUG\b|PANIC`),
}

// RateTitle rates a crash by its title alone, which may be one of syzbot's.
func RateTitle(title string) Rating {
	// A function's name says nothing about the fault.
	fault, _, _ := strings.Cut(strings.TrimSpace(title), " in ")
	if fault == "" {
		return Rating{Severity: Unrated, Reason: "the crash has no title"}
	}
	for _, rule := range severityRules {
		if rule.pattern.MatchString(fault) {
			return rule.rating
		}
	}
	return Rating{Severity: Low, Reason: "the report names no misuse of memory"}
}

var (
	isStrayAccess = regexp.MustCompile(`(?i)` + strayAccess)
	// nearNull matches the ways in which a report says that the address lies in the first page.
	nearNull = anyOf(
		`(?:unknown address|Address|region at address|for address:) (?:0x0*|0{8,})[0-9a-fA-F]{1,3}\b`,
		`points to the zero page`, `null-ptr-deref in range`, `Type:\s+Null-dereference`)
	// The processor gives no address for a pointer that is far out of range, and some sanitizers then print zero.
	farFromNull = anyOf(`dereference of a high value address`, `General Protection Fault`)
	// accessIsWrite matches where a report says that it was a write, though its title does not.
	accessIsWrite = anyOf(`KFENCE: [a-z-]+ write in`, `#PF: \w+ write access`, `memory overwrite attempt`)
)

// Rate rates a crash. It knows more than RateTitle: the address, and what the stack shows of a bare signal.
func (r *Report) Rate() Rating {
	fault, _, _ := strings.Cut(r.Title, " in ")
	stray := r.Class == BadAccess && isStrayAccess.MatchString(fault)
	switch {
	case r.Class == StackOverflow && !r.Kernel:
		return overflowed.rating
	case r.Class == BadAccess && r.Signal == "SIGABRT":
		return corruption.rating // the allocator or the stack protector found it
	case stray && nearNull.MatchString(r.Text) && !farFromNull.MatchString(r.Text):
		return nullPointer.rating
	case r.Kernel && accessIsWrite.MatchString(r.Text):
		return RateTitle(fault + " Write")
	}
	return RateTitle(r.Title)
}
