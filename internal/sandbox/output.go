package sandbox

import (
	"fmt"
	"slices"
	"sync/atomic"
)

// keptBytes of each end of the output are kept: compilers put the cause first, sanitizers last.
const keptBytes = 512 << 10

// boundedOutput keeps both ends of a stream.
type boundedOutput struct {
	head, tail []byte
	dropped    int
}

func (o *boundedOutput) Write(p []byte) (int, error) {
	room := min(len(p), keptBytes-len(o.head))
	o.head = append(o.head, p[:room]...)
	o.tail = append(o.tail, p[room:]...)
	if excess := len(o.tail) - keptBytes; excess > keptBytes {
		o.dropped += excess
		o.tail = slices.Delete(o.tail, 0, excess)
	}
	return len(p), nil
}

func (o *boundedOutput) Bytes() []byte {
	if o.dropped == 0 {
		return slices.Concat(o.head, o.tail)
	}
	return slices.Concat(o.head, fmt.Appendf(nil, "\n[%d bytes left out]\n", o.dropped), o.tail)
}

// transcript keeps what a command printed before its time limit apart from what it printed after it.
type transcript struct {
	inTime, late boundedOutput
	overdue      atomic.Bool
}

func (t *transcript) Write(p []byte) (int, error) {
	if t.overdue.Load() {
		return t.late.Write(p)
	}
	return t.inTime.Write(p)
}
