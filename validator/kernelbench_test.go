package validator

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/kernel/kbuild"
	"github.com/code-researcher/code-researcher/internal/kernel/vm"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
)

// BenchmarkKernelCandidate times one rebuild and one boot of a one-file patch beside the same by hand, in the same
// warm tree. Each side starts from a tree that holds a build of another patch, and first undoes that.
// We compress the kernel with gzip -1, and plain make with -9.
//
// The aim for judge/plain is at most 1.15, which is missed: it was measured at 1.29. The aim for reject/plain,
// a patch that does not compile, is at most a third, and it was measured at 0.17.
func BenchmarkKernelCandidate(b *testing.B) {
	f := openKernel(b, adfsCase, config.Case{Kernel: &config.Kernel{VMs: 1, Duration: time.Nanosecond}})
	f.pinned.Test = ""
	baseline, err := f.Reproduce(b.Context())
	require.NoError(b, err)
	first := f.insert(b, adfsFile, adfsMount, "return -EINVAL;")
	second := f.insert(b, adfsFile, adfsMount, "return -EIO;")
	broken := f.insert(b, adfsFile, adfsMount, "undeclared++;")
	judge := func(diff []byte, want runs.Verdict) float64 {
		begin := time.Now()
		judgement, err := f.Judge(b.Context(), baseline, diff)
		require.NoError(b, err)
		require.Equal(b, want, judgement.Verdict, judgement.Summary)
		return time.Since(begin).Seconds()
	}
	byHand := f.byHand(b)
	var ours, plain, rejection []float64
	for b.Loop() {
		_, err := f.BuildPatch(b.Context(), baseline, second)
		require.NoError(b, err)
		tree, err := f.acquire(b.Context())
		require.NoError(b, err)
		require.NoError(b, tree.MarkDirty()) // as if that patch had been run
		require.NoError(b, tree.Close())
		ours = append(ours, judge(first, runs.Accepted))
		plain = append(plain, byHand(first, second))
		rejection = append(rejection, judge(broken, runs.BuildFails))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "judge-s")
	b.ReportMetric(median(plain), "plain-s")
	b.ReportMetric(median(rejection), "reject-s")
	b.ReportMetric(median(ours)/median(plain), "judge/plain")
	b.ReportMetric(median(rejection)/median(plain), "reject/plain")
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// byHand returns a function that swaps one patch for another with git, make and QEMU alone, and says how long
// that took. make runs in the sandbox only because the tree was built at the sandbox's paths.
func (f kernelFixture) byHand(b *testing.B) func(undo, apply []byte) float64 {
	b.Helper()
	machine := f.unpatchedMachine(b)
	scratch := b.TempDir()
	run := func(dir string, input []byte, args ...string) string {
		cmd := exec.CommandContext(b.Context(), args[0], args[1:]...)
		cmd.Dir = dir
		cmd.Stdin = bytes.NewReader(input)
		cmd.Env = append(os.Environ(), "GIT_CEILING_DIRECTORIES="+filepath.Dir(dir))
		output, err := cmd.CombinedOutput()
		require.NoError(b, err, "%s", output)
		return string(output)
	}
	const init = "#!/busybox sh\n/busybox mount -t devtmpfs dev /dev; /repro; echo ended with $?; /busybox reboot -f\n"
	run(scratch, []byte(init), "sh", "-ec", `cat >init; chmod +x init; cp "$(command -v busybox)" .
		cc -O2 -static -o repro "$0"
		printf 'init\nbusybox\nrepro\n' | busybox cpio -o -H newc >initrd`, filepath.Join(f.folder, "repro.c"))

	return func(undo, apply []byte) float64 {
		tree, err := f.acquire(b.Context())
		require.NoError(b, err)
		defer tree.Close()
		require.NoError(b, tree.MarkDirty())
		box := f.box(tree.Work(), true)
		box.Env = append(box.Env, "CCACHE_DISABLE=1", "KBUILD_BUILD_VERSION=1", "KBUILD_BUILD_TIMESTAMP=2000-01-01",
			"KBUILD_BUILD_USER=builder", "KBUILD_BUILD_HOST=code-researcher")
		// With any other variables than the tree was built with, make would start again from nothing.
		build := append([]string{
			"make", "-s", "-j" + strconv.Itoa(runtime.GOMAXPROCS(0)),
			"-C", guestSrc, "O=" + guestOut, "ARCH=x86_64", "WERROR=0", "bzImage",
		}, f.foundToolchain.Variables()...)

		begin := time.Now()
		run(tree.Work().Src(), undo, "git", "apply", "-R")
		run(tree.Work().Src(), apply, "git", "apply")
		built, err := box.Run(b.Context(), sandbox.Command{Dir: guestOut, Args: build, Timeout: time.Hour})
		require.NoError(b, err)
		require.True(b, built.OK(), "%s", built.Output)
		unrelated, err := os.Stat(filepath.Join(tree.Work().Out(), "kernel", "fork.o"))
		require.NoError(b, err)
		require.True(b, unrelated.ModTime().Before(begin), "plain make rebuilt the whole tree")
		console := run(scratch, nil, vm.QEMU, "-accel", string(machine.Accel), "-m", strconv.Itoa(machine.MemoryMB),
			"-display", "none", "-serial", "stdio", "-no-reboot", "-nic", "none", "-initrd", "initrd",
			"-kernel", filepath.Join(tree.Work().Out(), kbuild.Image), "-append", "console=ttyS0 panic=-1 oops=panic")
		require.Contains(b, console, "ended with 0")
		return time.Since(begin).Seconds()
	}
}
