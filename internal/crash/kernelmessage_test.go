package crash

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// logged gives each line the kernel's prefix.
func logged(lines ...string) string {
	const prefix = "[   12.000001][   T61] "
	return prefix + strings.Join(lines, "\n"+prefix) + "\n"
}

var callTrace = []string{
	"CPU: 0 PID: 61 Comm: repro Not tainted 6.12.0 #1", "Call Trace:", " <TASK>",
	" dump_stack_lvl+0x10/0x20", " ring_open+0x30/0x90", " </TASK>",
}

func withTrace(lines ...string) string { return logged(append(lines, callTrace...)...) }

func TestAKernelsMessageIsACrash(t *testing.T) {
	for message, title := range map[string]string{
		"BUG: Bad rss-counter state mm:ffff888 type:MM_ANONPAGES val:5": "BUG: Bad rss-counter state",
		"BUG: non-zero pgtables_bytes on freeing mm: 8192":              "BUG: non-zero pgtables_bytes on freeing mm",
		"BUG: workqueue leaked atomic, lock or RCU: kworker/0:1[9]":     "BUG: workqueue leaked lock or atomic",
		"BUG: MAX_LOCKDEP_CHAINS too low!":                              "BUG: MAX_LOCKDEP_CHAINS too low!",
		"BUG: looking up invalid subclass: 8":                           "BUG: looking up invalid subclass",
		"BUG: key ffff888001020340 has not been registered!":            "BUG: key has not been registered",
	} {
		require.True(t, BeginsKernelReport([]byte(message)), message)
		// syzbot's reports have no prefixes.
		for _, log := range []string{message, logged("before", message, "after"), withTrace(message)} {
			report := parseText(t, log)
			require.Equal(t, title, report.Title)
			require.Contains(t, report.Text, message)
			require.False(t, report.Incomplete || report.MayBeHealthy())
			require.True(t, Same(report, parseText(t, message)))
		}
	}
	closed := parseText(t, "VFS: Close: file count is 0 (f_op=ring_fops)")
	require.Equal(t, "VFS: Close: file count is zero (use-after-free)", closed.Title)
}

func TestReportsThatAreNamedForTheirTrace(t *testing.T) {
	for log, title := range map[string]string{
		withTrace("WARNING: Nested lock was not taken"):                     "WARNING: nested lock was not taken",
		withTrace("INFO: task repro:61 can't die for more than 9 seconds."): "INFO: task can't die",
		withTrace("BUG kmalloc-64 (Not tainted): Object already free"):      "BUG: Object already free",
		withTrace("rust_kernel: panicked at drivers/ring.rs:7:9:", "attempt to subtract with overflow",
			"------------[ cut here ]------------", "kernel BUG at rust/helpers/bug.c:7!",
			"Oops: invalid opcode: 0000 [#1] SMP", "RIP: 0010:rust_helper_BUG+0x8/0x10"): "rust_kernel: panicked",
	} {
		first, _, _ := strings.Cut(log, "\n")
		require.True(t, BeginsKernelReport([]byte(first)), first)
		require.Equal(t, title+" in ring_open", parseText(t, log).Title)
	}
}

func TestAnUnknownAlarmCountsOnlyFromTheKernel(t *testing.T) {
	const message = "ring0: WARNING: slot 17 at ffff888001020340 is lost"
	report := parseText(t, logged(message))
	require.Equal(t, "WARNING: slot NUM at ADDR is lost", report.Title)
	require.True(t, report.Kernel && report.MayBeHealthy())
	require.False(t, Same(report, parseText(t, logged("WARNING: another"))))
	require.Equal(t, "no crash\n", answerFor(t, message))

	require.True(t, IsPlainWarning([]byte(message)))
	require.False(t, IsPlainWarning([]byte("BUG: odd")))
	require.False(t, IsPlainWarning([]byte("WARNING: CPU: 0 PID: 1 at mm/ring.c:7 ring_open+0x30/0x90")))
}

func TestAnUnknownAlarmGivesWayToWhatSaysMore(t *testing.T) {
	for later, title := range map[string]string{
		logged("WARNING: second"):                                "WARNING: first",
		logged("BUG: second"):                                    "BUG: second",
		logged("BUG: Bad rss-counter state"):                     "BUG: Bad rss-counter state",
		withTrace("BUG: KASAN: slab-out-of-bounds in ring_open"): "KASAN: slab-out-of-bounds in ring_open",
	} {
		require.Equal(t, title, parseText(t, logged("WARNING: first")+later).Title)
	}
	require.False(t, parseText(t, logged("WARNING: first")+"Segmentation fault (core dumped)\n").Kernel)
}

func TestHarmlessAlarmsAreNoCrash(t *testing.T) {
	for _, message := range []string{
		"ODEBUG: Out of memory. ODEBUG disabled",
		"EXT4-fs (loop0): WARNING: maximal mount count reached",
		"XFS (loop0): WARNING: Reset corrupted AGFL on AG 0",
		"WARNING: The mand mount option has been deprecated",
		"WARNING: `repro' uses wireless extensions which will stop working",
		"RETBleed: WARNING: Spectre v2 mitigation leaves CPU vulnerable to RETBleed attacks",
		"Speculative Return Stack Overflow: WARNING: See https://kernel.org/doc for mitigation options.",
	} {
		require.False(t, BeginsKernelReport([]byte(message)), message)
		require.Equal(t, "no crash\n", answerFor(t, logged(message)), message)
		require.Equal(t, "no crash\n", answerFor(t, withTrace(message)), message)
	}
}

func TestTheLastForcedFailureGoesWithTheReport(t *testing.T) {
	const forced = "FAULT_INJECTION: forcing a failure."
	injections := withTrace(forced, "name fail_page_alloc") + withTrace(forced, "name failslab")
	for crash, title := range map[string]string{
		logged("BUG: odd"): "BUG: odd",
		withTrace("BUG: kernel NULL pointer dereference, address: 0"): "BUG: unable to handle kernel " +
			"NULL pointer dereference in ring_open",
	} {
		report := parseText(t, injections+crash)
		require.Equal(t, title, report.Title)
		require.Regexp(t, `(?s)^`+forced+`\nname failslab\n.* ring_open\+0x30/0x90$`, report.Injection)
		require.Empty(t, parseText(t, crash+injections).Injection)
	}
}

func TestRelatedCrashesOfAKernel(t *testing.T) {
	crashIn := func(frames ...string) *Report {
		return parseText(t, "kernel BUG at a.c:1!\nCall Trace:\n "+strings.Join(frames, "\n ")+"\n")
	}
	const mount = "path_mount+0x1/0x2 fs/namespace.c:9"
	reported := crashIn("read_map+0x1/0x2 fs/ring/map.c:1", "load+0x1/0x2 block/load.c:1", mount)
	require.True(t, Related(reported, crashIn("fill_super+0x1/0x2 fs/ring/super.c:1", mount)))
	require.True(t, Related(reported, crashIn("load+0x1/0x2 block/load.c:1")))
	require.False(t, Related(reported, crashIn("fill_super+0x1/0x2 fs/disc/super.c:1", mount)))
	require.False(t, Related(crashIn("a+0x1/0x2 fs/open.c:1"), crashIn("b+0x1/0x2 fs/pipe.c:1")))
	require.False(t, Related(parseText(t, logged("BUG: one")), parseText(t, logged("BUG: two"))))
}
