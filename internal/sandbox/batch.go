package sandbox

import (
	"context"
	"errors"
)

// Batch runs many commands, one after another. Making a sandbox takes longer than a short command does, so they
// share one for as long as each leaves nothing behind. All must have the same Dir.
type Batch struct {
	Box Box

	shell *sharedShell
}

// Run is Box.Run.
func (b *Batch) Run(ctx context.Context, command Command) (Result, error) {
	if b.Box.Disabled {
		return b.Box.Run(ctx, command)
	}
	result, err := b.runShared(ctx, command)
	if !errors.Is(err, errShellGone) {
		return result, err
	}
	// The command has killed the shell, or else the sandbox does not start, which this will report.
	return b.Box.Run(ctx, command)
}

func (b *Batch) runShared(ctx context.Context, command Command) (result Result, err error) {
	if b.shell == nil {
		if b.shell, err = startShell(ctx, b.Box, command.Dir); err != nil {
			return Result{}, err
		}
	}
	result, err = b.Box.superviseRun(ctx, command, b.shell.runner(command))
	if !b.shell.reusable {
		b.Close()
	}
	return result, err
}

// Close ends the shared sandbox.
func (b *Batch) Close() {
	if b.shell != nil {
		b.shell.stop()
		b.shell = nil
	}
}
