package starter

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// containerFilter forbids what Docker's default filter of system calls does, as far as a sandbox is concerned.
func containerFilter() []unix.SockFilter {
	const (
		load          = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		ifEqual       = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		ifAnyBit      = unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K
		answer        = unix.BPF_RET | unix.BPF_K
		callNumber    = 0
		firstArgument = 16
		noRandomise   = 0x40000
		namespaces    = unix.CLONE_NEWUSER | unix.CLONE_NEWNS
	)
	var filter []unix.SockFilter
	for call, bits := range map[uint32]uint32{
		unix.SYS_CLONE: namespaces, unix.SYS_UNSHARE: namespaces, unix.SYS_PERSONALITY: noRandomise,
	} {
		filter = append(filter,
			unix.SockFilter{Code: load, K: callNumber},
			unix.SockFilter{Code: ifEqual, K: call, Jf: 3},
			unix.SockFilter{Code: load, K: firstArgument},
			unix.SockFilter{Code: ifAnyBit, K: bits, Jf: 1},
			unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)})
	}
	return append(filter, unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_ALLOW})
}

func TestDoctorNamesWhatAContainerForbids(t *testing.T) {
	m := newTestMachine(t)
	if !m.hasSandbox() {
		t.Skip("bubblewrap puts the filter in place")
	}
	filter, err := binary.Append(nil, binary.NativeEndian, containerFilter())
	require.NoError(t, err)
	m.write("filter", string(filter))
	m.program = []string{"sh", "-c", `exec bwrap --dev-bind / / --seccomp 3 "$@" 3<filter`, "sh", testProgram(t)}

	confined := decodeOutput[diagnosis](m.start("doctor", "--json").requireExit(statusBadSetup))
	require.Contains(t, confined.finding("sandbox").Detail, "forbids user namespaces")
	require.Contains(t, confined.finding("sandbox").Cure, "--security-opt seccomp=unconfined")
	require.Contains(t, confined.finding("addresses").Detail, "setarch")
	require.Contains(t, confined.finding("addresses").Cure, "vm.mmap_rnd_bits=28")
}
