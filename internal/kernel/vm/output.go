package vm

import (
	"bytes"
	"slices"
	"sync"
)

// keptBytes is how much of a stream's end is kept. It has room for the longest reports, which dump every task.
const keptBytes = 1 << 20

// tail keeps the end of a stream.
type tail struct{ data []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.data = append(t.data, p...)
	if len(t.data) > 2*keptBytes {
		t.data = slices.Delete(t.data, 0, len(t.data)-keptBytes)
	}
	return len(p), nil
}

// leakHeader starts the report of a reproducer that scans for leaks itself, as syzkaller's do.
// It then clears kmemleak's list, so its output is the only trace of the leak.
var leakHeader = []byte("BUG: memory leak")

// programOutput keeps the end of what a job prints, but never drops a leak report.
type programOutput struct {
	mu      sync.Mutex
	tail    tail
	hasLeak bool
}

func (o *programOutput) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.hasLeak && len(o.tail.data)+len(p) > 2*keptBytes {
		return len(p), nil
	}
	_, _ = o.tail.Write(p) // never fails
	// The header may have begun in the previous write.
	recent := o.tail.data[max(0, len(o.tail.data)-len(p)-len(leakHeader)):]
	o.hasLeak = o.hasLeak || bytes.Contains(recent, leakHeader)
	return len(p), nil
}

// addTo puts the output in a result, and corrects the ending if the output shows a leak or lacks the proof.
func (o *programOutput) addTo(result Result, job Job) Result {
	o.mu.Lock()
	defer o.mu.Unlock()
	result.Output = bytes.ReplaceAll(o.tail.data, []byte("\r\n"), []byte("\n"))
	if at := bytes.Index(result.Output, leakHeader); at >= 0 && job.Leaks && result.Ending != Crashed {
		result.Ending = Crashed
		result.Detail = string(leakHeader)
		result.Console = append(result.Console, result.Output[at:]...)
		result.JobConsole = append(result.JobConsole, result.Output[at:]...)
	}
	if result.Ending == Finished && job.Proof != nil && !job.Proof.Match(result.Output) {
		result.Ending = NotRun
		result.Detail = "its output never showed `" + job.Proof.String() + "`"
	}
	return result
}
