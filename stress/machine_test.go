// Package stress puts the built program under faults and load. The targets of stress.mk run it.
//
// Only the model is scripted. A seed fixes the scripts and the kind and delay of each fault, but not
// what the program happens to be doing at that moment.
package stress

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

const (
	// programVariable names the program under test, and turns these tests on.
	programVariable = "STRESS_PROGRAM"
	key             = "sk-stress-7f3a9c1e5b2d8046"
	patience        = 10 * time.Minute

	statusNoPatch = 1
	statusFailed  = 4
)

// machine is one user's: a state folder, a folder for temporary files, a project and a model.
type machine struct {
	testing.TB
	*rand.Rand
	dir   string
	model *endpoint
	env   []string
	// enter goes before every command.
	enter []string
	// state is the state folder as this process reaches it.
	state state.Dir
}

func newMachine(tb testing.TB) *machine {
	if os.Getenv(programVariable) == "" {
		tb.Skip("run this by its target in stress.mk")
	}
	m := &machine{TB: tb, Rand: rand.New(rand.NewPCG(uint64(setting("SEED", 1)), 0)), dir: tb.TempDir()}
	m.state = state.Dir(m.path("state"))
	require.NoError(m, os.Mkdir(m.path("tmp"), 0o700))
	m.model = newEndpoint(m)
	m.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + m.dir, "TMPDIR=" + m.path("tmp"), state.Variable + "=" + string(m.state),
		"OPENAI_API_KEY=" + key, "OPENAI_BASE_URL=" + m.model.url,
	}
	return m
}

// setting reads a number from the environment.
func setting(name string, fallback int) int {
	if value, err := strconv.Atoi(os.Getenv(name)); err == nil {
		return value
	}
	return fallback
}

func (m *machine) path(name string) string { return filepath.Join(m.dir, name) }

func (m *machine) write(name, content string) {
	require.NoError(m, os.MkdirAll(filepath.Dir(m.path(name)), 0o755))
	require.NoError(m, os.WriteFile(m.path(name), []byte(content), 0o644))
}

func (m *machine) upTo(limit time.Duration) time.Duration {
	return time.Duration(m.Int64N(int64(limit)))
}

// within reports whether a condition came true in time.
func within(limit time.Duration, condition func() bool) bool {
	for begin := time.Now(); !condition(); time.Sleep(min(20*time.Millisecond+time.Since(begin)/500, time.Second)) {
		if time.Since(begin) > limit {
			return false
		}
	}
	return true
}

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
	stdout, stderr := output(), output()
	defer stdout.Close()
	defer stderr.Close()
	p := &process{exec.CommandContext(m.Context(), args[0], args[1:]...), m, stdout.Name(), stderr.Name(), make(chan struct{})}
	p.Dir, p.Env, p.Stdout, p.Stderr = m.dir, slices.Concat(m.env, env), stdout, stderr
	p.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(m, p.Start())
	go func() {
		_ = p.Wait() // the status says more
		close(p.ended)
	}()
	m.Cleanup(func() { <-p.ended })
	return p
}

func (p *process) over() bool { return closed(p.ended) }

func closed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// said returns the end of the standard error.
func (p *process) said() string {
	said, _ := os.ReadFile(p.stderr)
	return string(said[max(0, len(said)-6000):])
}

// ends waits for the process, which must end with a status.
func (p *process) ends(status int) *process {
	p.m.Helper()
	require.True(p.m, within(patience, p.over), "%v does not end:\n%s", p.Args, p.said())
	require.Equal(p.m, status, p.ProcessState.ExitCode(), "%v\n%s", p.Args, p.said())
	return p
}

func printed[T any](p *process) (value T) {
	p.m.Helper()
	output, err := os.ReadFile(p.stdout)
	require.NoError(p.m, err)
	require.NoError(p.m, json.Unmarshal(output, &value), "%s", output)
	return value
}

// ledgers opens the records of all the machine's runs.
func (m *machine) ledgers() (all []runs.Ledger) {
	blobs, err := store.Open(m.state.Join(state.Store))
	require.NoError(m, err)
	ids, err := runs.IDs(m.Context(), blobs)
	require.NoError(m, err)
	for _, id := range ids {
		all = append(all, runs.Ledger{Blobs: blobs, ID: id})
	}
	return all
}

// results holds those of the runs that have ended.
func (m *machine) results() map[string]runs.Result {
	results := map[string]runs.Result{}
	for _, run := range m.ledgers() {
		result, err := run.Result(m.Context())
		require.NoError(m, err)
		if result != nil {
			results[run.ID] = *result
		}
	}
	return results
}
