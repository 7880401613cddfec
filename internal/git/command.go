package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// Check returns a set-up error if git is not installed.
func Check() error {
	if _, err := exec.LookPath("git"); err != nil {
		return fault.Pause(fault.Setup("git is not on PATH; install it (apt install git)"))
	}
	return nil
}

// Command prepares git to run in the repository. The process dies with this one.
// It sees objects as they are stored, takes paths literally, and fetches nothing into a partial clone.
func (r *Repo) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = r.Dir
	cmd.Env = environment(localVariables)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// RemoteCommand is Command with the variables that git needs to reach a remote. Some of those are secrets,
// so it is only for repositories that this program made, which have no hooks or filters of a project's.
func (r *Repo) RemoteCommand(ctx context.Context, args ...string) *exec.Cmd {
	cmd := r.Command(ctx, args...)
	cmd.Env = remoteEnvironment(ctx)
	return cmd
}

// Output runs git and returns what it printed. An error carries git's own message.
func (r *Repo) Output(ctx context.Context, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := r.Command(ctx, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	return out, r.Explain(ctx, commandError(ctx, args, err, &stderr))
}

// Stream runs git with one line of input per element of lines, and hands its output to read,
// which must consume all of it or fail.
func (r *Repo) Stream(ctx context.Context, lines, args []string, read func(*bufio.Reader) error) error {
	if err := r.stream(ctx, lines, args, read); err != nil {
		return r.Explain(ctx, err)
	}
	// Some commands pass over the objects that they lack, and succeed.
	return r.CheckPinned(ctx)
}

func (r *Repo) stream(ctx context.Context, lines, args []string, read func(*bufio.Reader) error) error {
	gitCtx, kill := context.WithCancel(ctx)
	defer kill()
	// Without these limits git maps whole packs, and a pass over a large repository holds gigabytes.
	limits := []string{"-c", "core.packedGitLimit=128m", "-c", "core.packedGitWindowSize=8m"}
	var stderr bytes.Buffer
	cmd := r.Command(gitCtx, append(limits, args...)...)
	cmd.Stdin = strings.NewReader(strings.Join(lines, "\n") + "\n")
	cmd.Stderr = &stderr
	cmd.Env = append(cmd.Env, "GIT_FLUSH=0")
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return commandError(ctx, args, err, &stderr)
	}
	readErr := read(bufio.NewReaderSize(out, 1<<16))
	if readErr != nil {
		kill()
	}
	waitErr := cmd.Wait()
	// If git failed by itself, its message explains more than the reader's, unless that one names a cure.
	gitFailed := cmd.ProcessState.ExitCode() > 0
	if readErr != nil && ctx.Err() == nil && (fault.IsSetup(readErr) || !gitFailed) {
		return readErr
	}
	return commandError(ctx, args, waitErr, &stderr)
}

// commandError names the subcommand that failed, and adds what it printed.
func commandError(ctx context.Context, args []string, err error, stderr *bytes.Buffer) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for len(args) > 2 && args[0] == "-c" {
		args = args[2:]
	}
	if !errors.As(err, new(*exec.ExitError)) {
		// This is not wrapped, or a folder that has gone would pass for a file that the commit lacks.
		return fmt.Errorf("git %s did not run: %s", args[0], err.Error())
	}
	return fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
}
