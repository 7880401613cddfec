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
	// heartbeatGrace is the longest that we wait for one second to pass on a live guest's clock.
	heartbeatGrace = 2 * time.Minute
)

// TimeoutAdvice ends the Detail of a program that has overrun. Only a user can follow it.
const TimeoutAdvice = "; if it is meant to take longer, raise the case's timeout"

// watcher follows a console, on which the kernel's lines mix with the agent's (see guest/agent.c).
type watcher struct {
	token               string
	bootLimit, jobLimit time.Duration
	// onFirstLine is called at the first line of the console, which proves that QEMU has come up.
	onFirstLine func()
	// startErrors carries the reasons why a guest on a disk image has not got its job yet.
	startErrors chan error

	result              Result
	console, jobConsole tail
	timer               *time.Timer
	// phaseStart is when the boot began, and afterwards when the job did.
	phaseStart     time.Time
	booted         bool
	heartbeats     int
	lastStartError error
}

func newWatcher(token string, bootLimit, jobLimit time.Duration) *watcher {
	return &watcher{
		token: token, bootLimit: bootLimit, jobLimit: jobLimit,
		startErrors: make(chan error), result: Result{Status: -1},
	}
}

// watch reads lines until the job has an Ending, or ctx ends.
func (w *watcher) watch(ctx context.Context, lines <-chan string) Result {
	w.phaseStart = time.Now()
	w.timer = time.NewTimer(w.bootLimit)
	defer w.timer.Stop()
	w.follow(ctx, lines)
	w.result.Console = w.console.data
	w.result.JobConsole = w.jobConsole.data
	return w.result
}

func (w *watcher) follow(ctx context.Context, lines <-chan string) {
	for {
		select {
		case <-ctx.Done():
			return
		case err := <-w.startErrors:
			w.lastStartError = err
		case <-w.timer.C:
			w.setEnding(Hung, w.timeoutDetail())
			return
		case line, open := <-lines:
			if !open {
				w.setEnding(Lost, "the guest reset or powered off without a report")
				return
			}
			if last := w.readLine(line); last {
				return
			}
		}
	}
}

func (w *watcher) timeoutDetail() string {
	switch {
	case w.booted:
		return fmt.Sprintf("the kernel did not answer within %s", w.jobLimit.Round(time.Second))
	case w.lastStartError != nil:
		return fmt.Sprintf("the guest was not ready within %s: %s", w.bootLimit.Round(time.Second), w.lastStartError)
	}
	return fmt.Sprintf("the guest was not ready within %s", w.bootLimit.Round(time.Second))
}

// readLine takes one line of the console, and reports whether it is the last that we need.
func (w *watcher) readLine(line string) (last bool) {
	if w.onFirstLine != nil {
		w.onFirstLine()
		w.onFirstLine = nil
	}
	if _, message, isAgent := strings.Cut(line, w.token+" "); isAgent {
		return w.readAgentMessage(message)
	}
	if !w.booted && crash.IsPlainWarning([]byte(line)) {
		return false // drivers warn of the machine that they find
	}
	fmt.Fprintln(&w.console, line)
	fmt.Fprintln(&w.jobConsole, line)
	if w.result.Ending == "" && crash.BeginsKernelReport([]byte(line)) {
		w.setEnding(Crashed, line)
		w.timer.Reset(reportTime)
	}
	return false
}

func (w *watcher) readAgentMessage(message string) (last bool) {
	event, detail, _ := strings.Cut(message, " ")
	switch event {
	case "booted":
		if w.result.Ending == "" && !w.booted {
			w.booted = true
			w.jobConsole = tail{}
			w.result.Boot = time.Since(w.phaseStart)
			w.phaseStart = time.Now()
			w.timer.Reset(w.jobLimit)
		}
	case "ready":
		w.phaseStart = time.Now()
	case "alive":
		w.heartbeat()
	case "exited":
		w.result.Status, _ = strconv.Atoi(detail) // the agent writes a number
	case "ran":
		w.result.Runs, _ = strconv.Atoi(detail)
	case "overran":
		w.setEnding(Hung, "the program did not end"+TimeoutAdvice)
		return true
	case "stuck":
		w.setEnding(Hung, detail)
		return true
	case "failed":
		w.setEnding(NotRun, detail)
		return true
	case "done":
		w.setEnding(Finished, "")
		return true
	}
	return false
}

// heartbeat keeps a guest whose clock lags from running out of time. The agent's
// own deadlines hold by that clock, and it writes "alive" once in each of its seconds.
func (w *watcher) heartbeat() {
	w.heartbeats++
	guestTime := time.Duration(w.heartbeats) * time.Second
	timeLeft := w.jobLimit - time.Since(w.phaseStart)
	grace := min(w.jobLimit, heartbeatGrace)
	if w.result.Ending == "" && timeLeft < grace && guestTime <= w.jobLimit {
		w.timer.Reset(grace)
	}
}

// setEnding records the first ending that it is given, and ignores later ones.
func (w *watcher) setEnding(ending Ending, detail string) {
	if w.result.Ending != "" {
		return
	}
	if !w.booted && ending != NotRun {
		ending = NoBoot
	}
	w.result.Ending = ending
	w.result.Detail = detail
	w.result.Ran = time.Since(w.phaseStart)
}
