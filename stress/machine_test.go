// Package stress puts the built program under faults and load. The targets of stress.mk run it.
//
// Only the model is scripted. A seed fixes the scripts and the kind and delay of each fault, but not
// what the program happens to be doing at that moment.
package stress

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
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
	apiKey          = "sk-stress-7f3a9c1e5b2d8046"
	longWait        = 10 * time.Minute

	statusNoPatch  = 1
	statusBadSetup = 2
	statusFailed   = 4

	statusInterrupted = 130
)

// machine is what one user has: a state folder, a folder for temporary files, a project and a model.
type machine struct {
	testing.TB
	*rand.Rand
	dir   string
	model *endpoint
	env   []string
	// enter is put before every command, to run it in the namespaces of a small disk.
	enter []string
	// state is the state folder as this process reaches it.
	state state.Dir
}

func newMachine(tb testing.TB) *machine {
	if os.Getenv(programVariable) == "" {
		tb.Skip("run this by its target in stress.mk")
	}
	m := &machine{TB: tb, Rand: rand.New(rand.NewPCG(uint64(envNumber("SEED", 1)), 0)), dir: tb.TempDir()}
	m.state = state.Dir(m.path("state"))
	require.NoError(m, os.Mkdir(m.path("tmp"), 0o700))
	m.model = newEndpoint(m)
	m.env = []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + m.dir,
		"TMPDIR=" + m.path("tmp"),
		state.Variable + "=" + string(m.state),
		"OPENAI_API_KEY=" + apiKey,
		"OPENAI_BASE_URL=" + m.model.url,
	}
	return m
}

// envNumber reads a number from the environment.
func envNumber(name string, fallback int) int {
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

// upTo returns a random time below limit.
func (m *machine) upTo(limit time.Duration) time.Duration {
	return time.Duration(m.Int64N(int64(limit)))
}

// waitFor reports whether a condition came true in time. It looks less often as the wait grows.
func waitFor(limit time.Duration, condition func() bool) bool {
	begin := time.Now()
	for !condition() {
		waited := time.Since(begin)
		if waited > limit {
			return false
		}
		time.Sleep(min(20*time.Millisecond+waited/500, time.Second))
	}
	return true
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

// results returns the result of each run that has ended, by its id.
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
