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
	b := newBench(t)
	keyOfModel := map[string]string{"first": testKey, "second": "other"}
	firstEnded := make(chan struct{})
	b.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
		if r.Header.Get("Authorization") != "Bearer "+keyOfModel[got.Model] {
			http.Error(w, "borrowed key", http.StatusUnauthorized)
			return
		}
		// The first command goes on once the second has a call under way, and that call outlasts it.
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
	detached := b.fix("--detach").ends(statusOK)
	require.Contains(t, detached.stderr.String(), "nothing is serving")
	require.Equal(t, "queued", b.onlyRun().State)

	b.env = withKey
	serve := b.start("serve")
	b.waitFor(func() bool {
		_, err := os.Stat(b.path("out/fix.patch"))
		return err == nil
	})
	query := url.QueryEscape("Project='case' AND Outcome='accepted' AND WorkflowType='Repair'")
	b.waitForPage(b.uiAddress()+workflowsAPI+"?query="+query, decoded[listed](detached).Run)
	require.Contains(t, b.get(b.uiAddress()), "<html")
	require.NoError(t, serve.Process.Signal(os.Interrupt))
	serve.ends(statusOK)
}

func TestAnOutsideCluster(t *testing.T) {
	b := newBench(t)
	// The embedded server of another state folder stands in for the cluster.
	ownEnv := b.env
	b.setenv(state.Variable + "=" + b.path("cluster"))
	b.start("serve")
	addresses := waitForJSON[struct{ Frontend string }](b, "cluster/temporal/addresses.json")

	b.env = ownEnv
	b.setenv("TEMPORAL_ADDRESS=" + addresses.Frontend)
	b.script(goodModel)
	b.fix().ends(statusOK)
	require.NoDirExists(t, b.path("state/temporal"))
}

// Temporal ends a workflow whose history reaches 50 MB, and refuses a payload of 2 MB.
// So neither long replies, nor long results, nor a noisy build may go into a history.
func TestHistoryStaysSmallHoweverMuchIsSaid(t *testing.T) {
	const steps = 12
	const maxBytesPerStep = 16 << 10
	b := newBench(t)
	longLine := "/* " + strings.Repeat("filler ", 18) + "*/\n"
	b.repo.Commit("add a long file", map[string]string{"long.c": strings.Repeat(longLine, 500)})

	// The UI's last port is taken, so it must move to another.
	squatter := httptest.NewServer(http.NotFoundHandler())
	defer squatter.Close()
	require.NoError(t, os.MkdirAll(b.path("state/temporal"), 0o700))
	b.write("state/temporal/ui-port", strings.TrimPrefix(squatter.URL, "http://127.0.0.1:"))
	b.start("serve")

	b.script(func(ctx context.Context, r request) string {
		if r.phase == runs.Analysis {
			actions := fmt.Sprintf(`<actions>read_lines("long.c", %d, 500)</actions>`, r.nth)
			return strings.Repeat("I wonder. ", 5000) + actions
		}
		return goodModel(ctx, r)
	})
	noisyBuild := "yes noise | head -c 10M; " + buildCommand
	fix := b.fix("--max-calls", fmt.Sprint(steps), "--context-tokens", "8000", "--build", noisyBuild).ends(statusOK)
	require.Len(t, b.requests(runs.Analysis), steps)

	run := decoded[runs.Result](fix).Run
	for _, workflow := range []string{run, run + "-trajectory-1"} {
		size := b.historySize(workflow)
		t.Log(workflow, size, "bytes")
		require.Less(t, size, steps*maxBytesPerStep)
	}
}

func (b *bench) historySize(workflow string) int {
	var description struct {
		Info struct {
			Size int `json:"historySizeBytes,string"`
		} `json:"workflowExecutionInfo"`
	}
	b.waitFor(func() bool {
		page := b.get(b.uiAddress() + workflowsAPI + "/" + workflow)
		err := json.Unmarshal([]byte(page), &description)
		return err == nil && description.Info.Size > 0
	})
	return description.Info.Size
}
