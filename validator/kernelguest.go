package validator

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/kernel/kbuild"
	"github.com/code-researcher/code-researcher/internal/kernel/vm"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// The times are for KVM, and are scaled for emulation.
const (
	defaultMemory = 2048
	defaultCPUs   = 2
	// bootTime is several times what syzbot's configurations need.
	bootTime = 4 * time.Minute
	// patience is how long a reproducer may overrun or stay blocked, unless the case has a timeout.
	patience = 30 * time.Second
)

// diskOptions drive the disk and the network card that a guest on an image has.
var diskOptions = []string{"PCI", "ATA_PIIX", "BLK_DEV_SD", "INET", "E1000"}

// kvmWorks is a fact about this machine that may take a second to find.
var kvmWorks = sync.OnceValue(func() bool { return vm.KVM.Works(context.Background()) })

func (k *kernel) accel() (vm.Accel, error) {
	if _, err := exec.LookPath(vm.QEMU); err != nil {
		return "", fault.Setup("%s is not installed; install QEMU (on Debian, qemu-system-x86)", vm.QEMU)
	}
	switch wanted := vm.Accel(k.Accel); {
	case wanted != vm.Emulation && kvmWorks():
		return vm.KVM, nil
	case wanted == vm.KVM:
		return "", fault.Setup("KVM does not work here; get access to a working /dev/kvm, or leave kernel.accel out to use emulation")
	}
	return vm.Emulation, nil
}

// machine describes a guest that boots the tree's kernel.
func (k *kernel) machine(ctx context.Context, dirs buildtree.Dirs) (m vm.Machine, err error) {
	options := kbuild.Tree{Out: dirs.Out()}.Options()
	m = vm.Machine{
		Kernel: filepath.Join(dirs.Out(), kbuild.Image), Image: k.Image, Cmdline: k.Cmdline,
		MemoryMB: cmp.Or(k.Memory, defaultMemory), CPUs: cmp.Or(k.CPUs, defaultCPUs),
	}
	if options["SMP"] != "y" {
		m.CPUs = 1
	}
	if m.Accel, err = k.accel(); err != nil {
		return m, err
	}
	m.BootTimeout = m.Accel.Scale(bootTime)
	if k.Image != "" {
		if lacking := options.Lacks(diskOptions...); len(lacking) > 0 {
			return m, fault.Setup("this kernel cannot use a disk image; add %s to kernel.config, or leave kernel.image out", optionList(lacking))
		}
		if _, err := os.Stat(k.Image); err != nil {
			return m, fault.Setup("%v; correct kernel.image", err)
		}
	}
	if m.SSHKey, err = hostFile("ssh_key", k.SSHKey); err != nil {
		return m, err
	}
	m.Agent, err = k.compileStatic(ctx, vm.AgentSource, "the guest's agent", "install a C compiler with its static library (on Debian, libc6-dev)")
	return m, err
}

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
func (k *kernel) reproducerJob(ctx context.Context, dirs buildtree.Dirs, baseline *runs.Baseline) (job vm.Job, err error) {
	source, err := k.caseFile(k.Reproducer)
	if err != nil {
		return job, err
	}
	if k.isSyz() {
		job, err = k.syzJob(source)
	} else {
		job, err = k.cJob(ctx, source)
	}
	if err == nil {
		job.Leaks, err = k.looksForLeaks(ctx, dirs, baseline)
	}
	return job, err
}

func (k *kernel) isSyz() bool { return strings.HasSuffix(k.Reproducer, ".syz") }

func (k *kernel) syzJob(program []byte) (vm.Job, error) {
	execprog, err := hostFile("syz_execprog", k.SyzExecprog)
	if err != nil {
		return vm.Job{}, err
	}
	executor, err := hostFile("syz_executor", k.SyzExecutor)
	return vm.SyzJob(program, execprog, executor), err
}

func (k *kernel) cJob(ctx context.Context, source []byte) (vm.Job, error) {
	// Some titles hold the task's name, so the program gets the one that it has in syzbot's reports.
	const name = vm.Home + "/syz-executor"
	program, err := k.compileStatic(ctx, source, path.Base(k.Reproducer), "correct kernel.reproducer, or end its name in .syz if it is a syzkaller program")
	if err != nil {
		return vm.Job{}, err
	}
	files, err := k.guestFiles(ctx, vm.StartsPrograms(source), bytes.Contains(source, []byte("CASE_DIR")))
	return vm.Job{Files: append(files, vm.File{Path: name, Data: program}), Args: []string{name}, Endless: vm.MayRunForEver(source)}, err
}

// looksForLeaks reports whether the crash is a leak or, with no report to go by, may be one.
func (k *kernel) looksForLeaks(ctx context.Context, dirs buildtree.Dirs, baseline *runs.Baseline) (bool, error) {
	known := k.pinned.Reported
	if baseline != nil {
		known = baseline.Report
	}
	report, err := store.Load[*crash.Report](ctx, k.blobs, known)
	canScan := kbuild.Tree{Out: dirs.Out()}.Options()["DEBUG_KMEMLEAK"] == "y"
	switch {
	case err != nil || report == nil:
		return canScan, err
	case report.IsLeak() && !canScan && baseline == nil:
		return false, fault.Setup("the crash is a leak, but the kernel cannot find leaks; add CONFIG_DEBUG_KMEMLEAK=y to kernel.config")
	}
	return report.IsLeak(), nil
}

// guestFiles returns what a job needs besides its program: a shell, which an image has already, and the case's files.
func (k *kernel) guestFiles(ctx context.Context, shell, caseFiles bool) (files []vm.File, err error) {
	if shell && k.Image == "" {
		if files, err = vm.Busybox(ctx); err != nil {
			return nil, err
		}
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

// compileStatic returns a C program built for the guest. It is kept outside the tree, beyond the reach of patched builds.
func (k *kernel) compileStatic(ctx context.Context, source []byte, what, cure string) ([]byte, error) {
	key, err := store.Key([]string{string(source), filepath.Base(k.caseDir), k.Reproducer})
	if err != nil {
		return nil, err
	}
	folder := k.state.Join(state.Guests, key)
	err = state.MakeOnce(ctx, folder, func(draft string) error {
		if err := errors.Join(os.MkdirAll(draft, 0o755), os.WriteFile(filepath.Join(draft, "program.c"), source, 0o600)); err != nil {
			return err
		}
		box := k.toolBox()
		box.Mounts = append(box.Mounts, sandbox.Mount{Host: draft, Guest: guestOut, Writable: true})
		result, err := box.Run(ctx, sandbox.Command{Dir: guestOut, Timeout: k.settings.BuildTimeout, Args: []string{
			"cc", "-m64", "-O2", "-pthread", "-static", "-s", "-fpermissive", "-w",
			"-iquote", box.Path(path.Join(guestCase, path.Dir(k.Reproducer))), "-o", "program", "program.c",
		}})
		if err := cmp.Or(err, machineFault(result)); err != nil || result.OK() {
			return err
		}
		return fault.Setup("%s does not compile; %s:\n%s", what, cure, excerpt(result.Output))
	})
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(folder, "program"))
}
