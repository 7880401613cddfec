package sandbox

import (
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

// limits are kept by looking, since AddressSanitizer cannot start under a limit on address space,
// and the kernel's limit on processes does not hold for root.
type limits struct {
	usage
	interval time.Duration
}

func limitsFor(command Command) limits {
	// maxThreads is a third of the process ids that a small machine has.
	const maxThreads = 10_000
	if command.MaxMemory > 0 {
		return limits{usage{processes: 1000, threads: maxThreads, memory: command.MaxMemory}, 100 * time.Millisecond}
	}
	return limits{usage{processes: 4000, threads: maxThreads, memory: math.MaxInt64}, 250 * time.Millisecond}
}

// watch returns when ctx ends, or with the reason for which the command at root must be stopped.
func (b Box) watch(ctx context.Context, root int, allowed limits) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(allowed.interval):
		}
		if err := b.room(); err != nil {
			return err
		}
		if used := b.measure(root); used.processes > allowed.processes || used.threads > allowed.threads || used.memory > allowed.memory {
			return errOutOfMemory
		}
	}
}

// room returns an error if a disk that commands may write to is full.
func (b Box) room() error {
	for _, mount := range b.Mounts {
		if mount.Writable {
			if err := state.CheckDisk(mount.Host); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b Box) measure(root int) (used usage) {
	family := family(root)
	for _, process := range family {
		used.processes++
		used.threads += process.NumThreads
		used.memory += int64(process.ResidentMemory())
	}
	for _, process := range family {
		if !b.Disabled && process.PPID == root && process.PGRP != root { // the sandbox's init, which has a session of its own
			used.memory += filesInMemory(process.PID)
		}
	}
	return used
}

// family returns root, its descendants, and the orphans of its process group.
func family(root int) (members []procfs.ProcStat) {
	all, _ := procfs.AllProcs() // where there is no /proc, only the time limit holds
	children := map[int][]procfs.ProcStat{}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.PGRP == root {
			members = append(members, stat)
		} else if err == nil {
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
	family := family(root)
	for _, process := range family {
		children := func(p procfs.ProcStat) bool { return p.PPID == process.PID && !isGuard(p) }
		if !slices.ContainsFunc(family, children) && !isGuard(process) {
			_ = syscall.Kill(process.PID, syscall.SIGABRT) // it may have ended
		}
	}
}

func isGuard(stat procfs.ProcStat) bool {
	process, _ := procfs.NewProc(stat.PID) // one that has ended has no words
	words, _ := process.CmdLine()
	return slices.Contains(words, guard)
}

// filesInMemory adds up the folders of a sandbox that are writable and on no disk.
func filesInMemory(pid int) (bytes int64) {
	for _, folder := range []string{"/", "/tmp", "/dev"} {
		var fs syscall.Statfs_t
		if syscall.Statfs(fmt.Sprintf("/proc/%d/root%s", pid, folder), &fs) == nil && fs.Type == tmpfsMagic {
			bytes += int64(fs.Blocks-fs.Bfree) * fs.Bsize
		}
	}
	return bytes
}

const tmpfsMagic = 0x01021994
