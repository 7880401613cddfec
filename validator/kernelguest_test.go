package validator

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/kernel/arch"
	"github.com/code-researcher/code-researcher/internal/kernel/vm"
)

// unpatchedMachine returns a guest with the case's unpatched kernel.
func (f kernelFixture) unpatchedMachine(tb testing.TB) vm.Machine {
	tb.Helper()
	machine, err := f.machine(tb.Context(), f.unpatched(tb))
	require.NoError(tb, err)
	return machine
}

func (f kernelFixture) jobOf(t *testing.T, body string) vm.Job {
	t.Helper()
	const headers = "#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n#include <sys/reboot.h>\n"
	job, err := f.cJob(t.Context(), []byte(headers+"int main(void) { "+body+" }\n"))
	require.NoError(t, err)
	job.Grace = 20 * time.Second
	return job
}

func TestKernelGuestEndings(t *testing.T) {
	f := openKernel(t, adfsCase, config.Case{})
	machine := f.unpatchedMachine(t)
	run := func(name string, job vm.Job, check func(*testing.T, vm.Result)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result, err := machine.Run(t.Context(), job)
			require.NoError(t, err)
			check(t, result)
		})
	}
	ends := func(ending vm.Ending, detail string) func(*testing.T, vm.Result) {
		return func(t *testing.T, result vm.Result) {
			require.Equal(t, ending, result.Ending, "%s\n%s", result.Detail, result.Console)
			require.Contains(t, result.Detail, detail)
		}
	}
	printing := f.jobOf(t, `puts("BUG: KASAN: use-after-free in f+0x1/0x2"); return system("exit 7") >> 8;`)
	run("output is not a report", printing, func(t *testing.T, result vm.Result) {
		ends(vm.Finished, "")(t, result)
		require.Equal(t, 7, result.Status)
		require.Equal(t, "BUG: KASAN: use-after-free in f+0x1/0x2", strings.TrimSpace(string(result.Output)))
		require.Contains(t, string(result.Console), "Command line:")
		require.NotRegexp(t, "Command line:.*ttyS1", string(result.Console), "earlyprintk would take that port")
	})
	littering := f.jobOf(t, `if (!fopen("left", "wx")) reboot(RB_AUTOBOOT);`)
	littering.Duration = 2 * time.Second
	run("an empty folder each time", littering,
		func(t *testing.T, result vm.Result) {
			ends(vm.Finished, "")(t, result)
			require.Greater(t, result.Runs, 1)
		})
	heap := f.jobOf(t, "extern char end; if ((char *)sbrk(0) - &end > 1 << 20) reboot(RB_AUTOBOOT);")
	heap.Duration = time.Second
	run("the heap stays clear of syzkaller's data", heap, ends(vm.Finished, ""))
	looping := f.jobOf(t, "fork(); for (;;) usleep(1000);")
	looping.Duration = time.Second
	run("endless", looping, ends(vm.Finished, ""))
	// The last of these runs is cut short, and ends while the agent looks at it.
	repeated := f.jobOf(t, "usleep(1000);")
	repeated.Duration = time.Second
	repeated.Grace = time.Hour
	run("repeated", repeated, func(t *testing.T, result vm.Result) {
		ends(vm.Finished, "")(t, result)
		require.Greater(t, result.Runs, 1)
	})
	blocked := f.jobOf(t, "for (;;) pause();")
	blocked.Duration = time.Second
	blocked.Grace = 3 * time.Second
	run("blocked", blocked, func(t *testing.T, result vm.Result) {
		ends(vm.Hung, "blocked")(t, result)
		require.Regexp(t, `(?s)is in state S\n.*pause\+0x`, string(result.JobConsole))
		require.NotContains(t, string(result.JobConsole), "Command line:")
	})
	slowStarter := func(body string) vm.Job {
		job := f.jobOf(t, "setbuf(stdout, NULL); "+body)
		job.Duration = 2 * time.Second
		job.ReadyMark = "set up"
		job.ReadyWithin = 5 * time.Second
		return job
	}
	run("the time counts from the ready mark",
		slowStarter(`sleep(3); puts("set up"); for (;;) { usleep(100000); puts("working"); }`),
		func(t *testing.T, result vm.Result) {
			ends(vm.Finished, "")(t, result)
			require.Contains(t, string(result.Output), "set up\nworking\nworking\n")
		})
	run("never ready", slowStarter("for (;;) usleep(1000);"), ends(vm.NotRun, "still starting after 5 seconds"))
	run("fails to start", slowStarter(`puts("no such flag"); return 2;`), func(t *testing.T, result vm.Result) {
		ends(vm.NotRun, "exit status 2")(t, result)
		require.Contains(t, string(result.Output), "no such flag")
	})
	overrunning := f.jobOf(t, "sleep(100);")
	overrunning.Grace = time.Second
	run("overruns", overrunning, ends(vm.Hung, "raise the case's timeout"))
	run("reset", f.jobOf(t, "reboot(RB_AUTOBOOT);"), ends(vm.Lost, "reset"))
	run("missing program", vm.Job{Args: []string{"/absent"}, Grace: time.Minute}, ends(vm.NotRun, "No such file"))
	scan := f.jobOf(t, "")
	scan.Leaks = true
	run("no kmemleak", scan, ends(vm.NotRun, "kmemleak refused"))
}

