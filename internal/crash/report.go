// Package crash reads the reports of sanitizers, debuggers and kernels out of logs,
// and tells whether two of them are the same bug.
package crash

import (
	"encoding/json"
	"errors"
)

// ErrNoCrash means that a log was read to its end and holds no report.
var ErrNoCrash = errors.New("no crash report found")

// A Class groups the symptoms that one bug may show from run to run.
type Class string

// The classes. A stray pointer is a BadAccess whether it lands in a red zone, in freed memory or on an unmapped page.
const (
	BadAccess     Class = "bad-access"
	Uninitialized Class = "uninitialized"
	Undefined     Class = "undefined-behaviour"
	StackOverflow Class = "stack-overflow"
	Abort         Class = "abort"
	Warning       Class = "warning"
	Race          Class = "race"
	Deadlock      Class = "deadlock"
	Leak          Class = "leak"
	Hang          Class = "hang"
	OutOfMemory   Class = "out-of-memory"
	Other         Class = "other"
)

// A Frame is one call in a stack. Function, File or both are empty when the report does not give them.
type Frame struct {
	Function string `json:"function"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	// Inline says that the compiler inlined this call into the next frame.
	Inline bool `json:"inline,omitempty"`
	// Repeats counts the further copies of this frame, or of the cycle it is part of, that were folded away.
	Repeats int `json:"repeats,omitempty"`
	// Runtime marks the machinery that detects a bug and seldom has it: sanitizers, libc, allocators, locks.
	Runtime bool `json:"runtime,omitempty"`
	// InRepo says that File is a path in the repository. Report.Localize sets it.
	InRepo bool `json:"in_repo,omitempty"`
	// Foreign means that the file is known not to be the repository's, whatever its name.
	Foreign bool `json:"foreign,omitempty"`
}

// A Stack lists calls from the innermost outwards. Label is "crash", "freed", "allocated", "leaked" and so on.
type Stack struct {
	Label  string  `json:"label"`
	Frames []Frame `json:"frames"`
}

// A Report is one crash. It survives a round trip through JSON.
type Report struct {
	// Title holds no address or line number, so that it stays the same from build to build.
	Title string `json:"title"`
	// Kind is the detector's word for the fault, such as "heap-use-after-free".
	Kind   string `json:"kind"`
	Class  Class  `json:"class"`
	Kernel bool   `json:"kernel,omitempty"`
	// Detail is the failed assertion's expression or the uncaught exception's type.
	Detail string `json:"detail,omitempty"`
	// Signal names the signal that such a fault kills a plain build with, such as "SIGSEGV".
	Signal string `json:"signal,omitempty"`
	// Incomplete says that the log lacks the stack which this kind of report always has.
	Incomplete bool `json:"incomplete,omitempty"`
	// Stacks begins with the crashing stack. That has no frames if the report does not show which thread crashed.
	Stacks []Stack `json:"stacks"`
	// GuiltyFile is the file most likely at fault, judging by the stack alone.
	GuiltyFile string `json:"guilty_file,omitempty"`
	// Text is the report for reading: valid UTF-8, without log prefixes, recursion folded, at most 16 KiB.
	Text string `json:"text"`
	// Injection is the trace of the last call that a kernel was told to fail before it crashed.
	Injection string `json:"injection,omitempty"`
}

// UnmarshalJSON also marks the runtime's frames that the release which stored the report did not know,
// so that the report still matches new ones of its bug.
func (r *Report) UnmarshalJSON(data []byte) error {
	type fields Report
	if err := json.Unmarshal(data, (*fields)(r)); err != nil {
		return err
	}
	if !r.Kernel {
		r.markRuntime()
	}
	return nil
}

// Frames returns the crashing stack, which may be empty.
func (r *Report) Frames() []Frame {
	if len(r.Stacks) == 0 {
		return nil
	}
	return r.Stacks[0].Frames
}

// IsHang reports whether r is a time-out, a hung task, a stall or a lockup.
func (r *Report) IsHang() bool { return r.Class == Hang }

// IsLeak reports whether r is a memory leak.
func (r *Report) IsLeak() bool { return r.Class == Leak }

// MayBeHealthy reports whether a program that has not crashed could print r: a stack with no word that anything
// went wrong, or a warning in a log that looks like a kernel's.
func (r *Report) MayBeHealthy() bool { return r.Kind == unknownFault || r.Kind == kernelMessage }
