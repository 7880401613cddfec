package vm

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/kernel/arch"
)

// Tests that need a kernel are in package validator, which builds one.

func skipWithout(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(err)
	}
}

func tempFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func TestTheProbeTellsAnAcceleratorThatWorks(t *testing.T) {
	skipWithout(t, arch.AMD64.QEMU)
	require.True(t, Emulation.Works(t.Context()))
	require.False(t, Accel("absent").Works(t.Context()))
}

func TestABadKernelIsToldFromABadHost(t *testing.T) {
	skipWithout(t, arch.AMD64.QEMU)
	machine := Machine{
		Arch: arch.AMD64, Kernel: tempFile(t, []byte("no kernel")),
		MemoryMB: 128, CPUs: 1, Accel: Emulation, BootTimeout: time.Minute,
	}
	result, err := machine.Run(t.Context(), Job{})
	require.NoError(t, err)
	require.Equal(t, NoBoot, result.Ending)

	machine.Accel = "absent"
	_, err = machine.RunMany(t.Context(), Job{}, 2)
	require.ErrorContains(t, err, "QEMU failed")
}

func TestQEMUDiesWithUs(t *testing.T) {
	skipWithout(t, arch.AMD64.QEMU)
	guest, err := startQEMU([]string{arch.AMD64.QEMU, "-S", "-nodefaults", "-display", "none"}, io.Discard)
	require.NoError(t, err)
	require.NoError(t, guest.keepAlive.Close(), "this is all that happens when we are killed")
	_, open := <-guest.lines
	require.False(t, open)
	require.ErrorContains(t, guest.stop(), "killed")
}

func TestArchivesUnpack(t *testing.T) {
	skipWithout(t, "busybox")
	files := []File{
		{Path: "/a/b/odd", Data: []byte("12345")},
		{Path: "/a/link", Link: "b/odd"},
		{Path: "/a/b/empty"},
	}
	var initrd bytes.Buffer
	require.NoError(t, writeCPIO(&initrd, files))
	tarball, err := tarArchive(files)
	require.NoError(t, err)
	for command, archive := range map[string][]byte{"cpio -i": initrd.Bytes(), "tar -x": tarball} {
		unpack := exec.CommandContext(t.Context(), "busybox", strings.Fields(command)...)
		unpack.Dir = t.TempDir()
		unpack.Stdin = bytes.NewReader(archive)
		require.NoError(t, unpack.Run())
		content, err := os.ReadFile(filepath.Join(unpack.Dir, "a", "link"))
		require.NoError(t, err)
		require.Equal(t, "12345", string(content))
		require.FileExists(t, filepath.Join(unpack.Dir, "a", "b", "empty"))
	}
}

// Unlike the kernel, the programs that unpack archives create missing folders by themselves.
func TestFoldersAreListedOnceAndParentsFirst(t *testing.T) {
	files := []File{{Path: "/b/c/d/file"}, {Path: "/top"}, {Path: "/a/file"}, {Path: "/b/file"}}
	require.Equal(t, []string{"/a", "/b", "/b/c", "/b/c/d"}, folders(files))
}

func TestTheRootDeviceFollowsFromTheImage(t *testing.T) {
	device, err := rootDevice(tempFile(t, make([]byte, 1024)))
	require.NoError(t, err)
	require.Equal(t, "/dev/sda", device)
	device, err = rootDevice(tempFile(t, append(make([]byte, 510), 0x55, 0xaa)))
	require.NoError(t, err)
	require.Equal(t, "/dev/sda1", device)
	for _, magic := range []string{"QFI\xfb", "\x1f\x8b", "\xfd7zXZ"} {
		_, err = rootDevice(tempFile(t, slices.Concat([]byte(magic), make([]byte, 1024))))
		require.True(t, fault.IsSetup(err), "%q", magic)
	}
}

func TestProgramsThatMayRunForEver(t *testing.T) {
	for source, want := range map[string]bool{
		"for (;;) f();":                     true,
		"for (int iter = 0;; iter++) {}":    true,
		"do { f(); } while ( true );":       true,
		"sleep(1000000);":                   true,
		`c = '"'; while (1) puts("");`:      true,
		"for (i = 0; i < 9; i++) sleep(1);": false,
		"usleep(100000);":                   false,
		`/* for (;;) */ puts("while (1)");`: false,
	} {
		require.Equal(t, want, MayRunForEver([]byte(source)), source)
	}
}

func TestASyzProgramsOptionsBecomeFlags(t *testing.T) {
	const options = `#{"threaded":true,"procs":6,"sandbox":"namespace"}`
	job := SyzJob([]byte("\ufeff# a comment\r\n"+options+"\r\ngetpid()\r\n"), nil, nil, "386", Emulation)
	require.Subset(t, job.Args, []string{"-procs=6", "-sandbox=namespace", "-repeat=0", "-arch=386", "-slowdown=10"})
	require.NotContains(t, string(job.Files[2].Data), "\r")
	require.NotContains(t, SyzJob([]byte("getpid()\n"), nil, nil, "amd64", KVM).Args, "-slowdown=10")
}

func TestEmulationGetsLongerLimitsAndFewerDevices(t *testing.T) {
	const builtIn = "watchdog_thresh=55 workqueue.watchdog_thresh=420 dummy_hcd.num=32 max_loop=2"
	machine := Machine{
		Arch: arch.AMD64, Accel: Emulation, Cmdline: "last",
		Options: map[string]string{"CMDLINE": `"` + builtIn + `"`, "DEFAULT_HUNG_TASK_TIMEOUT": "200"},
	}
	const added = "root sysctl.kernel.hung_task_timeout_secs=420 watchdog_thresh=165 dummy_hcd.num=8 last"
	require.Regexp(t, "^oops=.* "+added+"$", machine.cmdline("", "root", false))
	machine.Accel = KVM
	require.Regexp(t, " root last$", machine.cmdline("", "root", false))
	machine.Arch = arch.ARM64
	require.Regexp(t, "^"+builtIn+" oops=", machine.cmdline("", "root", false))
}

func TestABusyboxOfAnotherArchitectureIsRefused(t *testing.T) {
	skipWithout(t, "busybox")
	if !arch.ARM64.IsForeign() {
		t.Skip("this host is arm64")
	}
	_, err := Busybox(arch.ARM64, "")
	require.ErrorContains(t, err, "kernel.busybox")
}
