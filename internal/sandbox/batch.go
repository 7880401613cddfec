package sandbox

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

const (
	// For a command that takes longer than quickTime, a sandbox of its own adds little.
	quickTime = 250 * time.Millisecond
	// A command that has not ended after sharedTime in the shared sandbox is started again in its own.
	sharedTime = time.Second
	// sharedLifetime bounds the shared sandbox, which is replaced when it ends.
	sharedLifetime = time.Hour

	// traceScript defines the function trace, which notes what a command may have left in the sandbox:
	// processes, temporary files and closed connections.
	traceScript = `trace() {
	set -- /proc/[0-9]* /tmp/* /tmp/.* /dev/shm/*
	{ read -r _; read -r _ _ _ _ _ _ closed _; } </proc/net/sockstat
	traces="$* $closed"
}
exec 2>/dev/null; trace; fresh=$traces
`
	// endScript prints a line with the token, the last command's status, and whether the sandbox is as good as new.
	endScript = `status=$?; trace; reusable=false; [ "$traces" = "$fresh" ] && reusable=true; ` +
		`printf '\n%s %d %s\n' "$token" "$status" "$reusable"` + "\n"
)

// Batch runs many short commands, one after another. Making a sandbox takes longer than most of them do, so they
// share one for as long as each ends quickly and leaves nothing behind.
//
// A command that is slow or passes a limit may be started twice. All must have the same Dir and MaxMemory.
type Batch struct {
	Box Box

	shell *sharedShell
	// slow says that the last command took longer than quickTime.
	slow bool
}

// Run is Box.Run.
func (b *Batch) Run(ctx context.Context, command Command) (Result, error) {
	if !b.Box.Disabled && !b.slow {
		if result, err := b.runShared(ctx, command); err == nil {
			b.slow = result.Took > quickTime
			return result, nil
		}
	}
	// Whatever went wrong in the shared sandbox will go wrong here too, and be reported.
	b.Close()
	result, err := b.Box.Run(ctx, command)
	b.slow = result.Took > quickTime
	return result, err
}

func (b *Batch) runShared(ctx context.Context, command Command) (result Result, err error) {
	if b.shell == nil {
		if b.shell, err = startShell(ctx, b.Box, command); err != nil {
			return Result{}, err
		}
	}
	result, reusable, err := b.shell.run(command)
	if !reusable {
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

// sharedShell is a shell in a sandbox, which reads its commands from us.
type sharedShell struct {
	input, output *os.File
	lines         *bufio.Reader
	token         string
	clock         *clock
	stop          func()
}

// startShell starts a shell with the folder and the limits of a command.
func startShell(ctx context.Context, box Box, like Command) (*sharedShell, error) {
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	output, stdout, err := os.Pipe()
	if err != nil {
		closeAll(stdin, input)
		return nil, err
	}
	shell := &sharedShell{
		input: input, output: output, lines: bufio.NewReader(output), token: rand.Text(), clock: newClock(),
	}
	command := Command{Dir: like.Dir, Args: []string{"sh", "-s"}, Timeout: sharedLifetime, MaxMemory: like.MaxMemory}
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		defer closeAll(stdin, stdout)
		// However the shell ends, run finds its output closed.
		_, _ = box.execute(ctx, execution{Command: command, stdin: stdin, stdout: stdout, clock: shell.clock})
	}()
	shell.stop = func() {
		cancel()
		closeAll(input, output)
		<-ended
	}
	if _, err := fmt.Fprintf(input, "token=%s; %s", shell.token, traceScript); err != nil {
		shell.stop()
		return nil, err
	}
	return shell, nil
}

var errLongOutput = errors.New("the output is too long for a shared sandbox")

// run returns an error unless the command ended by itself within sharedTime.
func (s *sharedShell) run(command Command) (result Result, reusable bool, err error) {
	begin := s.clock.elapsed()
	deadline := time.Now().Add(min(sharedTime, command.Timeout))
	if err := errors.Join(s.input.SetDeadline(deadline), s.output.SetDeadline(deadline)); err != nil {
		return Result{}, false, err
	}
	if _, err := s.input.WriteString(subshell(command) + "; " + endScript); err != nil {
		return Result{}, false, err
	}
	var output []byte
	for len(output) < keptBytes {
		line, err := s.lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return Result{}, false, err
		}
		ending, isLast := bytes.CutPrefix(line, []byte(s.token))
		if !isLast {
			output = append(output, line...)
			continue
		}
		_, err = fmt.Sscan(string(ending), &result.ExitCode, &reusable)
		result.Signal = signalOf(result.ExitCode)
		result.Output = bytes.TrimSuffix(output, []byte("\n"))
		result.Took = max(0, s.clock.elapsed()-begin)
		return result, reusable, err
	}
	return Result{}, false, errLongOutput
}

// subshell returns a command as the shell must be given it.
func subshell(command Command) string {
	exports := ""
	if len(command.Env) > 0 {
		exports = "export " + quote(command.Env) + "; "
	}
	return "(" + exports + "exec " + quote(command.Args) + " </dev/null 2>&1)"
}

func quote(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}
