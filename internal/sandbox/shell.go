package sandbox

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
)

const (
	// maxPipeSize is as large as a command can make the pipe of its output.
	maxPipeSize = 1 << 20

	// traceScript defines the function trace, which notes what a command may have left in the sandbox:
	// processes, temporary files and closed connections.
	traceScript = `trace() {
	set -- /proc/[0-9]* /tmp/* /tmp/.* /dev/shm/*
	{ read -r _; read -r _ _ _ _ _ _ closed _; } </proc/net/sockstat
	traces="$* $closed"
}
exec 2>/dev/null; trace; fresh=$traces
`
	// endScript prints the token, the last command's status, and whether the sandbox is as good as new.
	endScript = `status=$?; trace; reusable=false; [ "$traces" = "$fresh" ] && reusable=true; ` +
		`echo "$token $status $reusable"` + "\n"
)

var errShellGone = errors.New("the shared shell has ended")

// sharedShell is a shell in a sandbox, which reads its commands from us.
type sharedShell struct {
	// root is the process from which all of the sandbox's descend.
	root          int
	input, output *os.File
	buffer        []byte
	// token marks the end of a command's output. No command is told it.
	token string
	// reusable says that the last command ended by itself, and left nothing behind.
	reusable bool
	kill     func()
	ended    chan struct{}
}

func startShell(ctx context.Context, box Box, dir string) (*sharedShell, error) {
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	output, stdout, err := os.Pipe()
	if err != nil {
		closeAll(stdin, input)
		return nil, err
	}
	// The shell outlives this call, and each command's own context stops it.
	shellCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s := &sharedShell{
		input: input, output: output, buffer: make([]byte, maxPipeSize), token: rand.Text(), ended: make(chan struct{}),
	}
	s.kill = func() {
		cancel()
		closeAll(input, output)
	}
	launched := make(chan int, 1)
	go func() {
		defer close(s.ended)
		defer closeAll(stdin, stdout)
		// However the shell ends, its output closes.
		_ = box.inPlace(shellCtx, func(launcher []string) error {
			command := Command{Dir: dir, Args: []string{"sh", "-s"}}
			_, err := box.launch(shellCtx, launcher, command, stdin, stdout, func(root int) { launched <- root })
			return err
		})
	}()
	select {
	case s.root = <-launched:
		_, err = fmt.Fprintf(input, "token=%s; %s", s.token, traceScript)
	case <-s.ended:
		err = errShellGone
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		s.stop()
		return nil, errShellGone
	}
	return s, nil
}

func (s *sharedShell) stop() {
	s.kill()
	<-s.ended
}

// runner runs a command in the shell. To stop the command is to kill the shell.
func (s *sharedShell) runner(command Command) runner {
	return func(ctx context.Context, output io.Writer, started func(root int)) (ending, error) {
		s.reusable = false
		defer context.AfterFunc(ctx, s.kill)()
		started(s.root)
		status, err := s.exchange(command, output)
		if ctx.Err() != nil {
			s.reusable = false
			return ending{status: signalBase + int(syscall.SIGKILL), killed: true}, nil
		}
		if err != nil {
			return ending{}, errShellGone
		}
		return ending{status: status}, nil
	}
}

// exchange gives the shell a command, and copies its output up to the token.
func (s *sharedShell) exchange(command Command, output io.Writer) (status int, err error) {
	if _, err := s.input.WriteString(subshell(command) + "; " + endScript); err != nil {
		return 0, err
	}
	// The shell writes its line at once, and a pipe keeps so short a write whole. So a read that takes all that the
	// pipe holds never cuts it in two.
	for {
		count, err := s.output.Read(s.buffer)
		if err != nil {
			return 0, err
		}
		before, after, isLast := bytes.Cut(s.buffer[:count], []byte(s.token))
		_, _ = output.Write(before) // a transcript takes everything
		if isLast {
			_, err = fmt.Sscan(string(after), &status, &s.reusable)
			return status, err
		}
	}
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
