package git

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// Command prepares git to run in the repository. The process dies with this one.
// It sees objects as they are stored, takes paths literally, and fetches nothing into a partial clone.
func (r *Repo) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = r.Dir
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), withheld),
		"GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_LITERAL_PATHSPECS=1",
		"GIT_TERMINAL_PROMPT=0", "LC_ALL=C")
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

// withheld picks the variables that would steer git, and the keys that hooks and filters have no need of.
func withheld(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return strings.HasPrefix(name, "GIT_") || strings.HasSuffix(name, "_API_KEY")
}

// Output runs git and returns what it printed. An error carries git's own message.
func (r *Repo) Output(ctx context.Context, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := r.Command(ctx, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	return out, commandError(ctx, args, err, &stderr)
}

// Stream runs git with one line of input per element of lines, and hands its output to read,
// which must consume all of it or fail.
func (r *Repo) Stream(ctx context.Context, lines, args []string, read func(*bufio.Reader) error) error {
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
		return err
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
	return fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
}
