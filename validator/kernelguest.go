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

const installCompiler = "install a C compiler with its static library (on Debian, libc6-dev)"

// diskOptions drive the disk and the network card that a guest on an image has.
var diskOptions = []string{"PCI", "ATA_PIIX", "BLK_DEV_SD", "INET", "E1000"}

// kvmWorks is asked only once, since that may take a second.
var kvmWorks = sync.OnceValue(func() bool { return vm.KVM.Works(context.Background()) })

func (k *kernel) accel() (vm.Accel, error) {
	if _, err := exec.LookPath(vm.QEMU); err != nil {
		return "", fault.Pause(fault.Setup("%s is not installed; install QEMU (on Debian, qemu-system-x86)", vm.QEMU))
	}
	switch wanted := vm.Accel(k.Accel); {
	case wanted != vm.Emulation && kvmWorks():
		return vm.KVM, nil
	case wanted == vm.KVM:
		return "", fault.Setup("KVM does not work here; get access to a working /dev/kvm, " +
			"or leave kernel.accel out to use emulation")
	}
	return vm.Emulation, nil
}

// machine describes a guest that boots the tree's kernel.
func (k *kernel) machine(ctx context.Context, files *buildtree.Copy) (vm.Machine, error) {
	accel, err := k.accel()
	if err != nil {
		return vm.Machine{}, err
	}
	if err := k.checkImage(files); err != nil {
		return vm.Machine{}, err
	}
	sshKey, err := hostFile("ssh_key", k.SSHKey)
	if err != nil {
		return vm.Machine{}, err
	}
	agent, err := k.compileStatic(ctx, vm.AgentSource, "the guest's agent", installCompiler)
	if err != nil {
		return vm.Machine{}, err
	}
	cpus := 1
	if isBuiltIn(files, "SMP") {
		cpus = cmp.Or(k.CPUs, defaultCPUs)
	}
	return vm.Machine{
		Kernel:      filepath.Join(files.Out(), kbuild.Image),
		Image:       k.Image,
		Cmdline:     k.Cmdline,
		MemoryMB:    cmp.Or(k.Memory, defaultMemory),
		CPUs:        cpus,
		Accel:       accel,
		BootTimeout: vm.Stretch(accel.Scale(bootTime)),
		SSHKey:      sshKey,
		Agent:       agent,
	}, nil
}

func isBuiltIn(files *buildtree.Copy, option string) bool {
	return kbuild.Tree{Out: files.Out()}.Options()[option] == "y"
}

// checkImage says why the tree's kernel cannot boot from the case's disk image, if it has one.
func (k *kernel) checkImage(files *buildtree.Copy) error {
	if k.Image == "" {
		return nil
	}
	options := kbuild.Tree{Out: files.Out()}.Options()
	if missing := options.Lacks(diskOptions...); len(missing) > 0 {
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
		job, err = k.syzJob(source)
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

func (k *kernel) syzJob(source []byte) (vm.Job, error) {
	execprog, err := hostFile("syz_execprog", k.SyzExecprog)
	if err != nil {
		return vm.Job{}, err
	}
	executor, err := hostFile("syz_executor", k.SyzExecutor)
	if err != nil {
		return vm.Job{}, err
	}
	return vm.SyzJob(source, execprog, executor), nil
}

func (k *kernel) cJob(ctx context.Context, source []byte) (vm.Job, error) {
	binary, err := k.compileStatic(ctx, source, path.Base(k.Reproducer),
		"correct kernel.reproducer, or end its name in .syz if it is a syzkaller program")
	if err != nil {
		return vm.Job{}, err
	}
	return k.binaryJob(ctx, source, binary)
}

// binaryJob returns the job that runs a compiled C program.
func (k *kernel) binaryJob(ctx context.Context, source, binary []byte) (vm.Job, error) {
	// Some titles hold the task's name, so the program gets the one that it has in syzbot's reports.
	const name = vm.Home + "/syz-executor"
	files, err := k.guestFiles(ctx, vm.StartsPrograms(source), bytes.Contains(source, []byte("CASE_DIR")))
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
	canScan := isBuiltIn(files, "DEBUG_KMEMLEAK")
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
func (k *kernel) guestFiles(ctx context.Context, shell, caseFiles bool) ([]vm.File, error) {
	var files []vm.File
	if shell && k.Image == "" {
		busybox, err := vm.Busybox(ctx)
		if err != nil {
			return nil, err
		}
		files = busybox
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

// compileStatic is compileForGuest for a program that must compile. If it does not, the error calls it name,
// and gives the user the advice.
func (k *kernel) compileStatic(ctx context.Context, source []byte, name, advice string) ([]byte, error) {
	binary, err := k.compileForGuest(ctx, source)
	if failure, ok := errors.AsType[*buildFailure](err); ok {
		return nil, fault.Setup("%s does not compile; %s:\n%s", name, advice, excerpt(failure.Output))
	}
	return binary, err
}

// compileForGuest returns a C program built for the guest. It is kept outside the tree, where patched builds cannot
// reach it. The error is a *buildFailure if the source is at fault.
func (k *kernel) compileForGuest(ctx context.Context, source []byte) ([]byte, error) {
	key, err := store.Key([]string{string(source), filepath.Base(k.caseDir), k.Reproducer})
	if err != nil {
		return nil, err
	}
	folder := k.state.Join(state.Guests, key)
	err = state.MakeOnce(ctx, folder, func(draft string) error {
		result, err := k.runCompiler(ctx, source, draft)
		if err != nil {
			return err
		}
		if result.OK() {
			return nil
		}
		if err := machineFault(result); err != nil {
			return err
		}
		return &buildFailure{result}
	})
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(folder, "program"))
}

// runCompiler compiles source to the file "program" in a new folder.
func (k *kernel) runCompiler(ctx context.Context, source []byte, folder string) (sandbox.Result, error) {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return sandbox.Result{}, err
	}
	if err := os.WriteFile(filepath.Join(folder, "program.c"), source, 0o600); err != nil {
		return sandbox.Result{}, err
	}
	box := k.toolBox()
	box.Mounts = append(box.Mounts, sandbox.Mount{Host: folder, Guest: guestOut, Writable: true})
	return box.Run(ctx, sandbox.Command{
		Dir: guestOut, Timeout: k.settings.BuildTimeout, MaxMemory: k.buildMemory(),
		Args: []string{
			"cc", "-m64", "-O2", "-pthread", "-static", "-s", "-fpermissive", "-w",
			"-iquote", box.Path(path.Join(guestCase, path.Dir(k.Reproducer))), "-o", "program", "program.c",
		},
	})
}
