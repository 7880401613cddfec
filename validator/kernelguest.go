package validator

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/kernel/arch"
	"github.com/code-researcher/code-researcher/internal/kernel/kbuild"
	"github.com/code-researcher/code-researcher/internal/kernel/syz"
	"github.com/code-researcher/code-researcher/internal/kernel/vm"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

const (
	defaultMemory = 2048
	defaultCPUs   = 2
)

// These times are for KVM, and are scaled for emulation.
const (
	// bootTime is several times what syzbot's configurations need.
	bootTime = 4 * time.Minute
	// defaultGrace is how long a reproducer may overrun or stay blocked, unless the case has a timeout.
	defaultGrace = 30 * time.Second
)

// kvmWorks is asked only once, since that may take a second.
var kvmWorks = sync.OnceValue(func() bool { return vm.KVM.Works(context.Background()) })

func (k *kernel) accel() (vm.Accel, error) {
	if _, err := exec.LookPath(k.arch.QEMU); err != nil {
		return "", fault.Pause(
			fault.Setup("%s is not installed; install QEMU (on Debian, %s)", k.arch.QEMU, k.arch.QEMUPackage))
	}
	switch wanted := vm.Accel(k.Accel); {
	case wanted != vm.Emulation && k.arch.Accelerated != nil && kvmWorks():
		return vm.KVM, nil
	case wanted == vm.KVM:
		return "", fault.Setup("KVM does not work here for %s; get access to a working /dev/kvm, "+
			"or leave kernel.accel out to use emulation", k.arch.Name)
	}
	return vm.Emulation, nil
}

// machine describes a guest that boots the tree's kernel.
func (k *kernel) machine(ctx context.Context, files *buildtree.Copy) (vm.Machine, error) {
	accel, err := k.accel()
	if err != nil {
		return vm.Machine{}, err
	}
	options := builtOptions(files)
	if err := k.checkImage(options); err != nil {
		return vm.Machine{}, err
	}
	sshKey, err := hostFile("ssh_key", k.SSHKey)
	if err != nil {
		return vm.Machine{}, err
	}
	agent, err := k.compileOwn(ctx, vm.AgentSource, "the guest's agent")
	if err != nil {
		return vm.Machine{}, err
	}
	cpus := 1
	if options["SMP"] == "y" {
		cpus = cmp.Or(k.CPUs, defaultCPUs)
	}
	machine := vm.Machine{
		Arch:        k.arch,
		Kernel:      filepath.Join(files.Out(), k.arch.Image),
		Options:     options,
		Image:       k.Image,
		Cmdline:     k.Cmdline,
		MemoryMB:    cmp.Or(k.Memory, defaultMemory),
		CPUs:        cpus,
		Accel:       accel,
		BootTimeout: vm.Stretch(accel.Scale(bootTime)),
		SSHKey:      sshKey,
		Agent:       agent,
	}
	return machine, machine.CheckTools()
}

func builtOptions(files *buildtree.Copy) kbuild.Options {
	return kbuild.Tree{Out: files.Out()}.Options()
}

// checkImage says why the tree's kernel cannot boot from the case's disk image, if it has one.
func (k *kernel) checkImage(options kbuild.Options) error {
	if k.Image == "" {
		return nil
	}
	if k.arch.Name != arch.AMD64.Name {
		return fault.Setup("a disk image can be booted only for amd64; leave kernel.image out")
	}
	drivers := slices.Compact(slices.Sorted(slices.Values(slices.Concat(k.arch.Disk.Options, k.arch.Network.Options))))
	if missing := options.Lacks(drivers...); len(missing) > 0 {
		lines := "CONFIG_" + strings.Join(missing, "=y, CONFIG_") + "=y"
		return fault.Setup("this kernel cannot use a disk image; add %s to kernel.config, or leave kernel.image out",
			lines)
	}
	if _, err := os.Stat(k.Image); err != nil {
		return fault.Setup("%v; correct kernel.image", err)
	}
	return nil
}

// hostFile reads the file of the host that a key under `kernel` names, if it names one.
func hostFile(key, path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Setup("%v; correct kernel.%s", err, key)
	}
	return content, nil
}

