package stress

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
)

// These tests starve one process by stopping it most of the time, which leaves the machine to the other tests.

const (
	// A starved process runs for timeSlice, and then waits as it would at a load of starvedLoad on each core.
	timeSlice   = 5 * time.Millisecond
	starvedLoad = 150
	// standstill is longer than any one try at reaching the server.
	standstill = 75 * time.Second

	waitingNotice = "Waiting for Temporal"
	startedNotice = "Watch it at"
)

var mendedAtOnce = scriptedJob(runs.Accepted)

// send ignores a failure, since a process that has ended is judged by its status.
func (p *process) send(signal syscall.Signal) { _ = p.Process.Signal(signal) }

// starve slows the process down until relieve is called.
func (p *process) starve() (relieve func()) {
	relieved := make(chan struct{})
	done := make(chan struct{})
	go func() {
		defer close(done)
		for !closed(relieved) && !p.hasEnded() {
			p.send(syscall.SIGSTOP)
			time.Sleep(starvedLoad * timeSlice)
			p.send(syscall.SIGCONT)
			time.Sleep(timeSlice)
		}
	}()
	return func() {
		close(relieved)
		<-done
	}
}

// startServer returns a command that has just begun to start the embedded server, and has made its database.
func (m *machine) startServer(args ...string) *process {
	p := m.start(args...)
	hasDatabase := func() bool {
		made, _ := filepath.Glob(m.state.Join(state.Temporal, "database-*[0-9]")) // the pattern is sound
		return len(made) > 0 || p.hasEnded()
	}
	require.True(m, waitFor(longWait, hasDatabase))
	return p
}

func (m *machine) hasServer() bool {
	_, err := os.Stat(m.state.Join(state.Temporal, "addresses.json"))
	return err == nil
}

func newBusyMachine(t *testing.T) *machine {
	t.Parallel()
	m := newMachine(t)
	m.layOutProject()
	return m
}

func (m *machine) requireMended(p *process) {
	m.Helper()
	m.requireAsScripted(mendedAtOnce, decodeOutput[runs.Result](p.requireStatus(0)))
}

func TestABusyMachineStartsTheServer(t *testing.T) {
	m := newBusyMachine(t)
	fix := m.startServer(mendedAtOnce.fix()...)
	relieve := fix.starve()
	require.True(t, fix.awaitMessage(startedNotice))
	relieve()
	m.requireMended(fix)
}

func TestABusyMachineWaitsForAnothersServer(t *testing.T) {
	m := newBusyMachine(t)
	server := m.startServer("serve")
	server.send(syscall.SIGSTOP)
	fix := m.start(mendedAtOnce.fix()...)
	require.False(t, waitFor(standstill, fix.hasEnded), fix.stderrTail())
	require.Contains(t, fix.stderrTail(), waitingNotice)
	server.send(syscall.SIGCONT)
	m.requireMended(fix)
}

func TestABusyMachineTakesTheServerOver(t *testing.T) {
	m := newBusyMachine(t)
	server := m.startServer("serve")
	server.send(syscall.SIGSTOP)
	fix := m.start(mendedAtOnce.fix()...)
	waitFor(20*time.Second, fix.hasEnded) // By then it has checked its tools, and only waits.
	relieve := fix.starve()
	server.send(syscall.SIGKILL)
	require.True(t, fix.awaitMessage(startedNotice))
	relieve()
	m.requireMended(fix)
}

func TestABusyMachineHeedsCtrlC(t *testing.T) {
	m := newBusyMachine(t)
	fix := m.startServer(mendedAtOnce.fix()...)
	defer fix.starve()()
	fix.send(syscall.SIGINT)
	fix.requireStatus(128 + int(syscall.SIGINT))
	require.False(t, m.hasServer(), "it waited for the server")
}

func TestABusyMachineIsNoExcuseForADamagedDatabase(t *testing.T) {
	m := newBusyMachine(t)
	server := m.startServer("serve")
	server.send(syscall.SIGSTOP)
	waiting := m.start(mendedAtOnce.fix()...)
	require.True(t, waiting.awaitMessage(waitingNotice))
	files, err := filepath.Glob(m.state.Join(state.Temporal, "database-*", "temporal.db*"))
	require.NoError(t, err)
	for _, file := range files {
		require.NoError(t, os.WriteFile(file, []byte("This is no database, but it is long enough for one."), 0o600))
	}
	server.send(syscall.SIGKILL)
	require.Contains(t, waiting.requireStatus(statusFailed).stderrTail(), "start Temporal")
	require.Contains(t, m.start(mendedAtOnce.fix()...).requireStatus(statusFailed).stderrTail(), "start Temporal")
}
