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

func isBuildTool(name string) bool { return slices.Contains(buildTools, name) }

func (p *process) isBuilding() bool {
	return slices.ContainsFunc(descendants(p.Process.Pid), func(s procfs.ProcStat) bool { return isBuildTool(s.Comm) })
}

// kill sends SIGKILL to the process alone, and requires all that it started to go too. It returns their names.
func (p *process) kill() (names []string) {
	p.m.Helper()
	require.False(p.m, p.hasEnded(), "%v ended by itself:\n%s", p.Args, p.stderrTail())
	below := descendants(p.Process.Pid)
	for _, stat := range below {
		names = append(names, stat.Comm)
		if isBuildTool(stat.Comm) {
			_ = syscall.Kill(stat.PID, syscall.SIGSTOP) // it may have ended
		}
	}
	require.NoError(p.m, p.Process.Kill())
	<-p.ended
	waitFor(3*time.Second, func() bool { return !slices.ContainsFunc(below, alive) })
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
	for _, proc := range all {
		waitFor(3*time.Second, func() bool { return !m.owns(proc) })
		if m.owns(proc) {
			m.Errorf("left running: %s", commandLine(proc))
		}
	}
}

func (m *machine) owns(proc procfs.Proc) bool { return strings.Contains(commandLine(proc), m.dir) }

// commandLine is empty for a process that has ended.
func commandLine(proc procfs.Proc) string {
	args, _ := proc.CmdLine()
	return strings.Join(args, " ")
}

// submit hands a `fix` over, and returns its run.
func (m *machine) submit(fix []string) string {
	return decodeOutput[struct{ Run string }](m.start(append(fix, "--detach")...).requireStatus(0)).Run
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
	s.awaitMessage(s.ready)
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
	port := fmt.Sprint(address.Port)
	server := func() *process {
		p := m.spawn(keyless, os.Getenv("STRESS_TEMPORAL"), "server", "start-dev", "--headless",
			"--ip", "127.0.0.1", "--port", port,
			"--db-filename", m.path("temporal.db"), "--sqlite-pragma", "journal_mode=wal")
		waitFor(longWait, func() bool {
			output, _ := os.ReadFile(p.stdout)
			return strings.Contains(string(output), ":"+port) || p.hasEnded()
		})
		require.False(t, p.hasEnded(), p.stderrTail())
		return p
	}
	// A worker that finds no outside server when it starts gives up, so it is left to connect.
	research := m.service("worker", "--role", "research")
	research.ready = "Working as"
	build := m.service("worker", "--role", "build")
	build.ready = "Working as"
	m.killAtRandom(&service{name: "temporal server", start: server}, research, build)
}

// jobQueue submits some jobs in turn, over and over.
type jobQueue struct {
	m    *machine
	jobs []job
	// submitted holds the index of each run's job.
	submitted map[string]int
}

func (q *jobQueue) submit() {
	next := len(q.submitted) % len(q.jobs)
	run := q.m.submit(q.jobs[next].fix())
	q.submitted[run] = next
}

func (q *jobQueue) unfinished() int { return len(q.submitted) - len(q.m.results()) }

// drain waits for every run to end, and returns their results.
func (q *jobQueue) drain() map[string]runs.Result {
	require.True(q.m, waitFor(longWait, func() bool { return q.unfinished() == 0 }), "some run never ends")
	return q.m.results()
}

// killAtRandom runs some jobs undisturbed, and then again and again under kills.
func (m *machine) killAtRandom(services ...*service) {
	repo := m.layOutProject()
	queue := &jobQueue{m: m, jobs: m.someJobs(), submitted: map[string]int{}}
	for _, s := range services {
		s.restart()
	}
	for range queue.jobs {
		queue.submit()
	}
	undisturbed := map[int]runs.Result{}
	for run, result := range queue.drain() {
		m.requireAsScripted(queue.jobs[queue.submitted[run]], result)
		undisturbed[queue.submitted[run]] = result
	}

	tally := m.killRepeatedly(services, queue)
	queue.drain()
	time.Sleep(10 * time.Second) // temporary folders are swept at that age, by the next run
	queue.submit()
	stored := 0
	for run, result := range queue.drain() {
		want := undisturbed[queue.submitted[run]]
		require.Equal(m, verdicts(want), verdicts(result), "%s: %s", run, result.Summary)
		require.Equal(m, want.Outcome, result.Outcome)
		require.Equal(m, want.Usage.Calls, result.Usage.Calls)
		stored += result.Usage.Calls
	}
	lost := int(m.model.replies.Load()) - stored
	m.Logf("kills: %v; %d runs; %d replies stored, and %d more lost in flight",
		tally, len(queue.submitted), stored, lost)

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

// killRepeatedly kills and restarts a service KILLS times. It returns the number of kills of each sort.
func (m *machine) killRepeatedly(services []*service, queue *jobQueue) map[string]int {
	// Work that a kill cuts short waits for its heartbeat to lapse, so several runs keep the services busy.
	const inFlight = 4
	tally := map[string]int{}
	for kill := range envNumber("KILLS", 50) {
		for queue.unfinished() < inFlight {
			queue.submit()
		}
		victim := m.awaitVictim(services)
		m.Logf("kill %d: %s, after %d replies", kill+1, victim.name, m.model.replies.Load())
		tally[victim.name]++
		if m.servesEmbedded(victim.process) {
			tally["(held the embedded server)"]++
		}
		children := victim.kill()
		if slices.ContainsFunc(children, isBuildTool) {
			tally["(in a build)"]++
		}
		victim.restart()
	}
	return tally
}

// awaitVictim waits for one of three moments: just after a reply, while some service is building,
// or any time at all, which may fall in a start-up.
func (m *machine) awaitVictim(services []*service) *service {
	const longest = 30 * time.Second
	victim := m.IntN(len(services))
	moment := m.IntN(3)
	shortDelay := m.upTo(20 * time.Millisecond)
	longDelay := m.upTo(4 * time.Second)
	switch moment {
	case 0:
		select {
		case <-m.model.replied:
			time.Sleep(shortDelay)
		case <-time.After(longest):
		}
	case 1:
		builder := -1
		found := waitFor(longest, func() bool {
			builder = slices.IndexFunc(services, (*service).isBuilding)
			return builder >= 0
		})
		if found {
			victim = builder
		}
	default:
		time.Sleep(longDelay)
	}
	return services[victim]
}

// servesEmbedded reports whether the process has the embedded server's database open.
func (m *machine) servesEmbedded(p *process) bool {
	database := m.state.Join(state.Temporal, "database")
	files, _ := p.proc().FileDescriptorTargets()
	return slices.ContainsFunc(files, func(file string) bool { return strings.HasPrefix(file, database) })
}
