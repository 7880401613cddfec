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
func (b *bench) startStalledFix() *process {
	b.script(stallingModel)
	fix := b.fix()
	b.waitForRequests(runs.Synthesis, 1)
	return fix
}

// Temporal must notice the dead worker, and may then run a finished activity again, which must not be paid for twice.
// Starting a workflow whose id is in use returns the old one, and `resume` relies on that.
func TestResumeRepeatsNoFinishedCall(t *testing.T) {
	statusAfter := map[syscall.Signal]int{syscall.SIGINT: statusInterrupted, syscall.SIGKILL: statusKilled}
	for signal, status := range statusAfter {
		t.Run(signal.String(), func(t *testing.T) {
			b := newBench(t)
			fix := b.startStalledFix()
			require.Equal(t, "running", b.onlyRun().State)
			require.NoError(t, fix.Process.Signal(signal))
			fix.ends(status)
			run := b.onlyRun()
			require.Equal(t, "interrupted", run.State)

			require.NoError(t, os.Remove(b.path("case/harness.c")), "the run has its own copy")
			result := decoded[runs.Result](b.run("resume", run.Run, "--json"))
			require.Len(t, b.requests(runs.Analysis), 2)
			require.Equal(t, 4, result.Usage.Calls)
			require.FileExists(t, b.path("out/fix.patch"))
		})
	}
}

func TestAKillDuringABuildLeavesNoProcess(t *testing.T) {
	b := newBench(t)
	b.script(goodModel)
	const sleeper = "sleep 8765.25"
	sleeping := func() bool { return exec.CommandContext(t.Context(), "pgrep", "-fx", sleeper).Run() == nil }
	b.mkdir("gate")
	// Until the gate opens, a build of the patch writes half a file and hangs. No build succeeds over that file.
	build := `if grep -q '>=' table.c && ! test -e "` + b.path("gate/open") + `"; then
			echo half >harness
			` + sleeper + `
		fi
		test "$(head -c 4 harness)" != half && ` + buildCommand
	fix := b.fix("--mounts", "gate", "--build", build)
	b.waitFor(sleeping)
	require.NoError(t, fix.Process.Kill())
	b.waitFor(func() bool { return !sleeping() })

	b.write("gate/open", "")
	b.run("resume", b.onlyRun().Run)
	require.Len(t, b.requests(runs.Synthesis), 1, "the half-written file was gone, so the first patch built")
}

func TestCancel(t *testing.T) {
	t.Run("under way", func(t *testing.T) {
		b := newBench(t)
		fix := b.startStalledFix()
		b.cancelOnlyRun()
		require.Equal(t, 2, decoded[runs.Result](fix.ends(statusNoPatch)).Usage.Calls)
		require.Len(t, b.requests(runs.Synthesis), 1)
		b.saveHistories("cancelled")
	})
	t.Run("interrupted", func(t *testing.T) {
		b := newBench(t)
		b.startStalledFix().interrupt()
		b.cancelOnlyRun()
		require.Len(t, b.requests(runs.Synthesis), 1)
	})
}

func (b *bench) cancelOnlyRun() {
	cancelled := decoded[listed](b.run("cancel", b.onlyRun().Run, "--json"))
	require.Equal(b, "cancelled", cancelled.State)
}

func TestResumingAnEndedRunSparesALaterRunsPatch(t *testing.T) {
	b := newBench(t)
	b.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
		if got.is(runs.Analysis, 1) {
			http.Error(w, "no", http.StatusUnauthorized)
			return
		}
		modeltest.Respond(w, goodModel(r.Context(), got))
	})
	failed := decoded[runs.Result](b.fix().ends(statusBadSetup))
	b.fix("--profile", "paper").ends(statusOK)

	stderr := b.start("resume", failed.Run).ends(statusBadSetup).stderr.String()
	require.Contains(t, stderr, "starts a new one")
	require.Contains(t, stderr, "is left alone")
	require.FileExists(t, b.path("out/fix.patch"))
	require.Contains(t, b.run("runs", "--outcome", "acepted").stderr.String(), `did you mean "accepted"?`)
}

func TestARunKeepsItsProfileWhereverItIsResumed(t *testing.T) {
	b := newBench(t)
	address := b.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
		hasKey := r.Header.Get("Authorization") == "Bearer "+testKey
		if !hasKey || got.Model != "named" || got.ReasoningEffort != "high" {
			http.Error(w, "not the profile's", http.StatusUnauthorized)
			return
		}
		modeltest.Respond(w, stallingModel(r.Context(), got))
	})
	b.mkdir(".config/code-researcher")
	b.write(".config/code-researcher/settings.yaml", `profiles:
  mine:
    key_variable: MY_KEY
    model: named
    reasoning_effort: low
    price_output: 10000
    base_url: `+address)
	b.setenv("OPENAI_BASE_URL=", "OPENAI_API_KEY=", "MY_KEY="+testKey)

	fix := b.fix("--model-profile", "mine", "--reasoning-effort", "high")
	b.waitForRequests(runs.Synthesis, 1)
	fix.interrupt()
	result := decoded[runs.Result](b.run("resume", b.onlyRun().Run, "--json"))
	require.InDelta(t, 4, result.Usage.Cost, 1e-9)
	b.requireNoKey()
}
