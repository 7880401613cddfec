package sandbox

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Where bubblewrap reads the environment and the filter of an image's command.
const (
	environmentDescriptor = "6"
	filterDescriptor      = "7"
)

var (
	// imageEnv is what Docker gives an image that sets nothing. It names no locale, since an image may have none.
	imageEnv = []string{systemPath, "HOME=/root", "TERM=dumb"}
	// imageNetworkPaths are all that an image takes from the host to use the network. It has its own certificates.
	imageNetworkPaths = []string{"/etc/resolv.conf", hostsPath}

	// imageArgs make the command root, as an image's builds expect. Its one capability is to write to a read-only
	// file. That gives it nothing that chmod would not, since it holds only for the user's own files.
	imageArgs = []string{
		"--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "CAP_DAC_OVERRIDE",
		"--args", environmentDescriptor, "--seccomp", filterDescriptor,
	}
)

// environmentArgs has bubblewrap set the variables for the command alone. They must not reach the programs that
// start it: those run on the host, and an image could set LD_PRELOAD.
func environmentArgs(env []string) ([]byte, error) {
	var args []byte
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		if strings.Contains(pair, "\x00") {
			return nil, fmt.Errorf("the variable %q holds a zero byte", name)
		}
		args = fmt.Appendf(args, "--setenv\x00%s\x00%s\x00", name, value)
	}
	return args, nil
}

// chownCalls has each processor's name in a filter, and its numbers of the system calls that change a file's owner.
var chownCalls = map[string]struct {
	arch    uint32
	numbers []uint32
}{
	"amd64": {unix.AUDIT_ARCH_X86_64, []uint32{92, 93, 94, 260}},
	"arm64": {unix.AUDIT_ARCH_AARCH64, []uint32{54, 55}},
}

// chownFilter is a seccomp program under which a change of owner succeeds and does nothing. The sandbox has only one
// user, so root's tar, cp and dpkg would otherwise fail on any file that names another.
func chownFilter() ([]byte, error) {
	const (
		numberOffset, archOffset = 0, 4

		load     = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS
		jumpIf   = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
		conclude = unix.BPF_RET | unix.BPF_K
	)
	calls := chownCalls[runtime.GOARCH]
	count := uint8(len(calls.numbers))
	// A jump gives the number of instructions to skip.
	program := []unix.SockFilter{
		{Code: load, K: archOffset},
		{Code: jumpIf, K: calls.arch, Jf: count + 1},
		{Code: load, K: numberOffset},
	}
	for i, number := range calls.numbers {
		program = append(program, unix.SockFilter{Code: jumpIf, K: number, Jt: count - uint8(i)})
	}
	program = append(program,
		unix.SockFilter{Code: conclude, K: unix.SECCOMP_RET_ALLOW},
		unix.SockFilter{Code: conclude, K: unix.SECCOMP_RET_ERRNO}, // the error's number is 0
	)
	return binary.Append(nil, binary.NativeEndian, program)
}

// imageData returns what bubblewrap reads from environmentDescriptor and filterDescriptor.
func (b Box) imageData(command Command) ([][]byte, error) {
	environment, err := environmentArgs(slices.Concat(b.Env, command.Env))
	if err != nil {
		return nil, err
	}
	filter, err := chownFilter()
	return [][]byte{environment, filter}, err
}

// makeHome gives an image the home folder that imageEnv names.
func (b Box) makeHome() error {
	if err := os.Mkdir(filepath.Join(b.Root, "root"), 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// isShellsFault reports whether bubblewrap's output shows that it made the sandbox, and could not start the shell.
func isShellsFault(output []byte) bool { return bytes.Contains(output, []byte("execvp /bin/sh")) }
