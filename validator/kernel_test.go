package validator

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/kernel/vm"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

// kernelCases names the folder in which the targets of kernel.mk lay out the cases and keep their builds.
const kernelCases = "KERNEL_TEST_DIR"

const (
	adfsCase = "linux-adfs-no-zones"
	leakCase = "linux-cpu-timer-leak"
	adfsFile = "fs/adfs/super.c"
	// The edits of the tests go at the top of these functions.
	adfsMount = "adfs_fill_super"
	adfsInit  = "init_adfs_fs"
)

// kernelFixture is a validator for a real kernel.
type kernelFixture struct {
	*kernel
	folder string
}

func openKernel(tb testing.TB, name string, flags config.Case) kernelFixture {
	tb.Helper()
	root := os.Getenv(kernelCases)
	if root == "" {
		tb.Skip("this builds and boots a kernel; run it by its target in kernel.mk")
	}
	dir := state.Dir(filepath.Join(root, "state"))
	require.NoError(tb, os.MkdirAll(string(dir), 0o700))
	settings := config.Defaults().Checking
	settings.Runs = 1
	settings.ConfidenceTime = 0
	v := openFolder(tb, dir, filepath.Join(root, name), flags, settings)
	return kernelFixture{v.target.(*kernel), filepath.Join(root, name)}
}

func (f kernelFixture) maintainersFix(tb testing.TB) []byte {
	tb.Helper()
	fix, err := os.ReadFile(filepath.Join(f.folder, "fix.patch"))
	require.NoError(tb, err)
	return fix
}

// insert returns a patch that adds statements to the top of a function. They are wrapped in a declaration,
// since the kernel allows no statement before the function's own declarations.
func (f kernelFixture) insert(tb testing.TB, file, function, statement string) []byte {
	tb.Helper()
	content, err := f.repo.ReadFile(tb.Context(), f.pinned.Commit, file)
	require.NoError(tb, err)
	before := string(content)
	at := strings.Index(before, " "+function+"(")
	require.Positive(tb, at)
	at += strings.Index(before[at:], "\n{\n") + len("\n{\n")
	after := before[:at] + "\tint added __maybe_unused = ({ " + statement + " 0; });\n" + before[at:]
	return []byte(udiff.Unified("a/"+file, "b/"+file, before, after))
}

func (f kernelFixture) reproduce(t *testing.T) (runs.Baseline, *crash.Report) {
	t.Helper()
	baseline, err := f.Reproduce(t.Context())
	require.NoError(t, err)
	require.True(t, baseline.Reproduced(), "%s\n%s", baseline.Summary, baseline.Output)
	t.Log(baseline.Summary, baseline.Warnings)
	report, err := store.Load[*crash.Report](t.Context(), f.blobs, baseline.Report)
	require.NoError(t, err)
	return baseline, report
}

func (f kernelFixture) expect(t *testing.T, baseline runs.Baseline, diff []byte, verdict runs.Verdict, shown string) {
	t.Helper()
	t.Run(string(verdict), func(t *testing.T) {
		judgement, err := f.Judge(t.Context(), baseline, diff)
		require.NoError(t, err)
		t.Log(judgement.Summary)
		require.Equal(t, verdict, judgement.Verdict, "%+v", judgement)
		require.Contains(t, judgement.Summary+judgement.Output, shown)
	})
}

func TestKernelVerdicts(t *testing.T) {
	f := openKernel(t, adfsCase, config.Case{})
	baseline, report := f.reproduce(t)
	require.Equal(t, runs.Passed, baseline.Tests, "a valid disc mounts without any patch")
	require.Empty(t, baseline.Warnings)
	require.Contains(t, report.Title, "adfs_")
	require.Equal(t, "fs/adfs/map.c", report.GuiltyFile)
	require.Regexp(t, `adfs_map_layout fs/adfs/map.c:\d+ \[inline\]`, report.Text)

	f.expect(t, baseline, f.maintainersFix(t), runs.Accepted, "reproducer, tests")
	// This one also shows that the fix was taken out of the tree again.
	f.expect(t, baseline, f.insert(t, adfsFile, adfsMount, `pr_info("mounting\n");`), runs.StillCrashes, report.Title)
	f.expect(t, baseline, f.insert(t, adfsFile, adfsInit, `panic("no start");`), runs.DoesNotBoot, "no start")
	f.expect(t, baseline, f.insert(t, adfsFile, adfsMount, "return -EIO;"), runs.TestsFail, "Input/output error")
	f.expect(t, baseline, f.insert(t, adfsFile, adfsMount, "undeclared++;"), runs.BuildFails, "undeclared")
}

