package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// cost is the time that some work took. CPU time covers child processes, and hardly depends on other load.
type cost struct{ wall, cpu time.Duration }

func (c cost) String() string { return fmt.Sprintf("%s (%s)", brief(c.wall), brief(c.cpu)) }

func brief(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}

func (c cost) wallRatio(other cost) float64 { return c.wall.Seconds() / other.wall.Seconds() }

// ratio formats the ratio of two costs' wall times, and of their CPU times.
func (c cost) ratio(other cost) string {
	return fmt.Sprintf("%.3g (%.3g)", c.wallRatio(other), c.cpu.Seconds()/other.cpu.Seconds())
}

func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // fails only for a bad argument
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

func measure(work func() error) (cost, error) {
	start := time.Now()
	before := cpuTime()
	err := work()
	return cost{time.Since(start), cpuTime() - before}, err
}

// repeat returns the median cost of several runs.
func repeat(times int, work func() error) (cost, error) {
	costs := make([]cost, times)
	for i := range costs {
		var err error
		if costs[i], err = measure(work); err != nil {
			return cost{}, err
		}
	}
	return median(costs), nil
}

func median(costs []cost) cost { return quantile(costs, 0.5) }

func quantile(costs []cost, q float64) cost {
	at := min(int(q*float64(len(costs))), len(costs)-1)
	return cost{
		slices.SortedFunc(slices.Values(costs), func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })[at].wall,
		slices.SortedFunc(slices.Values(costs), func(a, b cost) int { return cmp.Compare(a.cpu, b.cpu) })[at].cpu,
	}
}

// timed runs a program in dir, and returns its own cost.
func timed(ctx context.Context, dir string, out io.Writer, program string, args ...string) (cost, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.Stdout = out
	cmd.Stderr = &stderr
	// Git's regular expressions are several times slower in a UTF-8 locale.
	cmd.Env = append(cmd.Environ(), "LC_ALL=C")
	start := time.Now()
	err := cmd.Run()
	// Status 1 without a complaint is how grep says that nothing matches.
	exit, exited := errors.AsType[*exec.ExitError](err)
	noMatch := exited && exit.ExitCode() == 1 && stderr.Len() == 0
	if err != nil && !noMatch {
		return cost{}, fmt.Errorf("%s %v: %w: %s", program, args, err, &stderr)
	}
	return cost{time.Since(start), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}, nil
}

// measureMemory is measure, and also samples the resident bytes of this process and its children together.
func measureMemory(work func() error) (c cost, peak int64, err error) {
	debug.FreeOSMemory()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		c, err = measure(work)
	}()
	for {
		peak = max(peak, resident(strconv.Itoa(os.Getpid())))
		select {
		case <-finished:
			return c, peak, err
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// resident reads /proc, where a process that has just ended counts as nothing.
func resident(pid string) (size int64) {
	var total int64
	statm, _ := os.ReadFile("/proc/" + pid + "/statm")
	_, _ = fmt.Sscan(string(statm), &total, &size)
	size *= int64(os.Getpagesize())
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			// Until it has run exec, a child shows its parent's memory as its own.
			if program(child) != program(pid) {
				size += resident(child)
			}
		}
	}
	return size
}

func program(pid string) string {
	path, _ := os.Readlink("/proc/" + pid + "/exe")
	return path
}

// load returns the machine's load average over the last minute.
func load() string {
	averages, _ := os.ReadFile("/proc/loadavg")
	minute, _, _ := strings.Cut(string(averages), " ")
	return minute
}

func diskUse(dir string) (size int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		size += info.Size()
		return nil
	})
	return size, err
}
