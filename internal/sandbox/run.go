package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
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
	// Env is added to the box's.
	Env []string
	// Timeout must be set. Time spent waiting for a processor does not count.
	Timeout time.Duration
	// MaxMemory, unless zero, bounds the resident bytes of the command and all its children, with their files in
	// memory.
	MaxMemory int64
	// Build allows more processes, and keeps what is written to /tmp in the box's Root.
	Build bool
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
	// Took leaves out the time spent waiting for a processor.
	Took time.Duration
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
	launchScript = `ulimit -c 0; printf . >&3; exec 3>&- 5<&-; ` +
		`setarch -R true 2>/dev/null && exec setarch -R "$@"; exec "$@"`
	// signalBase is what shells and bubblewrap add to a signal's number to make an exit status.
	signalBase = 128
	lastSignal = 31
	// abortTime lets a sanitizer look up the names of a large program. Most end at once.
	abortTime = 10 * time.Second
	// A command that has not had its time after maxSlowdown times as long, and a minute more, proves nothing.
	maxSlowdown = 100
)

var (
	errTimedOut    = errors.New("timed out")
	errOutOfMemory = errors.New("out of memory")
	errTooBusy     = errors.New("the machine is so busy that a command got next to no processor time")
)

// Run runs a command and kills all that it started. An error means that the command never
// started, that ctx ended, or that a disk which it may write to was full, so that what it did
// proves nothing. Whatever else it did is in the Result.
func (b Box) Run(ctx context.Context, command Command) (Result, error) {
	return b.execute(ctx, execution{Command: command})
}

// execution is one run of a command.
type execution struct {
	Command
	// stdin may be nil. If stdout is set, the Result has no output.
	stdin  io.Reader
	stdout io.Writer
	// clock is started with the command, unless it is set.
	clock *clock
	// launcher takes the command to the box's place.
	launcher []string
}

func (b Box) execute(ctx context.Context, run execution) (Result, error) {
	if b.Place == nil {
		return b.executeInPlace(ctx, run)
	}
	launcher, leave, err := b.Place.Enter(ctx)
	if err != nil {
		return Result{}, err
	}
	run.launcher = launcher
	result, err := b.executeInPlace(ctx, run)
	return result, errors.Join(err, leave())
}

func (b Box) executeInPlace(ctx context.Context, run execution) (Result, error) {
	limited, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	giveUp := time.AfterFunc(time.Minute+maxSlowdown*min(run.Timeout, math.MaxInt64/(2*maxSlowdown)), func() {
		stop(errTooBusy)
	})
	defer giveUp.Stop()

	var output transcript
	cmd, err := b.process(limited, run, &output)
	if err != nil {
		return Result{}, err
	}
	if run.clock == nil {
		run.clock = newClock()
	}
	launched, err := supervise(cmd, func() { stop(b.enforce(limited, cmd.Process.Pid, run, &output)) })
	// The disk may have filled up since it was last polled.
	stop(b.checkDisks())
	cause := context.Cause(limited)
	switch {
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case errors.Is(cause, syscall.ENOSPC), errors.Is(cause, errTooBusy):
		return Result{}, cause
	case err != nil:
		return Result{}, fmt.Errorf("start the sandbox: %w", err)
	case !launched:
		return Result{}, fmt.Errorf("the sandbox did not start: %s", output.inTime.Bytes())
	}
	result := exitResult(cmd.ProcessState, cause)
	result.Output = output.inTime.Bytes()
	result.AbortOutput = output.late.Bytes()
	result.Took = run.clock.elapsed()
	result.TimedOut = result.TimedOut || output.overdue.Load()
	return result, nil
}

// enforce is watch, with time to report for a command that is to be aborted at its limit.
func (b Box) enforce(ctx context.Context, root int, run execution, output *transcript) error {
	reason := b.watch(ctx, root, run)
	if !run.Abort || !errors.Is(reason, errTimedOut) {
		return reason
	}
	output.overdue.Store(true)
	abort(root)
	run.Timeout += abortTime
	return b.watch(ctx, root, run)
}

// process chains the guard, the launcher, bubblewrap, the launch script and the command. Each starts the next.
func (b Box) process(ctx context.Context, run execution, output io.Writer) (*exec.Cmd, error) {
	bubblewrap, err := b.bubblewrapArgs(run.Command)
	if err != nil {
		return nil, err
	}
	args := slices.Concat(
		[]string{"-c", guardScript, "sh"},
		run.launcher,
		bubblewrap,
		[]string{"sh", "-c", launchScript, "sh"},
		run.Args,
	)
	cmd := exec.CommandContext(ctx, "/bin/sh", args...)
	cmd.Env = slices.Concat(baseEnv, b.Env, run.Env)
	if b.Disabled {
		cmd.Dir = b.Path(run.Dir)
	}
	if run.stdout != nil {
		output = run.stdout
	}
	cmd.Stdin = run.stdin
	cmd.Stdout = output
	cmd.Stderr = output
	return cmd, nil
}

// supervise runs cmd in a process group of its own, and reports whether it got as far as launchScript.
// From that moment on, watch runs in a goroutine.
func supervise(cmd *exec.Cmd, watch func()) (launched bool, err error) {
	launchReader, launchWriter, err := os.Pipe()
	if err != nil {
		return false, err
	}
	defer closeAll(launchReader, launchWriter)
	guardReader, guardWriter, err := os.Pipe()
	if err != nil {
		return false, err
	}
	defer closeAll(guardReader, guardWriter)
	hosts, err := hostsFile()
	if err != nil {
		return false, err
	}
	defer hosts.Close()

	cmd.ExtraFiles = []*os.File{launchWriter, guardReader, hosts} // descriptors 3, 4 and 5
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
	result.Signal = signalOf(result.ExitCode)
	return result
}

// signalOf returns the signal that an exit status stands for, or zero.
func signalOf(status int) syscall.Signal {
	if signal := status - signalBase; signal > 0 && signal <= lastSignal {
		return syscall.Signal(signal)
	}
	return 0
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}