func TestLongKernelVerdicts(t *testing.T) {
	f := openKernel(t, adfsCase, config.Case{Timeout: 5 * time.Second})
	baseline, _ := f.reproduce(t)
	for _, edit := range []struct {
		statement string
		verdict   runs.Verdict
		shown     string
	}{
		{"for (;;) cpu_relax();", runs.Hangs, "the kernel did not answer"},
		{"schedule_timeout_killable(MAX_SCHEDULE_TIMEOUT);", runs.Hangs, "the program did not end"},
		{`pr_alert("BUG: Bad rss-counter state\n"); return -EINVAL;`, runs.OtherCrash, "BUG: Bad rss-counter state"},
		{`pr_warn("WARNING: odd\n"); return -EINVAL;`, runs.OtherCrash, "WARNING: odd"},
		{"WARN_ON(1);", runs.OtherCrash, "WARNING in adfs_fill_super"},
		{"extern void emergency_restart(void); emergency_restart();", runs.OtherCrash, "lost connection"},
		{"extern void console_lock(void); console_lock(); return -EINVAL;", runs.Hangs, "the kernel did not answer"},
		{"extern void absent(void); absent();", runs.BuildFails, "undefined reference"},
	} {
		f.expect(t, baseline, f.insert(t, adfsFile, adfsMount, edit.statement), edit.verdict, edit.shown)
	}
}

func TestKernelWorksOnARelatedCrash(t *testing.T) {
	reproduce := func(file string) runs.Baseline {
		report := filepath.Join(t.TempDir(), "report")
		require.NoError(t, os.WriteFile(report, []byte("kernel BUG at a.c:1!\nCall Trace:\n f+0x1/0x2 "+file), 0o600))
		f := openKernel(t, adfsCase, config.Case{Crash: report, Kernel: &config.Kernel{VMs: 1, Duration: time.Second}})
		f.pinned.Test = ""
		baseline, err := f.Reproduce(t.Context())
		require.NoError(t, err)
		return baseline
	}
	related := reproduce("fs/adfs/dir.c:1")
	require.Contains(t, related.Title, "adfs_")
	require.Contains(t, related.Summary, `not the reported "kernel BUG in f"`)
	require.Contains(t, related.Warnings[0], "check that it is the same bug")
	unrelated := reproduce("net/core/dev.c:1")
	require.False(t, unrelated.Reproduced())
	require.Equal(t, []string{related.Title}, unrelated.OtherCrashes)
}

func TestArm64Kernel(t *testing.T) {
	f := openKernel(t, adfsCase, config.Case{Kernel: &config.Kernel{Arch: "arm64"}})
	f.pinned.Test = "" // the host's busybox is not for this guest
	baseline, report := f.reproduce(t)
	require.Contains(t, report.Title, "adfs_")
	require.Equal(t, "fs/adfs/map.c", report.GuiltyFile)
	f.expect(t, baseline, f.maintainersFix(t), runs.Accepted, "reproducer")
	f.expect(t, baseline, f.insert(t, adfsFile, adfsMount, "WARN_ON(1);"), runs.OtherCrash, "WARNING in "+adfsMount)
	answer, err := f.Run(t.Context(), baseline, Experiment{Script: `int main(void) { puts("hello"); return 3; }`})
	require.NoError(t, err)
	require.Regexp(t, `(?s)^hello.*\[exit status 3\]$`, answer)
}

func TestLongKernelLeak(t *testing.T) {
	f := openKernel(t, leakCase, config.Case{})
	baseline, report := f.reproduce(t)
	require.Equal(t, "memory leak in alloc_pid", report.Title)
	f.expect(t, baseline, f.maintainersFix(t), runs.Accepted, "reproducer")
	harmless := f.insert(t, "kernel/time/posix-cpu-timers.c", "posix_cpu_nsleep", "cond_resched();")
	f.expect(t, baseline, harmless, runs.StillCrashes, report.Title)
}

func TestRunsAreSizedByTheUnpatchedCrash(t *testing.T) {
	full := plan{4, 10 * time.Minute}
	baseline := func(crashes int, slowest time.Duration) *runs.Baseline {
		return &runs.Baseline{Runs: 3, Crashes: crashes, Slowest: slowest}
	}
	instant := baseline(3, time.Millisecond)
	quick := baseline(3, 4*time.Second)
	for name, c := range map[string]struct {
		kernel   config.Kernel
		profile  string
		accel    vm.Accel
		baseline *runs.Baseline
		want     []plan
	}{
		"unpatched":          {accel: vm.KVM, want: []plan{{1, 5 * time.Second}, full}},
		"unpatched emulated": {accel: vm.Emulation, want: []plan{{1, 15 * time.Second}, full}},
		"instant":            {accel: vm.KVM, baseline: instant, want: []plan{{1, 2 * time.Second}}},
		"quick":              {accel: vm.KVM, baseline: quick, want: []plan{{1, 40 * time.Second}}},
		"slow":               {accel: vm.KVM, baseline: baseline(3, 6*time.Second), want: []plan{full}},
		"flaky":              {accel: vm.KVM, baseline: baseline(2, time.Millisecond), want: []plan{full}},
		"paper":              {profile: "paper", accel: vm.KVM, baseline: instant, want: []plan{full}},
		"set by the case": {
			kernel: config.Kernel{Duration: time.Hour}, baseline: instant,
			want: []plan{{4, time.Hour}},
		},
		"syz": {
			kernel: config.Kernel{Reproducer: "r.syz"}, accel: vm.KVM, baseline: baseline(3, time.Second),
			want: []plan{{1, 20 * time.Second}},
		},
	} {
		switches := config.Checking{Profile: c.profile}.Switches()
		k := &kernel{Validator: &Validator{switches: switches}, Kernel: &c.kernel}
		require.Equal(t, c.want, k.plans(c.accel, c.baseline), name)
	}
}
