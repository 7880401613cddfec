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
)

// Tests that need a kernel are in package validator, which builds one.

func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(err)
	}
}

func fileWith(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func TestTheProbeTellsAnAcceleratorThatWorks(t *testing.T) {
	need(t, QEMU)
	require.True(t, Emulation.Works(t.Context()))
	require.False(t, Accel("absent").Works(t.Context()))
}

func TestABadKernelIsToldFromABadHost(t *testing.T) {
	need(t, QEMU)
	machine := Machine{Kernel: fileWith(t, []byte("no kernel")), MemoryMB: 128, CPUs: 1, Accel: Emulation, BootTimeout: time.Minute}
	result, err := machine.Run(t.Context(), Job{})
	require.NoError(t, err)
	require.Equal(t, NoBoot, result.Ending)

	machine.Accel = "absent"
	_, err = machine.RunMany(t.Context(), Job{}, 2)
	require.ErrorContains(t, err, "QEMU failed")
}

func TestQEMUDiesWithUs(t *testing.T) {
	need(t, QEMU)
	paused, err := startQEMU([]string{QEMU, "-S", "-nodefaults", "-display", "none"}, io.Discard)
	require.NoError(t, err)
	require.NoError(t, paused.lifeline.Close(), "this is all that happens when we are killed")
	_, open := <-paused.lines
	require.False(t, open)
	require.ErrorContains(t, paused.stop(), "killed")
}

func TestArchivesUnpack(t *testing.T) {
	need(t, "busybox")
	files := []File{{Path: "/a/b/odd", Data: []byte("12345")}, {Path: "/a/link", Link: "b/odd"}, {Path: "/a/b/empty"}}
	var cpio bytes.Buffer
	require.NoError(t, writeCPIO(&cpio, files))
	tar, err := tarOf(files)
	require.NoError(t, err)
	for command, archive := range map[string][]byte{"cpio -i": cpio.Bytes(), "tar -x": tar} {
		unpack := exec.CommandContext(t.Context(), "busybox", strings.Fields(command)...)
		unpack.Dir, unpack.Stdin = t.TempDir(), bytes.NewReader(archive)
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
	device, err := rootDevice(fileWith(t, make([]byte, 1024)))
	require.NoError(t, err)
	require.Equal(t, "/dev/sda", device)
	device, err = rootDevice(fileWith(t, append(make([]byte, 510), 0x55, 0xaa)))
	require.NoError(t, err)
	require.Equal(t, "/dev/sda1", device)
	for _, magic := range []string{"QFI\xfb", "\x1f\x8b", "\xfd7zXZ"} {
		_, err = rootDevice(fileWith(t, slices.Concat([]byte(magic), make([]byte, 1024))))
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
	job := SyzJob([]byte("\ufeff# a comment\r\n#{\"threaded\":true,\"procs\":6,\"sandbox\":\"namespace\"}\r\ngetpid()\r\n"), nil, nil)
	require.Subset(t, job.Args, []string{"-procs=6", "-sandbox=namespace", "-repeat=0"})
	require.NotContains(t, string(job.Files[2].Data), "\r")
	require.Subset(t, SyzJob([]byte("getpid()\n"), nil, nil).Args, []string{"-procs=1", "-sandbox=none"})
}
