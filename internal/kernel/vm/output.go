package vm

import (
	"bytes"
	"slices"
	"sync"
)

// keptBytes of a stream's end are kept: room for the longest reports, which dump every task.
const keptBytes = 1 << 20

// tail keeps the end of a stream.
type tail struct{ data []byte }

func (t *tail) Write(p []byte) (int, error) {
	if t.data = append(t.data, p...); len(t.data) > 2*keptBytes {
		t.data = slices.Delete(t.data, 0, len(t.data)-keptBytes)
	}
	return len(p), nil
}

func (t *tail) Bytes() []byte { return t.data }

// leakHeader starts the report of a reproducer that scans for leaks itself, as syzkaller's do.
// It then clears kmemleak's list, so its output is the only trace of the leak.
var leakHeader = []byte("BUG: memory leak")

// programOutput keeps the end of what a job prints, but never drops a leak report.
type programOutput struct {
	mu     sync.Mutex
	kept   tail
	leaked bool
}

func (o *programOutput) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.leaked && len(o.kept.data)+len(p) > 2*keptBytes {
		return len(p), nil
	}
	_, _ = o.kept.Write(p) // never fails
	fresh := o.kept.data[max(0, len(o.kept.data)-len(p)-len(leakHeader)):]
	o.leaked = o.leaked || bytes.Contains(fresh, leakHeader)
	return len(p), nil
}

func (o *programOutput) addTo(result Result, job Job) Result {
	o.mu.Lock()
	defer o.mu.Unlock()
	result.Output = bytes.ReplaceAll(o.kept.Bytes(), []byte("\r\n"), []byte("\n"))
	if at := bytes.Index(result.Output, leakHeader); at >= 0 && job.Leaks && result.Ending != Crashed {
		result.Ending, result.Detail = Crashed, string(leakHeader)
		result.Console = append(result.Console, result.Output[at:]...)
	}
	if result.Ending == Finished && job.Proof != nil && !job.Proof.Match(result.Output) {
		result.Ending, result.Detail = NotRun, "its output never showed `"+job.Proof.String()+"`"
	}
	return result
}
