package vm

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/code-researcher/code-researcher/internal/text"
)

func (m Machine) args(root root, leaks bool) []string {
	board := m.Arch.Emulated
	if m.Accel == KVM {
		board = *m.Arch.Accelerated
	}
	rootDevices, rootCmdline := root.args()
	return slices.Concat([]string{
		m.Arch.QEMU, "-nodefaults", "-no-user-config", "-display", "none", "-no-reboot",
		"-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny",
		"-accel", string(m.Accel) + board.AccelOptions, "-smp", strconv.Itoa(m.CPUs), "-m", strconv.Itoa(m.MemoryMB),
		"-serial", "file:/dev/fd/4", "-chardev", "file,id=output,path=/dev/fd/5",
		"-device", "virtio-rng-pci",
		"-kernel", m.Kernel, "-append", m.cmdline(board.Cmdline, rootCmdline, leaks),
	}, board.Args, m.Arch.OutputDevices, rootDevices)
}

// guardScript kills QEMU once descriptor 3 closes, which it does even when we die by SIGKILL.
const guardScript = `(read -r _ <&3; kill -9 0) >/dev/null 2>&1 4>&- 5>&- & exec "$@" 3<&-`

// qemu is a running QEMU process.
type qemu struct {
	// lines carries the console, and is closed when QEMU has gone.
	lines  chan string
	cmd    *exec.Cmd
	stderr tail
	// keepAlive is our end of the pipe that guardScript waits on.
	keepAlive *os.File
	readers   sync.WaitGroup
}

// startQEMU starts a guest and copies the port for its job's output to output.
func startQEMU(args []string, output io.Writer) (*qemu, error) {
	guardInput, keepAlive, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer guardInput.Close()
	console, consoleWriter, err := os.Pipe()
	if err != nil {
		closeAll(keepAlive)
		return nil, err
	}
	defer consoleWriter.Close()
	serial, serialWriter, err := os.Pipe()
	if err != nil {
		closeAll(keepAlive, console)
		return nil, err
	}
	defer serialWriter.Close()

	q := &qemu{lines: make(chan string), keepAlive: keepAlive}
	shellArgs := append([]string{"-c", guardScript, "sh"}, args...)
	q.cmd = exec.Command("/bin/sh", shellArgs...) //nolint:noctx // stop ends it
	q.cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + os.TempDir()}
	q.cmd.Stderr = &q.stderr
	q.cmd.ExtraFiles = []*os.File{guardInput, consoleWriter, serialWriter} // descriptors 3, 4 and 5
	q.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := q.cmd.Start(); err != nil {
		closeAll(keepAlive, console, serial)
		return nil, err
	}
	q.readers.Go(func() {
		defer console.Close()
		sendLines(console, q.lines)
	})
	q.readers.Go(func() {
		defer serial.Close()
		_, _ = io.Copy(output, serial) // it fails only with QEMU, and stop reports that
	})
	return q, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// sendLines splits a console into lines, and a line longer than any of the kernel's into several.
func sendLines(console io.Reader, lines chan<- string) {
	defer close(lines)
	reader := bufio.NewReader(console)
	for {
		line, _, err := reader.ReadLine()
		if err != nil {
			return
		}
		lines <- strings.TrimRight(string(line), "\r")
	}
}

var (
	errPortTaken = errors.New("the port for SSH is taken")
	errBadKernel = errors.New("QEMU refuses the kernel image")

	badKernel = regexp.MustCompile(`invalid kernel header|kernel too old|without PVH ELF Note`)
	// hostFailure is printed by a QEMU that then pauses or exits with status 0, as if the guest had.
	hostFailure = regexp.MustCompile(`terminating on signal|KVM internal error|KVM: entry failed|kvm run failed`)
)

// stop ends QEMU, and returns an error if something other than the guest had ended or halted it before.
func (q *qemu) stop() error {
	var exited bool
	select {
	case _, open := <-q.lines:
		exited = !open
	default:
	}
	if !exited {
		_ = q.cmd.Process.Kill() // it may have exited just now
	}
	for range q.lines { //nolint:revive // the reader must get to its end
	}
	q.readers.Wait()
	exitErr := q.cmd.Wait()
	q.keepAlive.Close()

	messages := text.Line(string(q.stderr.data), 500)
	switch {
	case strings.Contains(messages, "host forwarding rule"):
		return errPortTaken
	case badKernel.MatchString(messages):
		return fmt.Errorf("%w: %s", errBadKernel, messages)
	case exited && exitErr != nil:
		return fmt.Errorf("QEMU failed (%w): %s", exitErr, messages)
	case hostFailure.Match(q.stderr.data):
		return fmt.Errorf("QEMU was stopped by its host: %s", messages)
	}
	return nil
}
