package mail

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/text"
)

// runGit runs a command with input and further variables, and returns its output without the last
// line end. The repository's hooks do not run, and a private index leaves nothing in its git folder.
func runGit(ctx context.Context, repo *git.Repo, input []byte, env []string, args ...string) (string, error) {
	settings := []string{
		"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.splitIndex=false",
		"-c", "i18n.commitEncoding=UTF-8",
	}
	var stderr bytes.Buffer
	cmd := repo.Command(ctx, append(settings, args...)...)
	cmd.Stdin = bytes.NewReader(input)
	cmd.Stderr = &stderr
	cmd.Env = append(cmd.Env, env...)
	out, err := cmd.Output()
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err != nil {
		return "", repo.Explain(ctx, fmt.Errorf("git %s: %w: %s", args[0], err, text.Line(stderr.String(), 1000)))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// gitLog returns UTF-8 whatever the user's settings are. With an error, it returns what git had printed by then.
func gitLog(ctx context.Context, repo *git.Repo, args ...string) (string, error) {
	out, err := repo.Output(ctx, append([]string{"log", "--no-show-signature", "--encoding=UTF-8"}, args...)...)
	return text.Decode(out), err
}

// answeredNo reports whether git exited with 1, which is its answer to a question and not a failure.
func answeredNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}