// reproducerJob returns the job that runs the reproducer, still without its times.
func (k *kernel) reproducerJob(ctx context.Context, files *buildtree.Copy, baseline *runs.Baseline) (vm.Job, error) {
	source, err := k.caseFile(k.Reproducer)
	if err != nil {
		return vm.Job{}, err
	}
	var job vm.Job
	if k.isSyz() {
		job, err = k.syzJob(ctx, source)
	} else {
		job, err = k.cJob(ctx, source)
	}
	if err != nil {
		return vm.Job{}, err
	}
	job.Leaks, err = k.looksForLeaks(ctx, files, baseline)
	return job, err
}

func (k *kernel) isSyz() bool { return strings.HasSuffix(k.Reproducer, ".syz") }

func (k *kernel) syzJob(ctx context.Context, source []byte) (vm.Job, error) {
	execprog, err := hostFile("syz_execprog", k.SyzExecprog)
	if err != nil {
		return vm.Job{}, err
	}
	executor, err := hostFile("syz_executor", k.SyzExecutor)
	if err != nil {
		return vm.Job{}, err
	}
	accel, err := k.accel()
	if err != nil {
		return vm.Job{}, err
	}
	reported, err := store.Load[*crash.Report](ctx, k.blobs, k.pinned.Reported)
	if err != nil {
		return vm.Job{}, err
	}
	target := k.arch.Name
	if isCompat(reported) {
		target = "386"
	}
	return vm.SyzJob(source, execprog, executor, target, accel), nil
}

var compatEntry = regexp.MustCompile(`\b(do_fast_syscall_32|entry_SYS(ENTER|CALL)_compat)`)

// isCompat reports whether a crash came in a system call of a 32-bit x86 program. The report may be nil.
func isCompat(report *crash.Report) bool {
	return report != nil && compatEntry.MatchString(report.Text)
}

func (k *kernel) cJob(ctx context.Context, source []byte) (vm.Job, error) {
	advice := "correct kernel.reproducer, or end its name in .syz if it is a syzkaller program"
	if syz.Is32Bit(source) {
		advice = "it is a 32-bit program, so install that C library (on Debian 12, gcc-12-multilib)"
	}
	binary, err := k.compileStatic(ctx, source, path.Base(k.Reproducer), advice)
	if err != nil {
		return vm.Job{}, err
	}
	return k.binaryJob(source, binary)
}

// binaryJob returns the job that runs a compiled C program.
func (k *kernel) binaryJob(source, binary []byte) (vm.Job, error) {
	// Some titles hold the task's name, so the program gets the one that it has in syzbot's reports.
	const name = vm.Home + "/syz-executor"
	files, err := k.guestFiles(vm.StartsPrograms(source), bytes.Contains(source, []byte("CASE_DIR")))
	if err != nil {
		return vm.Job{}, err
	}
	files = append(files, vm.File{Path: name, Data: binary})
	return vm.Job{Files: files, Args: []string{name}, Endless: vm.MayRunForEver(source)}, nil
}

// looksForLeaks reports whether the crash is a leak or, with no report to go by, may be one.
func (k *kernel) looksForLeaks(ctx context.Context, files *buildtree.Copy, baseline *runs.Baseline) (bool, error) {
	ref := k.pinned.Reported
	if baseline != nil {
		ref = baseline.Report
	}
	report, err := store.Load[*crash.Report](ctx, k.blobs, ref)
	if err != nil {
		return false, err
	}
	canScan := builtOptions(files)["DEBUG_KMEMLEAK"] == "y"
	switch {
	case report == nil:
		return canScan, nil
	case report.IsLeak() && !canScan && baseline == nil:
		return false, fault.Setup("the crash is a leak, but the kernel cannot find leaks; " +
			"add CONFIG_DEBUG_KMEMLEAK=y to kernel.config")
	}
	return report.IsLeak(), nil
}

// guestFiles returns what a job needs besides its program: a shell, which an image has already, and the case's files.
func (k *kernel) guestFiles(shell, caseFiles bool) ([]vm.File, error) {
	var files []vm.File
	if shell && k.Image == "" {
		busybox, err := vm.Busybox(k.arch, k.Busybox)
		if err != nil {
			return nil, err
		}
		files = append(files, busybox)
	}
	if !caseFiles {
		return files, nil
	}
	for _, name := range slices.Sorted(maps.Keys(k.pinned.Files)) {
		content, err := k.caseFile(name)
		if err != nil {
			return nil, err
		}
		files = append(files, vm.File{Path: path.Join(vm.Home, "case", name), Data: content})
	}
	return files, nil
}
