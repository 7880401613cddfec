package starter

import (
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/model/modeltest"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// startStalledFix returns a `fix` that has done its research, and is waiting for the model's patch.
func (m *testMachine) startStalledFix() *process {
	m.script(stallingModel)
	fix := m.fix()
	m.waitForSyntheses(1)
	return fix
}

// Temporal must notice the dead worker, and may then run a finished activity again, which must not be paid for twice.
// Starting a workflow whose id is in use returns the old one, and `resume` relies on that.
func TestResumeRepeatsNoFinishedCall(t *testing.T) {
	statusAfter := map[syscall.Signal]int{syscall.SIGINT: statusInterrupted, syscall.SIGKILL: statusKilled}
	for signal, status := range statusAfter {
		t.Run(signal.String(), func(t *testing.T) {
			m := newTestMachine(t)
			fix := m.startStalledFix()
			require.Equal(t, "running", m.onlyRun().State)
			require.NoError(t, fix.Process.Signal(signal))
			fix.requireExit(status)
			run := m.onlyRun()
			require.Equal(t, "interrupted", run.State)

			require.NoError(t, os.Remove(m.path("case/harness.c")), "the run has its own copy")
			result := decodeOutput[runs.Result](m.run("resume", run.Run, "--json"))
			require.Len(t, m.requests(runs.Analysis), 2)
			require.Equal(t, 4, result.Usage.Calls)
			require.FileExists(t, m.path("out/fix.patch"))
		})
	}
}

func TestAKillDuringABuildLeavesNoProcess(t *testing.T) {
	m := newTestMachine(t)
	m.script(goodModel)
	const sleeper = "sleep 8765.25"
	sleeping := func() bool { return exec.CommandContext(t.Context(), "pgrep", "-fx", sleeper).Run() == nil }
	m.mkdir("gate")
	// Until the gate opens, a build of the patch writes half a file and hangs. No build succeeds over that file.
	build := `if grep -q '>=' table.c && ! test -e "` + m.path("gate/open") + `"; then
			echo half >harness
			` + sleeper + `
		fi
		test "$(head -c 4 harness)" != half && ` + buildCommand
	fix := m.fix("--mounts", "gate", "--build", build)
	m.waitFor(sleeping)
	require.NoError(t, fix.Process.Kill())
	m.waitFor(func() bool { return !sleeping() })

	m.write("gate/open", "")
	m.run("resume", m.onlyRun().Run)
	require.Len(t, m.requests(runs.Synthesis), 1, "the half-written file was gone, so the first patch built")
}

func TestCancel(t *testing.T) {
	t.Run("under way", func(t *testing.T) {
		m := newTestMachine(t)
		fix := m.startStalledFix()
		m.cancelOnlyRun()
		require.Equal(t, 2, decodeOutput[runs.Result](fix.requireExit(statusNoPatch)).Usage.Calls)
		require.Len(t, m.requests(runs.Synthesis), 1)
		m.saveHistories("cancelled")
	})
	t.Run("interrupted", func(t *testing.T) {
		m := newTestMachine(t)
		m.startStalledFix().interrupt()
		m.cancelOnlyRun()
		require.Len(t, m.requests(runs.Synthesis), 1)
	})
}

func (m *testMachine) cancelOnlyRun() {
	cancelled := decodeOutput[runEntry](m.run("cancel", m.onlyRun().Run, "--json"))
	require.Equal(m, "cancelled", cancelled.State)
}

func TestResumingAPausedOrEndedRunSparesALaterRunsPatch(t *testing.T) {
	m := newTestMachine(t)
	m.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
		if got.is(runs.Analysis, 1) {
			http.Error(w, "no", http.StatusUnauthorized)
			return
		}
		modeltest.Respond(w, goodModel(r.Context(), got))
	})
	paused := decodeOutput[runs.Result](m.fix("--profile", "paper").requireExit(statusBadSetup))
	ended := decodeOutput[runs.Result](m.fix("--profile", "paper").requireExit(statusOK))
	later := m.read("out/result.json")

	require.Contains(t, m.run("resume", paused.Run).stderr.String(), "is left alone")
	require.FileExists(t, m.path("state/results/"+paused.Run+"/fix.patch"))
	require.Equal(t, later, m.read("out/result.json"))

	m.fix("--profile", "paper").requireExit(statusOK)
	latest := m.read("out/result.json")
	stderr := m.run("resume", ended.Run).stderr.String()
	require.Contains(t, stderr, "starts a new one")
	require.Contains(t, stderr, "is left alone")
	require.Equal(t, latest, m.read("out/result.json"))
	require.Contains(t, m.run("runs", "--outcome", "acepted").stderr.String(), `did you mean "accepted"?`)
}

func TestARunKeepsItsProfileWhereverItIsResumed(t *testing.T) {
	m := newTestMachine(t)
	address := m.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
		hasKey := r.Header.Get("Authorization") == "Bearer "+testKey
		if !hasKey || got.Model != "named" || got.ReasoningEffort != "high" {
			http.Error(w, "not the profile's", http.StatusUnauthorized)
			return
		}
		modeltest.Respond(w, stallingModel(r.Context(), got))
	})
	m.mkdir(".config/code-researcher")
	m.write(".config/code-researcher/settings.yaml", `profiles:
  mine:
    key_variable: MY_KEY
    model: named
    reasoning_effort: low
    price_output: 10000
    base_url: `+address)
	m.setenv("OPENAI_BASE_URL=", "OPENAI_API_KEY=", "MY_KEY="+testKey)

	fix := m.fix("--model-profile", "mine", "--reasoning-effort", "high")
	m.waitForSyntheses(1)
	fix.interrupt()
	result := decodeOutput[runs.Result](m.run("resume", m.onlyRun().Run, "--json"))
	require.InDelta(t, 4, result.Usage.Cost, 1e-9)
	m.requireNoKey()
}
