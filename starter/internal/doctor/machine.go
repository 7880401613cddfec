package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/kernel/arch"
	"github.com/code-researcher/code-researcher/internal/kernel/kbuild"
	"github.com/code-researcher/code-researcher/internal/kernel/vm"
	"github.com/code-researcher/code-researcher/internal/outline"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
)

const (
	// programRoom holds the demo and a small project's two build trees.
	programRoom = 1 << 30
	// kernelRoom holds a kernel's sources and its build with debug information, and a patch's copy of them.
	kernelRoom = 20 << 30

	diskCure = "free some room, or move the state folder with " + state.Variable
)

// tryFunc is the type of Check.Try.
type tryFunc = func(context.Context) (string, error)

// Programs returns the checks for user-space cases. Compilers are tried in box, as builds are.
func Programs(box sandbox.Box) []Check {
	return []Check{
		{"git", Required, tryGit, "install git (apt-get install git)"},
		{"ctags", Required, tryCtags, "install Universal Ctags (apt-get install universal-ctags)"},
		{"sandbox", Required, trySandbox, "install bubblewrap (apt-get install bubblewrap)"},
		{"make", Required, versionIn(box, "make"), "install make (apt-get install make)"},
		{"compiler", Required, catchesBug(box, "cc", "-fsanitize=address", "-Dprobe=main"),
			"install a C compiler with AddressSanitizer (apt-get install gcc libc6-dev)"},
		{"disk", Required, hasRoom(programRoom), diskCure},
		{"addresses", Optional, fixesAddresses(box), addressesCure},
		{"overlays", Optional, tryOverlays, "each patch gets a whole copy of the build, which takes time and disk. " +
			"For overlays, use Linux 5.11 or later with util-linux, allow user namespaces, " +
			"and keep the state folder on a local disk, or in a container on a volume"},
		{"libfuzzer", Optional, catchesBug(box, "clang", "-fsanitize=address,fuzzer", "-Dprobe=LLVMFuzzerTestOneInput"),
			"for libFuzzer targets, install clang and its runtimes (apt-get install clang libclang-rt-dev)"},
	}
}

// Kernel returns the further checks for kernel cases.
func Kernel(box sandbox.Box) []Check {
	return []Check{
		{
			"kernel-build", Kernels, buildsKernels(box),
			"apt-get install bc bison flex gcc libelf-dev libssl-dev make openssl",
		},
		{"kernel-disk", Kernels, hasRoom(kernelRoom), diskCure},
		{"qemu", Kernels, tryQEMU, "install QEMU (apt-get install qemu-system-x86)"},
		{"kvm", Optional, tryKVM, "guests are emulated, several times slower. " +
			"For KVM, turn on virtualisation and join the group that owns /dev/kvm. " +
			"In Docker, add --device /dev/kvm"},
		{"busybox", Optional, tryBusybox, "install busybox-static"},
	}
}

func firstLine(output []byte) string {
	line, _, _ := strings.Cut(string(output), "\n")
	return line
}

func tryGit(ctx context.Context) (string, error) {
	output, err := exec.CommandContext(ctx, "git", "--version").Output()
	if err != nil {
		return "", err
	}
	// Git 2.31 brought `rev-parse --path-format`.
	var major, minor int
	_, err = fmt.Sscanf(string(output), "git version %d.%d", &major, &minor)
	if err != nil || major < 2 || (major == 2 && minor < 31) {
		return "", fault.Setup("%s is too old; install git 2.31 or later", firstLine(output))
	}
	return firstLine(output), nil
}

func tryCtags(ctx context.Context) (string, error) {
	parser, err := outline.NewParser(ctx)
	if err != nil {
		return "", err
	}
	parser.Close()
	return "Universal Ctags reads C", nil
}

func tryOverlays(ctx context.Context) (string, error) {
	dir, err := state.Open("")
	if err != nil {
		return "", err
	}
	if err := buildtree.NewPool(dir, 1).CheckOverlays(ctx); err != nil {
		return "", errors.New(asCause(err.Error()))
	}
	return "each patch gets a copy-on-write view of the build", nil
}

// asCause takes the semicolons out of another program's words, since what follows one would be taken for the cure.
func asCause(words string) string { return strings.ReplaceAll(words, ";", ",") }

