package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/code-researcher/code-researcher/internal/state"
)

// usage is what a command holds, with all its children.
type usage struct {
	processes, threads int
	memory             int64
}

func (u usage) exceeds(limit usage) bool {
	return u.processes > limit.processes || u.threads > limit.threads || u.memory > limit.memory
}

// limits are enforced by polling. AddressSanitizer cannot start under a limit on address space,
// and the kernel's limit on processes does not hold for root.
type limits struct {
	usage
	interval time.Duration
}

func limitsFor(command Command) limits {
	// maxThreads is a third of the process ids that a small machine has.
	const maxThreads = 10_000
	memory := cmp.Or(command.MaxMemory, math.MaxInt64)
	if command.Build {
		return limits{usage{processes: 4000, threads: maxThreads, memory: memory}, 250 * time.Millisecond}
	}
	return limits{usage{processes: 1000, threads: maxThreads, memory: memory}, 100 * time.Millisecond}
}

// watch returns when ctx ends, or with the reason for which the command whose process is root must be stopped.
func (b Box) watch(ctx context.Context, root int, command Command, clock *clock) error {
	limit := limitsFor(command)
	for clock.elapsed() < command.Timeout {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(limit.interval):
		}
		if err := b.checkDisks(); err != nil {
			return err
		}
		processes := processTree(root)
		if b.measure(root, processes).exceeds(limit.usage) {
			return errOutOfMemory
		}
		clock.sample(processes)
	}
	return errTimedOut
}

// checkDisks returns an error if a disk that commands may write to is full.
func (b Box) checkDisks() error {
	for _, mount := range b.Mounts {
		if !mount.Writable {
			continue
		}
		folder := mount.Host
		if b.Disabled {
			folder = b.inside(folder)
		}
		if err := state.CheckDisk(folder); err != nil {
			return err
		}
	}
	return nil
}

func (b Box) measure(root int, processes []procfs.ProcStat) usage {
	var total usage
	for _, process := range processes {
		total.processes++
		total.threads += process.NumThreads
		total.memory += int64(process.ResidentMemory())
		// The sandbox's init is the child of root that has a session of its own.
		if !b.Disabled && process.PPID == root && process.PGRP != root {
			total.memory += tmpfsBytes(process.PID)
		}
	}
	return total
}

// processTree returns root, its descendants, and the orphans of its process group.
func processTree(root int) []procfs.ProcStat {
	all, _ := procfs.AllProcs() // where there is no /proc, only the time limit holds
	var members []procfs.ProcStat
	children := map[int][]procfs.ProcStat{}
	for _, process := range all {
		stat, err := process.Stat()
		if err != nil {
			continue // it has ended
		}
		if stat.PGRP == root {
			members = append(members, stat)
		} else {
			children[stat.PPID] = append(children[stat.PPID], stat)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i].PID]...)
	}
	return members
}

// abort signals the processes that have no children, since the others are taken to be waiting for them.
func abort(root int) {
	processes := slices.DeleteFunc(processTree(root), isGuard)
	for _, process := range processes {
		isChild := func(other procfs.ProcStat) bool { return other.PPID == process.PID }
		if !slices.ContainsFunc(processes, isChild) {
			_ = syscall.Kill(process.PID, syscall.SIGABRT) // it may have ended
		}
	}
}

func isGuard(stat procfs.ProcStat) bool {
	process, _ := procfs.NewProc(stat.PID) // one that has ended has no arguments
	args, _ := process.CmdLine()
	return slices.Contains(args, guardScript)
}

// tmpfsBytes adds up what a sandbox has written to its folders that are held in memory.
func tmpfsBytes(pid int) int64 {
	const tmpfsMagic = 0x01021994
	var total int64
	for _, folder := range []string{"/", "/tmp", "/dev"} {
		var fs syscall.Statfs_t
		err := syscall.Statfs(fmt.Sprintf("/proc/%d/root%s", pid, folder), &fs)
		if err == nil && fs.Type == tmpfsMagic {
			total += int64(fs.Blocks-fs.Bfree) * fs.Bsize
		}
	}
	return total
}
