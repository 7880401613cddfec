package vm

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/code-researcher/code-researcher/internal/kernel/arch"
	"github.com/code-researcher/code-researcher/internal/state"
)

// Accel is the way in which QEMU executes a guest.
type Accel string

// The accelerators, by QEMU's names.
const (
	KVM       Accel = "kvm"
	Emulation Accel = "tcg"
)

// slowdown is how many times as long a limit is under emulation.
const slowdown = 3

// Scale turns a time limit that suits KVM into one that suits a.
func (a Accel) Scale(limit time.Duration) time.Duration {
	if a == KVM {
		return limit
	}
	return slowdown * limit
}

// probeCode counts down from twenty million, then makes QEMU exit with probeStatus.
var probeCode = []byte{
	0x66, 0xb9, 0x00, 0x2d, 0x31, 0x01, // mov ecx, 20000000
	0x66, 0x49, //                         dec ecx
	0x75, 0xfc, //                         jnz to the line above
	0xb0, 0x10, //                         mov al, 16
	0xe6, 0xf4, //                         out 0xf4, al
	0xf4, //                               hlt
}

const (
	probeStatus = 16<<1 | 1
	resetVector = 0xfff0
	romSize     = 64 << 10
)

// Works reports whether an x86 guest really runs under a, and at a useful speed. Opening /dev/kvm proves
// neither: some nested hypervisors accept a guest and then interpret it, far slower than emulation.
// The probe is limited to one second of processor time. It needs a tenth of that, however busy the host is.
func (a Accel) Works(ctx context.Context) bool {
	dir, remove, err := state.Scratch()
	if err != nil {
		return false
	}
	defer remove()
	rom := make([]byte, romSize)
	copy(rom[resetVector:], probeCode)
	romPath := filepath.Join(dir, "probe.rom")
	if err := os.WriteFile(romPath, rom, 0o600); err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	probe := exec.CommandContext(ctx, "/bin/sh", "-c", `ulimit -t 1; exec "$@"`, "sh", arch.AMD64.QEMU,
		"-accel", string(a), "-nodefaults", "-display", "none", "-m", "16",
		"-bios", romPath, "-device", "isa-debug-exit,iobase=0xf4")
	probe.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	exit, exited := errors.AsType[*exec.ExitError](probe.Run())
	return exited && exit.ExitCode() == probeStatus
}
