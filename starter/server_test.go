package starter

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/model/modeltest"
	"github.com/code-researcher/code-researcher/internal/runs"
	"github.com/code-researcher/code-researcher/internal/state"
)

// Two embedded servers must never share the database, and one that starts again on other ports can stall.
// So the second command uses the first one's server, and takes its place when the first ends.
func TestASecondCommandTakesOverTheServerAndKeepsItsOwnKey(t *testing.T) {
	m := newTestMachine(t)
	keyOfModel := map[string]string{"first": testKey, "second": "other"}
	firstEnded := make(chan struct{})
	m.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
		if r.Header.Get("Authorization") != "Bearer "+keyOfModel[got.Model] {
			http.Error(w, "borrowed key", http.StatusUnauthorized)
			return
		}
		// The first command goes on once the second has a call under way, and that call outlasts it.
		if got.Model == "first" {
			m.waitFor(func() bool {
				return slices.ContainsFunc(m.requests(), func(r request) bool { return r.Model == "second" })
			})
		} else {
			select {
			case <-firstEnded:
			case <-r.Context().Done():
			}
		}
		modeltest.Respond(w, goodModel(r.Context(), got))
	})
	first := m.fix("--model", "first")
	m.waitFor(func() bool { return len(m.requests()) > 0 })
	m.setenv("OPENAI_API_KEY=other")
	second := m.fix("--model", "second", "--out", "second")
	first.requireExit(statusOK)
	close(firstEnded)
	second.requireExit(statusOK)
	require.Len(t, m.requests(), 8, "the call under way survived the change of server")
}

func TestServeTakesADetachedRunAndShowsItInTheUI(t *testing.T) {
	m := newTestMachine(t)
	keyless := m.env
	m.script(goodModel)
	withKey := m.env

	m.env = keyless
	detached := m.fix("--detach").requireExit(statusOK)
	require.Contains(t, detached.stderr.String(), "nothing is serving")
	require.Equal(t, "queued", m.onlyRun().State)

	m.env = withKey
	serve := m.start("serve")
	m.waitFor(func() bool {
		_, err := os.Stat(m.path("out/fix.patch"))
		return err == nil
	})
	query := url.QueryEscape("Project='case' AND Outcome='accepted' AND WorkflowType='Repair'")
	m.waitForPage(m.uiAddress()+workflowsAPI+"?query="+query, decodeOutput[runEntry](detached).Run)
	require.Contains(t, m.get(m.uiAddress()), "<html")
	require.NoError(t, serve.Process.Signal(os.Interrupt))
	serve.requireExit(statusOK)
}

func TestAnOutsideCluster(t *testing.T) {
	m := newTestMachine(t)
	// The embedded server of another state folder stands in for the cluster.
	ownEnv := m.env
	m.setenv(state.Variable + "=" + m.path("cluster"))
	m.start("serve")
	addresses := waitForJSON[struct{ Frontend, UI string }](m, "cluster/temporal/addresses.json")

	m.env = ownEnv
	m.setenv("TEMPORAL_ADDRESS=" + addresses.Frontend)
	m.script(goodModel)
	run := decodeOutput[runs.Result](m.fix().requireExit(statusOK)).Run
	require.NoDirExists(t, m.path("state/temporal"))

	// A cluster's UI has none of our pages, so a link to one would be dead.
	summaries := m.summaries(addresses.UI, run+"-trajectory-1")
	require.Contains(t, summaries, "`Call 1: reason and choose actions`")
	require.NotContains(t, strings.Join(summaries, ""), "/inspect/")
}

// Temporal ends a workflow whose history reaches 50 MB, and refuses a payload of 2 MB.
// So neither long replies, nor long results, nor a noisy build may go into a history.
func TestHistoryStaysSmallHoweverMuchIsSaid(t *testing.T) {
	const steps = 12
	const maxBytesPerStep = 16 << 10
	m := newTestMachine(t)
	longLine := "/* " + strings.Repeat("filler ", 18) + "*/\n"
	m.repo.Commit("add a long file", map[string]string{"long.c": strings.Repeat(longLine, 500)})

	// The UI's last port is taken, so it must move to another.
	squatter := httptest.NewServer(http.NotFoundHandler())
	defer squatter.Close()
	require.NoError(t, os.MkdirAll(m.path("state/temporal"), 0o700))
	m.write("state/temporal/ui-port", strings.TrimPrefix(squatter.URL, "http://127.0.0.1:"))
	m.start("serve")

	m.script(func(ctx context.Context, r request) string {
		if r.phase == runs.Analysis {
			actions := fmt.Sprintf(`<actions>read_lines("long.c", %d, 500)</actions>`, r.nth)
			return strings.Repeat("I wonder. ", 5000) + actions
		}
		return goodModel(ctx, r)
	})
	noisyBuild := "yes noise | head -c 10M; " + buildCommand
	fix := m.fix("--max-calls", fmt.Sprint(steps), "--context-tokens", "8000", "--build", noisyBuild)
	fix.requireExit(statusOK)
	require.Len(t, m.requests(runs.Analysis), steps)

	run := decodeOutput[runs.Result](fix).Run
	for _, workflow := range []string{run, run + "-trajectory-1"} {
		size := m.historySize(workflow)
		t.Log(workflow, size, "bytes")
		require.Less(t, size, steps*maxBytesPerStep)
	}
}

func (m *testMachine) historySize(workflow string) int {
	var description struct {
		Info struct {
			Size int `json:"historySizeBytes,string"`
		} `json:"workflowExecutionInfo"`
	}
	m.waitFor(func() bool {
		page := m.get(m.uiAddress() + workflowsAPI + "/" + workflow)
		err := json.Unmarshal([]byte(page), &description)
		return err == nil && description.Info.Size > 0
	})
	return description.Info.Size
}
