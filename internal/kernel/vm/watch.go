package vm

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/crash"
)

const (
	// reportTime is how long a report gets to complete itself. Most end sooner, in a panic.
	reportTime = 10 * time.Second
	// beatGrace is the longest that one second of a live guest is taken to last.
	beatGrace = 2 * time.Minute
)

// watcher follows a console, on which the kernel's lines mix with the agent's (see guest/agent.c).
type watcher struct {
	token               string
	bootLimit, jobLimit time.Duration
	// onFirstLine is called when the guest first speaks, which proves that QEMU has come up.
	onFirstLine func()
	// trouble carries the latest reason why a guest on a disk image has not got its job.
	trouble chan error

	result      Result
	console     tail
	timer       *time.Timer
	since       time.Time
	booted      bool
	beats       int
	lastTrouble error
}

func newWatcher(token string, bootLimit, jobLimit time.Duration) *watcher {
	return &watcher{token: token, bootLimit: bootLimit, jobLimit: jobLimit, trouble: make(chan error), result: Result{Status: -1}}
}

// watch reads lines until the job has an Ending, or ctx ends.
func (w *watcher) watch(ctx context.Context, lines <-chan string) Result {
	w.since, w.timer = time.Now(), time.NewTimer(w.bootLimit)
	defer w.timer.Stop()
	for more := true; more; {
		select {
		case <-ctx.Done():
			more = false
		case w.lastTrouble = <-w.trouble:
		case <-w.timer.C:
			more = w.end(Hung, w.silence())
		case line, open := <-lines:
			if open {
				more = w.read(line)
			} else {
				more = w.end(Lost, "the guest reset or powered off without a report")
			}
		}
	}
	w.result.Console = w.console.Bytes()
	return w.result
}

func (w *watcher) silence() string {
	switch {
	case w.booted:
		return fmt.Sprintf("the kernel did not answer within %s", w.jobLimit.Round(time.Second))
	case w.lastTrouble != nil:
		return fmt.Sprintf("the guest was not ready within %s: %s", w.bootLimit.Round(time.Second), w.lastTrouble)
	}
	return fmt.Sprintf("the guest was not ready within %s", w.bootLimit.Round(time.Second))
}

// read takes one line, and reports whether more are wanted.
func (w *watcher) read(line string) (more bool) {
	if w.onFirstLine != nil {
		w.onFirstLine()
		w.onFirstLine = nil
	}
	if _, message, ours := strings.Cut(line, w.token+" "); ours {
		return w.hear(message)
	}
	fmt.Fprintln(&w.console, line)
	if w.result.Ending == "" && crash.BeginsKernelReport([]byte(line)) {
		w.end(Crashed, line)
		w.timer.Reset(reportTime)
	}
	return true
}

func (w *watcher) hear(message string) (more bool) {
	switch word, rest, _ := strings.Cut(message, " "); word {
	case "booted":
		if w.result.Ending == "" && !w.booted {
			w.booted, w.result.Boot, w.since = true, time.Since(w.since), time.Now()
			w.timer.Reset(w.jobLimit)
		}
	case "alive":
		w.extend()
	case "exited":
		w.result.Status, _ = strconv.Atoi(rest) // the agent writes a number
	case "ran":
		w.result.Runs, _ = strconv.Atoi(rest)
	case "stuck":
		return w.end(Hung, rest)
	case "failed":
		return w.end(NotRun, rest)
	case "done":
		return w.end(Finished, "")
	}
	return true
}

// extend keeps a guest whose clock lags from running out of time. The agent's
// own deadlines hold by that clock, and it says "alive" once in each of its seconds.
func (w *watcher) extend() {
	w.beats++
	left, grace := w.jobLimit-time.Since(w.since), min(w.jobLimit, beatGrace)
	if w.result.Ending == "" && left < grace && time.Duration(w.beats)*time.Second <= w.jobLimit {
		w.timer.Reset(grace)
	}
}

// end records the first ending that it is given, and returns false: no more lines are needed.
func (w *watcher) end(ending Ending, detail string) bool {
	if w.result.Ending != "" {
		return false
	}
	if !w.booted && ending != NotRun {
		ending = NoBoot
	}
	w.result.Ending, w.result.Detail, w.result.Ran = ending, detail, time.Since(w.since)
	return false
}
