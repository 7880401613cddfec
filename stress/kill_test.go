package stress

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
)

// buildTools end by themselves so soon that one left behind would not be seen. So they are frozen before a kill.
var buildTools = []string{"make", "cc", "cc1", "as", "collect2", "ld"}

func (p *process) runs(names ...string) bool {
	return slices.ContainsFunc(descendants(p.Process.Pid), func(s procfs.ProcStat) bool { return slices.Contains(names, s.Comm) })
}

// kill sends SIGKILL to the process alone, and requires all that it started to go too. It returns their names.
func (p *process) kill() (names []string) {
	p.m.Helper()
	require.False(p.m, p.over(), "%v ended by itself:\n%s", p.Args, p.said())
	below := descendants(p.Process.Pid)
	for _, stat := range below {
		if names = append(names, stat.Comm); slices.Contains(buildTools, stat.Comm) {
			_ = syscall.Kill(stat.PID, syscall.SIGSTOP) // it may have ended
		}
	}
	require.NoError(p.m, p.Process.Kill())
	<-p.ended
	within(3*time.Second, func() bool { return !slices.ContainsFunc(below, alive) })
	for _, stat := range below {
		if alive(stat) {
			p.m.Errorf("%s outlived the process that started it", stat.Comm)
			_ = syscall.Kill(stat.PID, syscall.SIGKILL)
		}
	}
	return names
}

// requireNothingRunning looks for processes that name the machine's folders, as a sandbox's init and QEMU do.
func (m *machine) requireNothingRunning() {
	m.Helper()
	all, err := procfs.AllProcs()
	require.NoError(m, err)
	for _, process := range all {
		within(3*time.Second, func() bool { return !m.owns(process) })
		if words, _ := process.CmdLine(); m.owns(process) {
			m.Errorf("left running: %v", words)
		}
	}
}

func (m *machine) owns(process procfs.Proc) bool {
	words, _ := process.CmdLine()
	return strings.Contains(strings.Join(words, " "), m.dir)
}

// submit hands a `fix` over, and returns its run.
func (m *machine) submit(fix []string) string {
	return printed[struct{ Run string }](m.start(append(fix, "--detach")...).ends(0)).Run
}

// service is a process that is started again whenever it has been killed.
type service struct {
	name  string
	start func() *process
	*process
	// ready, if set, is what it must have printed before the next kill.
	ready string
}

func (s *service) restart() {
	s.process = s.start()
	within(patience, func() bool { return strings.Contains(s.said(), s.ready) || s.over() })
}

func (m *machine) service(args ...string) *service {
	return &service{name: strings.Join(args, " "), start: func() *process { return m.start(args...) }}
}

func TestKillsWithTheEmbeddedServer(t *testing.T) {
	m := newMachine(t)
	// Whichever of the two holds the lock is the server, and the other takes over when it dies.
	m.killAtRandom(m.service("serve"), m.service("worker"))
}

func TestKillsWithAnOutsideServer(t *testing.T) {
	m := newMachine(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := listener.Addr().(*net.TCPAddr)
	require.NoError(t, listener.Close())
	m.env = append(m.env, "TEMPORAL_ADDRESS="+address.String())
	server := func() *process {
		p := m.spawn(keyless, os.Getenv("STRESS_TEMPORAL"), "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", fmt.Sprint(address.Port),
			"--db-filename", m.path("temporal.db"), "--sqlite-pragma", "journal_mode=wal")
		within(patience, func() bool {
			said, _ := os.ReadFile(p.stdout)
			return strings.Contains(string(said), address.String()[len("127.0.0.1"):]) || p.over()
		})
		require.False(t, p.over(), p.said())
		return p
	}
	// A worker that finds no outside server when it starts gives up, so it is left to connect.
	research, build := m.service("worker", "--role", "research"), m.service("worker", "--role", "build")
	research.ready, build.ready = "Working as", "Working as"
	m.killAtRandom(&service{name: "temporal server", start: server}, research, build)
}

// killAtRandom runs some jobs undisturbed, and then again and again under kills.
func (m *machine) killAtRandom(services ...*service) {
	repo, jobs := m.layOutProject(), m.someJobs()
	for _, s := range services {
		s.restart()
	}
	submitted := map[string]int{}
	submit := func() {
		next := len(submitted) % len(jobs)
		submitted[m.submit(jobs[next].fix())] = next
	}
	drain := func() map[string]runs.Result {
		require.True(m, within(patience, func() bool { return len(m.results()) == len(submitted) }), "some run never ends")
		return m.results()
	}
	for range jobs {
		submit()
	}
	undisturbed := map[int]runs.Result{}
	for run, result := range drain() {
		m.requireAsScripted(jobs[submitted[run]], result)
		undisturbed[submitted[run]] = result
	}

	// Work that a kill cuts short waits for its heartbeat to lapse, so several runs keep the services busy.
	const inFlight = 4
	tally := map[string]int{}
	for kill := range setting("KILLS", 50) {
		for len(submitted)-len(m.results()) < inFlight {
			submit()
		}
		victim := m.awaitVictim(services)
		m.Logf("kill %d: %s, after %d replies", kill+1, victim.name, m.model.replies.Load())
		tally[victim.name]++
		if m.servesEmbedded(victim.process) {
			tally["(held the embedded server)"]++
		}
		if slices.ContainsFunc(victim.kill(), func(name string) bool { return slices.Contains(buildTools, name) }) {
			tally["(in a build)"]++
		}
		victim.restart()
	}
	drain()
	time.Sleep(10 * time.Second) // temporary folders are swept at that age, by the next run
	submit()
	stored := 0
	for run, result := range drain() {
		want := undisturbed[submitted[run]]
		require.Equal(m, verdicts(want), verdicts(result), "%s: %s", run, result.Summary)
		require.Equal(m, want.Outcome, result.Outcome)
		require.Equal(m, want.Usage.Calls, result.Usage.Calls)
		stored += result.Usage.Calls
	}
	m.Logf("kills: %v; %d runs; %d replies stored, and %d more lost in flight", tally, len(submitted), stored, int(m.model.replies.Load())-stored)

	for _, s := range slices.Backward(services) {
		s.kill()
	}
	m.requireNothingRunning()
	m.requireSoundStore()
	m.requireNoKeyInFiles()
	require.Len(m, m.names(m.state.Join("trees/*")), 1, "the one warm tree")
	require.Empty(m, m.names(m.path("tmp/*")))
	require.Empty(m, repo.Git("status", "--porcelain", "--ignored"))
	require.NoDirExists(m, m.path("case/src/.git/worktrees"))
}

// awaitVictim waits until just after a reply, until some service is building, or for any time at all, which may fall in a start-up.
func (m *machine) awaitVictim(services []*service) *service {
	victim := m.IntN(len(services))
	const longest = 30 * time.Second
	switch kind, soon, later := m.IntN(3), m.upTo(20*time.Millisecond), m.upTo(4*time.Second); kind {
	case 0:
		select {
		case <-m.model.replied:
			time.Sleep(soon)
		case <-time.After(longest):
		}
	case 1:
		within(longest, func() bool {
			builder := slices.IndexFunc(services, func(s *service) bool { return s.runs(buildTools...) })
			if builder >= 0 {
				victim = builder
			}
			return builder >= 0
		})
	default:
		time.Sleep(later)
	}
	return services[victim]
}

func (m *machine) servesEmbedded(p *process) bool {
	process, _ := procfs.NewProc(p.Process.Pid)
	files, _ := process.FileDescriptorTargets()
	return slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(file, m.state.Join(state.Temporal, "database")) })
}
