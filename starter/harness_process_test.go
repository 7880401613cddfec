package starter

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"slices"

	"github.com/stretchr/testify/require"
)

// statusKilled is the exit status that Go gives a process which a signal has ended.
const statusKilled = -1

// process is a command that has been started. Its output may be read once it has ended.
type process struct {
	*exec.Cmd
	b              *bench
	stdout, stderr bytes.Buffer
}

// start starts a command, which is killed if it takes too long or outlasts the test.
func (b *bench) start(args ...string) *process {
	ctx, cancel := context.WithTimeout(b.Context(), patience)
	b.Cleanup(cancel)
	return b.startContext(ctx, args...)
}

func (b *bench) startContext(ctx context.Context, args ...string) *process {
	words := slices.Concat(b.program, args)
	p := &process{Cmd: exec.CommandContext(ctx, words[0], words[1:]...), b: b}
	p.Dir = b.dir
	p.Env = b.env
	p.Stdout = &p.stdout
	p.Stderr = &p.stderr
	require.NoError(b, p.Start())
	b.Cleanup(func() {
		_ = p.Wait() // Most have been waited for already.
	})
	return p
}

// run runs a command that must succeed.
func (b *bench) run(args ...string) *process {
	b.Helper()
	return b.start(args...).ends(statusOK)
}

// ends waits for the command, which must end with the given status.
func (p *process) ends(status int) *process {
	p.b.Helper()
	_ = p.Wait() // The status says more than the error.
	require.Equal(p.b, status, p.ProcessState.ExitCode(), "%v\n%s\n%s", p.Args[1:], &p.stderr, &p.stdout)
	return p
}

// requireRefusal waits for the command, which must blame the user's set-up with the given words.
func (p *process) requireRefusal(message string) {
	p.b.Helper()
	p.ends(statusBadSetup)
	require.Contains(p.b, p.stderr.String(), message, p.Args[1:])
}

// interrupt presses Ctrl-C, and waits for the command to end as an interrupted one.
func (p *process) interrupt() {
	p.b.Helper()
	require.NoError(p.b, p.Process.Signal(os.Interrupt))
	p.ends(statusInterrupted)
}

// decoded returns what a command printed for --json.
func decoded[T any](p *process) T {
	p.b.Helper()
	var value T
	require.NoError(p.b, json.Unmarshal(p.stdout.Bytes(), &value), p.stdout.String())
	return value
}

// fix starts `fix` on the bench's case, with one trajectory unless the flags say otherwise.
func (b *bench) fix(flags ...string) *process {
	args := []string{"fix", "case/case.yaml", "--json", "--out", "out", "-k", "1"}
	return b.start(slices.Concat(args, b.flags, flags)...)
}

// validate starts `validate` with the patch in my.patch.
func (b *bench) validate(casePath string) *process {
	return b.start(slices.Concat([]string{"validate", casePath, "--patch", "my.patch", "--json"}, b.flags)...)
}

func (b *bench) listRuns() []listed {
	return decoded[map[string][]listed](b.run("runs", "--json"))["runs"]
}

func (b *bench) onlyRun() listed {
	all := b.listRuns()
	require.Len(b, all, 1)
	return all[0]
}
