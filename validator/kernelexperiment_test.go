package validator

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/kernel/vm"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// TestKernelExperimentsAndReplays builds one patch, which refuses every mount that is not synchronous.
func TestKernelExperimentsAndReplays(t *testing.T) {
	f := openKernel(t, adfsCase, config.Case{})
	baseline, report := f.reproduce(t)
	p := &project{Validator: f.Validator, t: t, baseline: baseline}
	source, err := f.caseFile(f.Reproducer)
	require.NoError(t, err)
	reproducer := string(source)
	const headers = "#include <stdio.h>\n#include <unistd.h>\n#include <sys/reboot.h>\n"

	hello := p.run(headers+`int main(void) { printf("uid %d\n", getuid()); for (;;) return 3; }`, nil)
	require.Regexp(t, `(?s)^uid 0\n.*\[exit status 3\]$`, hello)
	require.Equal(t, 1, strings.Count(hello, "uid"), "it only looks endless, and runs once")
	require.NotContains(t, hello, "Linux version")
	require.Contains(t, p.run("int main(void) { return absent; }", nil), "does not compile")
	crashing := p.run("", nil)
	t.Log(crashing)
	require.Regexp(t, `(?s)fs/adfs/map.c:\d+.*\[crashed: `, crashing)

	diff := f.insert(t, adfsFile, adfsMount,
		`pr_info("flags %d\n", !!sb_rdonly(sb)); if (!(sb->s_flags & SB_SYNCHRONOUS)) return -EINVAL;`)
	require.Contains(t, p.run("", diff), "flags 1")

	synchronous := strings.Replace(reproducer, "MS_RDONLY", "MS_RDONLY | MS_SYNCHRONOUS", 1)
	input, problem, err := p.MakeInput(t.Context(), synchronous)
	require.NoError(t, err)
	require.Empty(t, problem)
	judgement := p.expectEffect(diff, runs.Counterexample{Input: input}, runs.Breaks, report.Title)
	require.Equal(t, runs.StillCrashes, judgement.Verdict)
	p.expectEffect(diff, p.input(reproducer), runs.Survived, "only the unpatched build")
	p.expectEffect(diff, p.input(headers+"int main(void) { reboot(RB_AUTOBOOT); }"), runs.Void, "uses reboot")
	p.expectEffect(diff, p.input("not C"), runs.Void, "does not compile")
	p.expectEffect(diff, runs.Counterexample{Script: "true"}, runs.Void, "must be a C program")
}

func TestGuestsAnswerIsBrief(t *testing.T) {
	console := strings.Join([]string{
		"[    1.100000][    T9] n is 4",
		"[    1.300000] RIP: 0010:adfs_read_map fs/adfs/map.c:9",
		"[    1.300000] RSP: 0018:ffffc90000013d28 EFLAGS: 00010246",
		"[    1.300000] RAX: 0000000000000000 RBX: ffff888000000000 RCX: 0000000000000000",
		"[    1.300000]  ? guess+0x1/0x2",
		"[    1.300000]  mount_bdev fs/super.c:1",
		"[    1.400000] Kernel panic - not syncing: KASAN: panic_on_warn set ...",
		"[    1.400000]  mount_bdev fs/super.c:1",
	}, "\n") + "\n"
	result := vm.Result{Ending: vm.Crashed, Detail: "[    1.300000][    T9] BUG", Output: []byte("hello\n")}
	result.JobConsole = []byte(console)
	require.Equal(t, "hello\n[console]\nn is 4\nRIP: 0010:adfs_read_map fs/adfs/map.c:9\n mount_bdev fs/super.c:1\n"+
		"[crashed: BUG]", guestAnswer(result))
	overran := vm.Result{Ending: vm.Hung, Detail: "the program did not end" + vm.TimeoutAdvice}
	require.Equal(t, "[no output]\n[hung: the program did not end]", guestAnswer(overran))
	repeated := vm.Result{Ending: vm.Finished, Runs: 40}
	require.Equal(t, "[no output]\n[started 40 times, with no crash or hang]", guestAnswer(repeated))
}

func TestGuestProgramMayNotMakeItsOwnCrash(t *testing.T) {
	crashWith := func(title string) outcome { return outcome{Report: &crash.Report{Title: title, Text: title}} }
	bug := crashWith("KASAN: use-after-free in f")
	hang := crashWith(silentHang)
	for _, c := range []struct {
		source, reproducer string
		before, after      outcome
		foul               string
	}{
		{source: "mount();", before: bug, after: bug},
		{source: "mount();", before: bug, after: hang},
		{source: "pause();", after: hang},
		{source: `open("/dev/kmsg");`, reproducer: `open("/dev/kmsg");`, after: bug},
		{source: `open("/dev/kmsg");`, after: bug, foul: "uses /dev/kmsg"},
		{after: crashWith("Kernel panic - not syncing: sysrq triggered crash"), foul: "asks for a panic"},
		{after: crashWith("kernel panic: Attempted to kill init!"), foul: "asks for a panic"},
		{source: "mount(); pause();", before: bug, after: hang, foul: "must end by itself"},
		{source: "read();", before: hang, after: hang, foul: "must end by itself"},
	} {
		foul := programFoul([]byte(c.source), []byte(c.reproducer), c.before, c.after)
		require.Equal(t, c.foul == "", foul == "", "%+v: %s", c, foul)
		require.Contains(t, foul, c.foul)
	}
}
