package stress

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
)

// process is a program under way. What it prints goes to files of the machine, which are searched for the key.
type process struct {
	*exec.Cmd
	m              *machine
	stdout, stderr string
	ended          chan struct{}
}

func (m *machine) start(args ...string) *process { return m.startWith(nil, args...) }

func (m *machine) startWith(env []string, args ...string) *process {
	return m.spawn(env, slices.Concat(m.enter, []string{os.Getenv(programVariable)}, args)...)
}

func (m *machine) spawn(env []string, args ...string) *process {
	output := func() *os.File {
		file, err := os.CreateTemp(m.dir, "output-")
		require.NoError(m, err)
		return file
	}
	stdout := output()
	defer stdout.Close()
	stderr := output()
	defer stderr.Close()
	p := &process{
		Cmd:    exec.CommandContext(m.Context(), args[0], args[1:]...),
		m:      m,
		stdout: stdout.Name(),
		stderr: stderr.Name(),
		ended:  make(chan struct{}),
	}
	p.Dir = m.dir
	p.Env = slices.Concat(m.env, env)
	p.Stdout = stdout
	p.Stderr = stderr
	p.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(m, p.Start())
	go func() {
		_ = p.Wait() // the status says more
		close(p.ended)
	}()
	m.Cleanup(func() { <-p.ended })
	return p
}

func (p *process) hasEnded() bool { return closed(p.ended) }

func closed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// stderrTail returns the end of the standard error.
func (p *process) stderrTail() string {
	output, _ := os.ReadFile(p.stderr)
	return string(output[max(0, len(output)-6000):])
}

// awaitMessage reports whether the process printed a message, or ended, in time.
func (p *process) awaitMessage(message string) bool {
	return waitFor(longWait, func() bool { return strings.Contains(p.stderrTail(), message) || p.hasEnded() })
}

// proc returns the process's entry in /proc. Once the process has ended, reading from that gives errors.
func (p *process) proc() procfs.Proc {
	proc, _ := procfs.NewProc(p.Process.Pid)
	return proc
}

// requireStatus waits for the process, which must end with a status.
func (p *process) requireStatus(status int) *process {
	p.m.Helper()
	require.True(p.m, waitFor(longWait, p.hasEnded), "%v does not end:\n%s", p.Args, p.stderrTail())
	require.Equal(p.m, status, p.ProcessState.ExitCode(), "%v\n%s", p.Args, p.stderrTail())
	return p
}

// decodeOutput decodes the JSON that the process wrote to its standard output.
func decodeOutput[T any](p *process) (value T) {
	p.m.Helper()
	output, err := os.ReadFile(p.stdout)
	require.NoError(p.m, err)
	require.NoError(p.m, json.Unmarshal(output, &value), "%s", output)
	return value
}
