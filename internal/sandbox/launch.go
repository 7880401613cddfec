package sandbox

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

const (
	// guardScript kills the process group once descriptor 4 closes, which it does even when we die by SIGKILL.
	guardScript = `(read -r _ <&4; kill -9 0) >/dev/null 2>&1 3>&- & exec "$@" 4<&-`
	// launchScript writes to descriptor 3 to prove that the sandbox came up. It needs only the shell's own commands.
	launchScript = `ulimit -c 0; echo >&3; exec 3>&- 5<&-; `
	// steadyScript turns address randomisation off where it may: older sanitizer runtimes fail at random under the wide
	// randomisation of newer kernels.
	steadyScript = `setarch -R true 2>/dev/null && exec setarch -R "$@"; exec "$@"`
)

var errNotLaunched = errors.New("the sandbox did not start")

// launch chains the guard, the launcher, bubblewrap, the launch script and the command. Each starts the next.
// It calls started once the chain has got as far as launchScript. stdin may be nil.
func (b Box) launch(
	ctx context.Context, launcher []string, command Command, stdin io.Reader, output io.Writer, started func(root int),
) (ending, error) {
	if b.Image && (b.Disabled || b.Root == "") {
		return ending{}, errors.New("an image needs the sandbox and a root folder")
	}
	bubblewrap, err := b.bubblewrapArgs(command)
	if err != nil {
		return ending{}, err
	}
	chain := slices.Concat(bubblewrap, []string{"sh", "-c", launchScript + steadyScript, "sh"})
	env := slices.Concat(baseEnv, b.Env, command.Env)
	data := [][]byte{[]byte(loopbackHosts)}
	if b.Image {
		// An image may have no setarch, so the host's comes before the sandbox.
		chain = slices.Concat([]string{"/bin/sh", "-c", steadyScript, "sh"},
			bubblewrap, []string{"/bin/sh", "-c", launchScript + `exec "$@"`, "sh"})
		env = imageEnv
		more, err := b.imageData(command)
		if err != nil {
			return ending{}, err
		}
		data = append(data, more...)
	}
	args := slices.Concat([]string{"-c", guardScript, "sh"}, launcher, chain, command.Args)
	cmd := exec.CommandContext(ctx, "/bin/sh", args...)
	cmd.Env = env
	if b.Disabled {
		cmd.Dir = b.Path(command.Dir)
	}
	cmd.Stdin = stdin
	cmd.Stdout = output
	cmd.Stderr = output
	if err := runGuarded(cmd, data, started); err != nil {
		return ending{}, err
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return ending{status: signalBase + int(status.Signal()), killed: true}, nil
	}
	return ending{status: cmd.ProcessState.ExitCode()}, nil
}

// runGuarded runs cmd in a process group of its own, with the descriptors that the scripts and bubblewrap expect.
// data is what can be read from descriptor 5 and those after it.
func runGuarded(cmd *exec.Cmd, data [][]byte, started func(root int)) error {
	launchReader, launchWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer closeAll(launchReader, launchWriter)
	guardReader, guardWriter, err := os.Pipe()
	if err != nil {
		return err
	}
	defer closeAll(guardReader, guardWriter)
	cmd.ExtraFiles = []*os.File{launchWriter, guardReader} // descriptors 3 and 4
	for _, content := range data {
		file, err := dataFile(content)
		if err != nil {
			return err
		}
		defer file.Close()
		cmd.ExtraFiles = append(cmd.ExtraFiles, file)
	}

	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second // a child left in the background may hold the output open
	if err := cmd.Start(); err != nil {
		return err
	}
	launchWriter.Close()
	_, launchErr := io.ReadFull(launchReader, make([]byte, 1))
	if launchErr == nil {
		started(cmd.Process.Pid)
	}
	// Wait also returns an error for a command that ran and failed, which is a result to us.
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return err
	}
	if launchErr != nil {
		return errNotLaunched
	}
	return nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}
