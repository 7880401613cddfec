package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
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
	// MaxMemory bounds the resident bytes of the command and all its children. Zero sets no bound.
	MaxMemory int64
}

// Result is how a command that did start came to its end.
type Result struct {
	// Output holds standard output and error, with the middle of a very long one left out.
	Output   []byte
	ExitCode int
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
	// guard kills the process group once descriptor 4 closes, which it does even when we die by SIGKILL.
	guard = `(read -r _ <&4; kill -9 0) >/dev/null 2>&1 3>&- & exec "$@" 4<&-`
	// launch proves on descriptor 3 that the sandbox came up. It turns address randomisation off where
	// it may: older sanitizer runtimes fail at random under the wide randomisation of newer kernels.
	launch = `ulimit -c 0; printf . >&3; exec 3>&-; setarch -R true 2>/dev/null && exec setarch -R "$@"; exec "$@"`
	// signalBase is what shells and bubblewrap add to a signal's number to make an exit status.
	signalBase = 128
	lastSignal = 31
)

var (
	errTimedOut    = errors.New("timed out")
	errOutOfMemory = errors.New("out of memory")
)

// Run runs a command and kills all that it started. An error means that the command never
// started or that ctx ended; whatever the command itself did is in the Result.
func (b Box) Run(ctx context.Context, command Command) (Result, error) {
	limited, cancel := context.WithTimeoutCause(ctx, command.Timeout, errTimedOut)
	defer cancel()
	limited, stop := context.WithCancelCause(limited)
	defer stop(nil)

	var output boundedOutput
	args := slices.Concat([]string{"-c", guard, "sh"}, b.wrap(command.Dir), []string{"sh", "-c", launch, "sh"}, command.Args)
	cmd := exec.CommandContext(limited, "/bin/sh", args...)
	cmd.Env = slices.Concat(baseEnv, b.Env)
	cmd.Stdout, cmd.Stderr = &output, &output
	if b.Disabled {
		cmd.Dir = b.Path(command.Dir)
	}

	begin := time.Now()
	started, err := supervise(cmd, func() {
		if exceeds(limited, cmd.Process.Pid, command.MaxMemory) {
			stop(errOutOfMemory)
		}
	})
	switch {
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case err != nil:
		return Result{}, fmt.Errorf("start the sandbox: %w", err)
	case !started:
		return Result{}, fmt.Errorf("the sandbox did not start: %s", output.Bytes())
	}
	result := ending(cmd.ProcessState, context.Cause(limited))
	result.Output, result.Took = output.Bytes(), time.Since(begin)
	return result, nil
}

// supervise runs cmd in its own process group, with watch beside it, and reports whether launch was reached.
func supervise(cmd *exec.Cmd, watch func()) (started bool, err error) {
	proof, proofEnd, err := os.Pipe()
	if err != nil {
		return false, err
	}
	defer proof.Close()
	defer proofEnd.Close()
	lifelineEnd, lifeline, err := os.Pipe()
	if err != nil {
		return false, err
	}
	defer lifelineEnd.Close()
	defer lifeline.Close()

	cmd.ExtraFiles = []*os.File{proofEnd, lifelineEnd}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second // a child left in the background may hold the output open
	if err := cmd.Start(); err != nil {
		return false, err
	}
	proofEnd.Close()
	go watch()
	_, unproved := io.ReadFull(proof, make([]byte, 1))
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return false, err
	}
	return unproved == nil, nil
}

func ending(state *os.ProcessState, cause error) Result {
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
