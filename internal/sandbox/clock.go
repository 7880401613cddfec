package sandbox

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"
)

// clock tells how long a command would have taken on an idle machine, so that a busy one changes no result.
// It leaves out the time for which the command was ready to run, and others had the processors.
type clock struct {
	begin time.Time
	// stalled is in nanoseconds.
	stalled atomic.Int64

	lastSample time.Time
	lastCPU    time.Duration
}

func newClock() *clock {
	now := time.Now()
	return &clock{begin: now, lastSample: now}
}

func (c *clock) elapsed() time.Duration { return time.Since(c.begin) - time.Duration(c.stalled.Load()) }

// sample takes the state of the command's processes to have held since the last sample.
func (c *clock) sample(processes []procfs.ProcStat) {
	const tick = 10 * time.Millisecond
	var cpu time.Duration
	runnable := 0
	for _, process := range processes {
		cpu += tick * time.Duration(int(process.UTime+process.STime)+process.CUTime+process.CSTime)
		runnable += runnableThreads(process)
	}
	if runnable > 0 {
		// On an idle machine each of these threads would have had a processor, as far as there are any.
		worked := max(0, cpu-c.lastCPU) / time.Duration(min(runnable, runtime.GOMAXPROCS(0)))
		c.stalled.Add(int64(max(0, time.Since(c.lastSample)-worked)))
	}
	c.lastSample = time.Now()
	c.lastCPU = cpu
}

func runnableThreads(process procfs.ProcStat) int {
	const runnable = "R"
	if process.NumThreads == 1 && process.State == runnable {
		return 1
	}
	if process.NumThreads == 1 {
		return 0
	}
	count := 0
	threads, _ := procfs.AllThreads(process.PID) // a process that has ended has none
	for _, thread := range threads {
		if stat, err := thread.Stat(); err == nil && stat.State == runnable {
			count++
		}
	}
	return count
}