// run returns what a command printed. If the command failed, the error quotes that too.
func run(ctx context.Context, box sandbox.Box, dir string, args ...string) ([]byte, error) {
	result, err := box.Run(ctx, sandbox.Command{Dir: dir, Args: args, Timeout: checkTimeout})
	if err != nil {
		return result.Output, err
	}
	if !result.OK() {
		return result.Output, fmt.Errorf("%s failed: %s", args[0], asCause(string(result.Output)))
	}
	return result.Output, nil
}

func versionIn(box sandbox.Box, program string) tryFunc {
	return func(ctx context.Context) (string, error) {
		output, err := run(ctx, box, "/", program, "--version")
		return firstLine(output), err
	}
}

const useAfterFree = `#include <stdlib.h>
int probe(void) { volatile char *p = malloc(1); free((void *)p); return *p; }
`

// catchesBug builds and runs a use after free, and expects the sanitizer to report it.
func catchesBug(box sandbox.Box, compiler string, flags ...string) tryFunc {
	return func(ctx context.Context) (string, error) {
		version, err := versionIn(box, compiler)(ctx)
		if err != nil {
			return "", err
		}
		dir, remove, err := state.Scratch()
		if err != nil {
			return "", err
		}
		defer remove()
		if err := os.WriteFile(filepath.Join(dir, "probe.c"), []byte(useAfterFree), 0o600); err != nil {
			return "", err
		}
		box.Mounts = []sandbox.Mount{{Host: dir, Guest: "/src", Writable: true}}
		compile := append([]string{compiler, "-w", "-o", "probe", "probe.c"}, flags...)
		if _, err := run(ctx, box, "/src", compile...); err != nil {
			return "", err
		}
		// The program is meant to fail, so only its output counts.
		output, _ := run(ctx, box, "/src", "env", "ASAN_OPTIONS=symbolize=0", "./probe", "-runs=1")
		if report, err := crash.Parse(bytes.NewReader(output)); err != nil || report.Kind != "heap-use-after-free" {
			return "", fmt.Errorf("a program built by %s did not report its use after free: %s",
				version, firstLine(output))
		}
		return version + " catches a use after free", nil
	}
}

func hasRoom(wanted uint64) tryFunc {
	return func(context.Context) (string, error) {
		dir, err := state.Open("")
		if err != nil {
			return "", err
		}
		probe, err := os.CreateTemp(string(dir), ".probe-")
		if err != nil {
			return "", fault.Setup("%v; set %s to a folder that you can write to", err, state.Variable)
		}
		if err := errors.Join(probe.Close(), os.Remove(probe.Name())); err != nil {
			return "", err
		}
		var disk syscall.Statfs_t
		if err := syscall.Statfs(string(dir), &disk); err != nil {
			return "", err
		}
		free := disk.Bavail * uint64(disk.Bsize)
		if free < wanted {
			return "", fmt.Errorf("%s has %s free, of the %s wanted",
				dir, humanize.IBytes(free), humanize.IBytes(wanted))
		}
		return fmt.Sprintf("%s free in %s", humanize.IBytes(free), dir), nil
	}
}

func buildsKernels(box sandbox.Box) tryFunc {
	return func(ctx context.Context) (string, error) {
		toolchain, err := kbuild.Search{Box: box, Arch: arch.AMD64}.Find(ctx)
		if err != nil {
			return "", err
		}
		if _, err := run(ctx, box, "/", "openssl", "version"); err != nil {
			return "", err
		}
		_, err = run(ctx, box, "/", toolchain.Compiler, "-fsyntax-only",
			"-include", "gelf.h", "-include", "openssl/opensslv.h", "-xc", os.DevNull)
		return toolchain.Version + ", with the tools and headers for a kernel", err
	}
}

func tryQEMU(ctx context.Context) (string, error) {
	output, err := exec.CommandContext(ctx, arch.AMD64.QEMU, "--version").Output()
	if err != nil {
		return "", err
	}
	if !vm.Emulation.Works(ctx) {
		return "", fmt.Errorf("%s cannot run a test guest", firstLine(output))
	}
	_, err = vm.FindMke2fs()
	return firstLine(output), err
}

func tryKVM(ctx context.Context) (string, error) {
	if !vm.KVM.Works(ctx) {
		return "", errors.New("a test guest does not run on KVM")
	}
	return "a test guest runs on KVM", nil
}

func tryBusybox(context.Context) (string, error) {
	_, err := vm.Busybox(arch.AMD64, "")
	return "a static busybox gives guests a shell", err
}
