package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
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
func (b Box) Run(ctx context.Context, command Command) (result Result, err error) {
	err = b.inPlace(ctx, func(launcher []string) (err error) {
		alone := func(ctx context.Context, output io.Writer, started func(root int)) (ending, error) {
			return b.launch(ctx, launcher, command, nil, output, started)
		}
		result, err = b.superviseRun(ctx, command, alone)
		return err
	})
	return result, err
}

// inPlace calls use with the arguments that take a command to the box's place.
func (b Box) inPlace(ctx context.Context, use func(launcher []string) error) error {
	if b.Place == nil {
		return use(nil)
	}
	launcher, leave, err := b.Place.Enter(ctx)
	if err != nil {
		return err
	}
	err = use(launcher)
	return errors.Join(err, leave())
}

// runner runs one command until it ends, or kills it when ctx does. Once the command has started, it calls started
// with the process from which all of the command's descend.
type runner func(ctx context.Context, output io.Writer, started func(root int)) (ending, error)

// ending is a command's exit status, by the shell's convention. killed says that it did not choose that itself.
type ending struct {
	status int
	killed bool
}

// superviseRun holds a command to its limits.
func (b Box) superviseRun(ctx context.Context, command Command, run runner) (Result, error) {
	limited, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	patience := time.Minute + maxSlowdown*min(command.Timeout, math.MaxInt64/(2*maxSlowdown))
	defer time.AfterFunc(patience, func() { stop(errTooBusy) }).Stop()

	var output transcript
	clock := newClock()
	ended, err := run(limited, &output, func(root int) {
		go func() { stop(b.enforce(limited, root, command, clock, &output)) }()
	})
	// The disk may have filled up since it was last polled.
	stop(b.checkDisks())
	cause := context.Cause(limited)
	switch {
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case errors.Is(cause, syscall.ENOSPC), errors.Is(cause, errTooBusy):
		return Result{}, cause
	case errors.Is(err, errNotLaunched):
		return Result{}, b.notLaunched(output.inTime.Bytes())
	case err != nil:
		return Result{}, fmt.Errorf("start the sandbox: %w", err)
	}
	return Result{
		Output:      output.inTime.Bytes(),
		AbortOutput: output.late.Bytes(),
		ExitCode:    ended.status,
		Signal:      signalOf(ended.status),
		TimedOut:    output.overdue.Load() || (ended.killed && errors.Is(cause, errTimedOut)),
		OutOfMemory: ended.killed && errors.Is(cause, errOutOfMemory),
		Took:        clock.elapsed(),
	}, nil
}

// enforce is watch, with time to report for a command that is to be aborted at its limit.
func (b Box) enforce(ctx context.Context, root int, command Command, clock *clock, output *transcript) error {
	reason := b.watch(ctx, root, command, clock)
	if !command.Abort || !errors.Is(reason, errTimedOut) || ctx.Err() != nil {
		return reason
	}
	output.overdue.Store(true)
	abort(root)
	command.Timeout += abortTime
	return b.watch(ctx, root, command, clock)
}

// signalOf returns the signal that an exit status stands for, or zero.
func signalOf(status int) syscall.Signal {
	if signal := status - signalBase; signal > 0 && signal <= lastSignal {
		return syscall.Signal(signal)
	}
	return 0
}
