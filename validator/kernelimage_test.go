package validator

import (
	"crypto/ed25519"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/kernel/vm"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/store"
)

// makeImage builds a disk image of busybox and dropbear. With a key, it has a
// partition table and takes only that key; without, it is a bare file system and root has no password.
func makeImage(t *testing.T, authorizedKey []byte) string {
	t.Helper()
	const (
		firstSector = 2048
		sectors     = 128 << 10
	)
	image := filepath.Join(t.TempDir(), "disk,1.raw")
	offset := 0
	if authorizedKey != nil {
		offset = firstSector * 512
		table := make([]byte, 512)
		table[446+4] = 0x83 // the first partition is Linux's
		copy(table[510:], []byte{0x55, 0xaa})
		binary.LittleEndian.PutUint32(table[446+8:], firstSector)
		binary.LittleEndian.PutUint32(table[446+12:], sectors)
		require.NoError(t, os.WriteFile(image, table, 0o600))
	}
	build := exec.CommandContext(t.Context(), "sh", "testdata/make-image.sh",
		image, fmt.Sprint(offset), string(authorizedKey))
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return image
}

// adfsReport is the top of what the small kernel prints.
const adfsReport = `BUG: KASAN: null-ptr-deref in adfs_read_map+0x1cc/0x59f
Write of size 8 at addr 0000000000000010 by task syz-executor/17

Call Trace:
 kasan_report+0xaf/0xd3
 adfs_read_map+0x1cc/0x59f
 adfs_probe+0x1cc/0x249
 adfs_fill_super+0x1b2/0x3b8
`

// The kernel of the leak case is a defconfig with KASAN and networking, and has the bug of the ADFS case too.
func TestLongKernelOnADiskImage(t *testing.T) {
	adfs := openKernel(t, adfsCase, config.Case{})
	image := makeImage(t, nil)
	script, err := adfs.caseFile("mount-valid.sh")
	require.NoError(t, err)
	reproducer := filepath.Join(adfs.folder, "repro.c")
	// With a report that is no leak, the guests are spared kmemleak.
	reported := filepath.Join(t.TempDir(), "report")
	require.NoError(t, os.WriteFile(reported, []byte(adfsReport), 0o600))
	f := openKernel(t, leakCase, config.Case{
		Crash: reported, Test: string(script), Kernel: &config.Kernel{Image: image, Reproducer: reproducer},
	})
	before, err := os.ReadFile(image)
	require.NoError(t, err)

	baseline, report := f.reproduce(t)
	require.Contains(t, report.Title, "adfs_")
	require.Equal(t, runs.Passed, baseline.Tests)
	f.expect(t, baseline, adfs.maintainersFix(t), runs.Accepted, "reproducer, tests")

	after, err := os.ReadFile(image)
	require.NoError(t, err)
	require.Equal(t, store.Hash(before), store.Hash(after), "the image is never written to")
}

func TestLongKernelImageWithAKeyCannotReachTheHost(t *testing.T) {
	machine := openKernel(t, leakCase, config.Case{}).unpatchedMachine(t)
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	require.NoError(t, err)
	machine.Image = makeImage(t, ssh.MarshalAuthorizedKey(signer.PublicKey()))
	machine.SSHKey = pem.EncodeToMemory(block)

	// Were the network not restricted, QEMU would take the guest's 10.0.2.2 to this listener.
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	script := fmt.Sprintf("cat /proc/cmdline; nc -w 3 10.0.2.2 %d </dev/null", listener.Addr().(*net.TCPAddr).Port)
	result, err := machine.Run(t.Context(), vm.Job{Args: []string{"/bin/sh", "-c", script}, Grace: time.Minute})
	require.NoError(t, err)
	require.Equal(t, vm.Finished, result.Ending, "%s\n%s", result.Detail, result.Console)
	require.Contains(t, string(result.Output), "root=/dev/sda1")
	require.Contains(t, string(result.Output), "nc: ")
	require.NoError(t, listener.SetDeadline(time.Now().Add(100*time.Millisecond)))
	_, err = listener.Accept()
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
}
