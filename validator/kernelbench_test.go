package validator

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/kernel/arch"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/sandbox"
)

// BenchmarkKernelCopy times making a copy of a built kernel and throwing it away, beside `cp -a` and `rm -r`.
// The aims are under 0.2 seconds, and under 1% of the tree's disk.
func BenchmarkKernelCopy(b *testing.B) {
	s := openKernel(b, adfsCase, config.Case{}).newSession()
	defer s.close()
	require.NoError(b, s.openTree(b.Context()))
	unpatched := string(s.tree.Unpatched().Written())
	kilobytes := func(folder string) float64 {
		size, err := strconv.ParseFloat(strings.Fields(runOnHost(b, "/", nil, "du", "-sk", folder))[0], 64)
		require.NoError(b, err)
		return size
	}
	open := func() *buildtree.Copy {
		files, err := s.tree.Unpatched().Copy(b.Context())
		require.NoError(b, err)
		require.FileExists(b, filepath.Join(files.Out(), arch.AMD64.Image))
		return files
	}
	scratch := b.TempDir()
	seconds := samples{}
	for b.Loop() {
		seconds.time("copy", func() { open().Close() })
		seconds.time("cp", func() { runOnHost(b, scratch, nil, "sh", "-c", `cp -a "$0" c && rm -r c`, unpatched) })
	}
	seconds.report(b)
	defer open().Close()
	b.ReportMetric(kilobytes(filepath.Join(unpatched, "..", "copies")), "copy-KiB")
	b.ReportMetric(kilobytes(unpatched), "tree-KiB")
}

// BenchmarkKernelCandidate times one rebuild and one boot of a one-file patch beside the same by hand, in a warm tree.
// We compress the kernel with gzip -1, and plain make with -9.
//
// The aims are at most 1.1 for judge/plain, at most a third for reject/plain, which is a patch that does not compile,
// and at least 1.7 for the throughput of four at once on two cores.
func BenchmarkKernelCandidate(b *testing.B) {
	f := openKernel(b, adfsCase, config.Case{Kernel: &config.Kernel{VMs: 1, Duration: time.Nanosecond}})
	f.pinned.Test = ""
	baseline, err := f.Reproduce(b.Context())
	require.NoError(b, err)
	fix := f.insert(b, adfsFile, adfsMount, "return -EINVAL;")
	broken := f.insert(b, adfsFile, adfsMount, "undeclared++;")
	judge := func(diff []byte, want runs.Verdict) error {
		judgement, err := f.Judge(b.Context(), baseline, diff)
		if err == nil && judgement.Verdict != want {
			return errors.New(judgement.Summary)
		}
		return err
	}
	byHand := f.byHand(b, fix)
	seconds := samples{}
	for b.Loop() {
		seconds.time("judge", func() { require.NoError(b, judge(fix, runs.Accepted)) })
		seconds.time("plain", byHand)
		seconds.time("reject", func() { require.NoError(b, judge(broken, runs.BuildFails)) })
		seconds.time("four", func() { fourAtOnce(b, func() error { return judge(fix, runs.Accepted) }) })
	}
	seconds.report(b)
	b.ReportMetric(seconds.median("judge")/seconds.median("plain"), "judge/plain")
	b.ReportMetric(seconds.median("reject")/seconds.median("plain"), "reject/plain")
	b.ReportMetric(4*seconds.median("judge")/seconds.median("four"), "throughput")
}

// byHand returns a function that tries a patch with git, make and QEMU alone, in an ordinary folder.
// make runs in the sandbox only because the tree was built at the sandbox's paths.
func (f kernelFixture) byHand(b *testing.B, diff []byte) func() {
	b.Helper()
	machine := f.unpatchedMachine(b)
	scratch := b.TempDir()
	const init = "#!/busybox sh\n/busybox mount -t devtmpfs dev /dev; /repro; echo ended with $?; /busybox reboot -f\n"
	runOnHost(b, scratch, []byte(init), "sh", "-ec", `cat >init; chmod +x init; cp "$(command -v busybox)" .
		cc -O2 -static -o repro "$0"
		printf 'init\nbusybox\nrepro\n' | busybox cpio -o -H newc >initrd
		cp -a "$1" tree; sync`, filepath.Join(f.folder, "repro.c"), string(f.unpatched(b).Dirs))
	tree := &buildtree.Copy{Dirs: buildtree.Dirs(filepath.Join(scratch, "tree"))}
	box := f.box(tree)
	box.Env = append(box.Env, "CCACHE_DISABLE=1", "KBUILD_BUILD_VERSION=1", "KBUILD_BUILD_TIMESTAMP=2000-01-01",
		"KBUILD_BUILD_USER=builder", "KBUILD_BUILD_HOST=code-researcher")
	// With any other variables than the tree was built with, make would start again from nothing.
	build := append([]string{
		"make", "-s", "-j" + strconv.Itoa(runtime.GOMAXPROCS(0)),
		"-C", guestSrc, "O=" + guestOut, "ARCH=x86_64", "WERROR=0", "bzImage",
	}, f.foundToolchain.Variables()...)

	return func() {
		begin := time.Now()
		runOnHost(b, tree.Src(), diff, "git", "apply")
		built, err := box.Run(b.Context(), sandbox.Command{Dir: guestOut, Args: build, Timeout: time.Hour, Build: true})
		require.NoError(b, err)
		require.True(b, built.OK(), "%s", built.Output)
		unrelated, err := os.Stat(filepath.Join(tree.Out(), "kernel", "fork.o"))
		require.NoError(b, err)
		require.True(b, unrelated.ModTime().Before(begin), "plain make rebuilt the whole tree")
		console := runOnHost(b, scratch, nil, arch.AMD64.QEMU, "-accel", string(machine.Accel),
			"-m", strconv.Itoa(machine.MemoryMB), "-display", "none", "-serial", "stdio", "-no-reboot", "-nic", "none",
			"-initrd", "initrd", "-kernel", filepath.Join(tree.Out(), arch.AMD64.Image),
			"-append", "console=ttyS0 panic=-1 oops=panic")
		require.Contains(b, console, "ended with 0")
		runOnHost(b, tree.Src(), diff, "git", "apply", "-R")
	}
}