func TestKernelThatNeverGetsReadyDoesNotBoot(t *testing.T) {
	f := openKernel(t, adfsCase, config.Case{})
	machine := f.unpatchedMachine(t)
	machine.Cmdline = "rdinit=/absent rootdelay=1000"
	machine.BootTimeout = 3 * time.Second
	result, err := machine.Run(t.Context(), f.jobOf(t, ""))
	require.NoError(t, err)
	require.Equal(t, vm.NoBoot, result.Ending)
}

func TestKernelCrashStopsEveryGuest(t *testing.T) {
	f := openKernel(t, adfsCase, config.Case{})
	machine := f.unpatchedMachine(t)
	machine.Cmdline = "marker=" + strconv.Itoa(os.Getpid())
	source, err := f.caseFile(f.Reproducer)
	require.NoError(t, err)
	job, err := f.cJob(t.Context(), source)
	require.NoError(t, err)
	job.Duration = time.Hour
	job.Grace = time.Minute
	results, err := machine.RunMany(t.Context(), job, 2)
	require.NoError(t, err)
	require.Len(t, results, 1)
	require.Equal(t, vm.Crashed, results[0].Ending)
	require.Empty(t, guestsWith(t, machine.Cmdline))
}

// guestsWith returns the QEMU processes whose arguments hold the marker.
func guestsWith(t *testing.T, marker string) (pids []int) {
	t.Helper()
	listed, err := exec.CommandContext(t.Context(), "pgrep", "-f", "^"+arch.AMD64.QEMU+" .*"+marker).Output()
	if _, noneFound := errors.AsType[*exec.ExitError](err); !noneFound {
		require.NoError(t, err)
	}
	for word := range strings.FieldsSeq(string(listed)) {
		pid, err := strconv.Atoi(word)
		require.NoError(t, err)
		pids = append(pids, pid)
	}
	return pids
}

func TestKernelGuestKilledByTheHostIsAnError(t *testing.T) {
	f := openKernel(t, adfsCase, config.Case{})
	machine := f.unpatchedMachine(t)
	job := f.jobOf(t, "")
	job.Duration = time.Hour
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		machine.Cmdline = "marker=" + filepath.Base(filepath.Dir(t.TempDir()))
		ended := make(chan error)
		go func() {
			_, err := machine.Run(t.Context(), job)
			ended <- err
		}()
		started := func() bool { return len(guestsWith(t, machine.Cmdline)) == 1 }
		require.Eventually(t, started, time.Minute, 200*time.Millisecond)
		require.NoError(t, syscall.Kill(guestsWith(t, machine.Cmdline)[0], signal))
		require.ErrorContains(t, <-ended, "QEMU", signal)
	}
}
