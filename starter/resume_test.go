package starter

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/model/modeltest"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
)

func TestResumeRepeatsNoFinishedCall(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: statusInterrupted, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			b := newBench(t)
			b.script(stallingModel)
			fix := b.fix()
			b.waitForRequests(runs.Synthesis, 1)
			require.Equal(t, running, b.onlyRun().State)
			require.NoError(t, fix.Process.Signal(signal))
			fix.ends(status)
			run := b.onlyRun()
			require.Equal(t, interrupted, run.State)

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
	fix := b.fix("--mounts", "gate", "--build",
		`if grep -q '>=' table.c && ! test -e "`+b.path("gate/open")+`"; then echo half >harness; `+sleeper+`; fi
		test "$(head -c 4 harness)" != half && cc -g -fsanitize=bounds -I. -o harness "$CASE_DIR/harness.c" table.c`)
	b.waitFor(sleeping)
	require.NoError(t, fix.Process.Kill())
	b.waitFor(func() bool { return !sleeping() })

	b.write("gate/open", "")
	b.run("resume", b.onlyRun().Run)
	require.Len(t, b.requests(runs.Synthesis), 1, "the half-written file was gone, so the first patch built")
}

func TestCancel(t *testing.T) {
	for name, alive := range map[string]bool{"under way": true, "interrupted": false} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.script(stallingModel)
			fix := b.fix()
			b.waitForRequests(runs.Synthesis, 1)
			if !alive {
				fix.interrupt()
			}
			require.Equal(t, "cancelled", decoded[listed](b.run("cancel", b.onlyRun().Run, "--json")).State)
			if alive {
				require.Equal(t, 2, decoded[runs.Result](fix.ends(statusNoPatch)).Usage.Calls)
			}
			require.Len(t, b.requests(runs.Synthesis), 1)
			if alive {
				b.saveHistories("cancelled")
			}
		})
	}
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

	said := b.start("resume", failed.Run).ends(statusBadSetup).stderr.String()
	require.Contains(t, said, "starts a new one")
	require.Contains(t, said, "is left alone")
	require.FileExists(t, b.path("out/fix.patch"))
	require.Contains(t, b.run("runs", "--outcome", "acepted").stderr.String(), `did you mean "accepted"?`)
}

func TestASecondCommandTakesOverTheServerAndKeepsItsOwnKey(t *testing.T) {
	b := newBench(t)
	firstEnded := make(chan struct{})
	b.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
		if want := "Bearer " + map[string]string{"first": testKey, "second": "other"}[got.Model]; r.Header.Get("Authorization") != want {
			http.Error(w, "borrowed key", http.StatusUnauthorized)
			return
		}
		if got.Model == "first" {
			b.waitFor(func() bool {
				return slices.ContainsFunc(b.requests(), func(r request) bool { return r.Model == "second" })
			})
		} else {
			select {
			case <-firstEnded:
			case <-r.Context().Done():
			}
		}
		modeltest.Respond(w, goodModel(r.Context(), got))
	})
	first := b.fix("--model", "first")
	b.waitFor(func() bool { return len(b.requests()) > 0 })
	b.setenv("OPENAI_API_KEY=other")
	second := b.fix("--model", "second", "--out", "second")
	first.ends(statusOK)
	close(firstEnded)
	second.ends(statusOK)
	require.Len(t, b.requests(), 8, "the call under way survived the change of server")
}

func TestServeTakesADetachedRunAndShowsItInTheUI(t *testing.T) {
	b := newBench(t)
	keyless := b.env
	b.script(goodModel)
	withKey := b.env

	b.env = keyless
	handed := b.fix("--detach").ends(statusOK)
	require.Contains(t, handed.stderr.String(), "nothing is serving")
	require.Equal(t, queued, b.onlyRun().State)

	b.env = withKey
	serve := b.start("serve")
	b.waitFor(func() bool {
		_, err := os.Stat(b.path("out/fix.patch"))
		return err == nil
	})
	ui := b.ui()
	b.waitFor(func() bool {
		return strings.Contains(b.get(ui+workflowsAPI+"?query=Project%3D'case'+AND+Outcome%3D'accepted'+AND+WorkflowType%3D'Repair'"), decoded[listed](handed).Run)
	})
	require.Contains(t, b.get(ui), "<html")
	require.NoError(t, serve.Process.Signal(os.Interrupt))
	serve.ends(statusOK)
}

func TestAnOutsideCluster(t *testing.T) {
	b := newBench(t)
	own := b.env
	b.env = append(slices.Clone(own), state.Variable+"="+b.path("cluster"))
	b.start("serve")
	var cluster struct{ Frontend string }
	b.waitFor(func() bool {
		addresses, err := os.ReadFile(b.path("cluster/temporal/addresses.json"))
		return err == nil && json.Unmarshal(addresses, &cluster) == nil
	})
	b.env = append(slices.Clone(own), "TEMPORAL_ADDRESS="+cluster.Frontend)
	b.script(goodModel)
	b.fix().ends(statusOK)
	require.NoDirExists(t, b.path("state/temporal"))
}
