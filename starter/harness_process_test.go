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
	machine        *testMachine
	stdout, stderr bytes.Buffer
}

// start starts a command, which is killed if it takes too long or outlasts the test.
func (m *testMachine) start(args ...string) *process {
	ctx, cancel := context.WithTimeout(m.Context(), waitLimit)
	m.Cleanup(cancel)
	return m.startContext(ctx, args...)
}

func (m *testMachine) startContext(ctx context.Context, args ...string) *process {
	words := slices.Concat(m.program, args)
	p := &process{Cmd: exec.CommandContext(ctx, words[0], words[1:]...), machine: m}
	p.Dir = m.dir
	p.Env = m.env
	p.Stdout = &p.stdout
	p.Stderr = &p.stderr
	require.NoError(m, p.Start())
	m.Cleanup(func() {
		_ = p.Wait() // Most have been waited for already.
	})
	return p
}

// run runs a command that must succeed.
func (m *testMachine) run(args ...string) *process {
	m.Helper()
	return m.start(args...).requireExit(statusOK)
}

// requireExit waits for the command, which must end with the given status.
func (p *process) requireExit(status int) *process {
	p.machine.Helper()
	_ = p.Wait() // The status says more than the error.
	require.Equal(p.machine, status, p.ProcessState.ExitCode(), "%v\n%s\n%s", p.Args[1:], &p.stderr, &p.stdout)
	return p
}

// requireRefusal waits for the command, which must blame the user's set-up with the given words.
func (p *process) requireRefusal(message string) {
	p.machine.Helper()
	p.requireExit(statusBadSetup)
	require.Contains(p.machine, p.stderr.String(), message, p.Args[1:])
}

// interrupt presses Ctrl-C, and waits for the command to end as an interrupted one.
func (p *process) interrupt() {
	p.machine.Helper()
	require.NoError(p.machine, p.Process.Signal(os.Interrupt))
	p.requireExit(statusInterrupted)
}

// decodeOutput returns what a command printed for --json.
func decodeOutput[T any](p *process) T {
	p.machine.Helper()
	var value T
	require.NoError(p.machine, json.Unmarshal(p.stdout.Bytes(), &value), p.stdout.String())
	return value
}

// fix starts `fix` on the machine's case, with one trajectory and no bisection unless the flags say otherwise.
func (m *testMachine) fix(flags ...string) *process {
	args := []string{"fix", "case/case.yaml", "--json", "--out", "out", "-k", "1", "--bisect-time", "0"}
	return m.start(slices.Concat(args, m.flags, flags)...)
}

// validate starts `validate` with the patch in my.patch.
func (m *testMachine) validate(casePath string) *process {
	return m.start(slices.Concat([]string{"validate", casePath, "--patch", "my.patch", "--json"}, m.flags)...)
}

func (m *testMachine) listRuns() []runEntry {
	return decodeOutput[map[string][]runEntry](m.run("runs", "--json"))["runs"]
}

func (m *testMachine) onlyRun() runEntry {
	all := m.listRuns()
	require.Len(m, all, 1)
	return all[0]
}
