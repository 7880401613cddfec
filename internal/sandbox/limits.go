package sandbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/procfs"
)

const (
	// keptBytes of each end of the output are kept: compilers put the cause first, sanitizers last.
	keptBytes = 512 << 10
	// maxProcesses stops a command that forks without end before it exhausts the machine.
	maxProcesses  = 1000
	watchInterval = 100 * time.Millisecond
)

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

// exceeds watches a process tree until ctx ends or the tree outgrows its limits.
// An address-space limit would be simpler, but AddressSanitizer cannot start under one.
func exceeds(ctx context.Context, root int, maxMemory int64) bool {
	for maxMemory > 0 {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(watchInterval):
		}
		if processes, memory := measure(root); processes > maxProcesses || memory > maxMemory {
			return true
		}
	}
	return false
}

func measure(root int) (processes int, memory int64) {
	all, _ := procfs.AllProcs() // where there is no /proc, only the time limit holds
	children := map[int][]procfs.ProcStat{}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], stat)
			if stat.PID == root {
				memory = int64(stat.ResidentMemory())
			}
		}
	}
	for queue := children[root]; len(queue) > 0; queue = append(queue[1:], children[queue[0].PID]...) {
		processes++
		memory += int64(queue[0].ResidentMemory())
	}
	return processes, memory
}
