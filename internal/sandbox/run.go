package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
)

// Command is one program to run in a Box.
type Command struct {
	// Dir is the working folder, as a guest path.
	Dir  string
	Args []string
	// Timeout must be set.
	Timeout time.Duration
	// MaxMemory bounds the resident bytes of the command and all its children, with their files in
	// memory. Zero is for a build: it may have any memory, and more processes.
	MaxMemory int64
	// Abort sends SIGABRT at the time limit, so that a sanitizer can say where the command was, before the kill.
	Abort bool
}

// Result is how a command that did start came to its end.
type Result struct {
	// Output holds standard output and error, with the middle of a very long one left out.
	Output []byte
	// AbortOutput is what was printed after Command.Abort's signal. Output does not have it.
	AbortOutput []byte
	ExitCode    int
	// Signal is the signal that ended the command or, by the shell's convention, its last child.
	Signal      syscall.Signal
	TimedOut    bool
	OutOfMemory bool
	Took        time.Duration
}

// OK reports whether the command ended by itself with status 0.
func (r Result) OK() bool { return r.ExitCode == 0 && !r.TimedOut && !r.OutOfMemory }

// Shell returns the arguments that run a script.
func Shell(script string) []string { return []string{"sh", "-c", script} }

const (
	// guardScript kills the process group once descriptor 4 closes, which it does even when we die by SIGKILL.
	guardScript = `(read -r _ <&4; kill -9 0) >/dev/null 2>&1 3>&- & exec "$@" 4<&-`
	// launchScript writes to descriptor 3 to prove that the sandbox came up. It turns address randomisation off
	// where it may: older sanitizer runtimes fail at random under the wide randomisation of newer kernels.
	launchScript = `ulimit -c 0; printf . >&3; exec 3>&-; ` +
		`setarch -R true 2>/dev/null && exec setarch -R "$@"; exec "$@"`
	// signalBase is what shells and bubblewrap add to a signal's number to make an exit status.
	signalBase = 128
	lastSignal = 31
	// abortTime lets a sanitizer look up the names of a large program. Most end at once.
	abortTime = 10 * time.Second
)

var (
	errTimedOut    = errors.New("timed out")
	errOutOfMemory = errors.New("out of memory")
)

// Run runs a command and kills all that it started. An error means that the command never
// started, that ctx ended, or that a disk which it may write to was full, so that what it did
// proves nothing. Whatever else it did is in the Result.
func (b Box) Run(ctx context.Context, command Command) (Result, error) {
	limited, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	var output transcript
	cmd := b.process(limited, command)
	cmd.Stdout = &output
	cmd.Stderr = &output

	var pid atomic.Int64 // zero until the launch
	begin := time.Now()
	timer := time.AfterFunc(command.Timeout, func() {
		if root := int(pid.Load()); command.Abort && root != 0 {
			output.overdue.Store(true)
			abort(root)
			time.Sleep(abortTime)
		}
		stop(errTimedOut)
	})
	defer timer.Stop()
	launched, err := supervise(cmd, func() {
		pid.Store(int64(cmd.Process.Pid))
		stop(b.watch(limited, cmd.Process.Pid, limitsFor(command)))
	})
	// The disk may have filled up since it was last polled.
	stop(b.checkDisks())
	cause := context.Cause(limited)
	switch {
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case errors.Is(cause, syscall.ENOSPC):
		return Result{}, cause
	case err != nil:
		return Result{}, fmt.Errorf("start the sandbox: %w", err)
	case !launched:
		return Result{}, fmt.Errorf("the sandbox did not start: %s", output.inTime.Bytes())
	}
	result := exitResult(cmd.ProcessState, cause)
	result.Output = output.inTime.Bytes()
	result.AbortOutput = output.late.Bytes()
	result.Took = time.Since(begin)
	result.TimedOut = result.TimedOut || output.overdue.Load()
	return result, nil
}

// process chains the guard, bubblewrap, the launch script and the command, each of which starts the next.
func (b Box) process(ctx context.Context, command Command) *exec.Cmd {
	args := slices.Concat(
		[]string{"-c", guardScript, "sh"},
		b.bubblewrapArgs(command.Dir),
		[]string{"sh", "-c", launchScript, "sh"},
		command.Args,
	)
	cmd := exec.CommandContext(ctx, "/bin/sh", args...)
	cmd.Env = slices.Concat(baseEnv, b.Env)
	if b.Disabled {
		cmd.Dir = b.Path(command.Dir)
	}
	return cmd
}

// supervise runs cmd in a process group of its own, and reports whether it got as far as launchScript.
// From that moment on, watch runs in a goroutine.
func supervise(cmd *exec.Cmd, watch func()) (launched bool, err error) {
	launchReader, launchWriter, err := os.Pipe()
	if err != nil {
		return false, err
	}
	defer launchReader.Close()
	defer launchWriter.Close()
	guardReader, guardWriter, err := os.Pipe()
	if err != nil {
		return false, err
	}
	defer guardReader.Close()
	defer guardWriter.Close()

	cmd.ExtraFiles = []*os.File{launchWriter, guardReader} // descriptors 3 and 4
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second // a child left in the background may hold the output open
	if err := cmd.Start(); err != nil {
		return false, err
	}
	launchWriter.Close()
	_, launchErr := io.ReadFull(launchReader, make([]byte, 1))
	go watch()
	// Wait also returns an error for a command that ran and failed, which is a result to us.
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return false, err
	}
	return launchErr == nil, nil
}

// exitResult says how a process ended. cause is our reason for killing it, if we did.
func exitResult(state *os.ProcessState, cause error) Result {
	result := Result{ExitCode: state.ExitCode()}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		result.ExitCode = signalBase + int(status.Signal())
		result.TimedOut = errors.Is(cause, errTimedOut)
		result.OutOfMemory = errors.Is(cause, errOutOfMemory)
	}
	if signal := result.ExitCode - signalBase; signal > 0 && signal <= lastSignal {
		result.Signal = syscall.Signal(signal)
	}
	return result
}
