package starter

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/model/modeltest"
	"github.com/code-researcher/code-researcher/internal/runs"
)

func TestARunKeepsItsProfileWhereverItIsResumed(t *testing.T) {
	b := newBench(t)
	b.serveModel(func(w http.ResponseWriter, r *http.Request, got request) {
		if r.Header.Get("Authorization") != "Bearer "+testKey || got.Model != "named" || got.ReasoningEffort != "high" {
			http.Error(w, "not the profile's", http.StatusUnauthorized)
			return
		}
		modeltest.Respond(w, stallingModel(r.Context(), got))
	})
	at := slices.IndexFunc(b.env, func(variable string) bool { return strings.HasPrefix(variable, "OPENAI_BASE_URL=") })
	b.mkdir(".config/code-researcher")
	b.write(".config/code-researcher/settings.yaml", "profiles:\n  mine:\n    key_variable: MY_KEY\n    model: named\n    reasoning_effort: low\n"+
		"    price_output: 10000\n    base_url: "+strings.TrimPrefix(b.env[at], "OPENAI_BASE_URL="))
	b.setenv("OPENAI_BASE_URL=", "OPENAI_API_KEY=", "MY_KEY="+testKey)

	fix := b.fix("--model-profile", "mine", "--reasoning-effort", "high")
	b.waitForRequests(runs.Synthesis, 1)
	fix.interrupt()
	result := decoded[runs.Result](b.run("resume", b.onlyRun().Run, "--json"))
	require.InDelta(t, 4, result.Usage.Cost, 1e-9)
	b.requireNoKey()
}

// Temporal ends a workflow whose history reaches 50 MB, and refuses a payload of 2 MB.
func TestHistoryStaysSmallHoweverMuchIsSaid(t *testing.T) {
	const steps, mostPerStep = 12, 16 << 10
	b := newBench(t)
	b.repo.Commit("add a long file", map[string]string{"long.c": strings.Repeat("/* "+strings.Repeat("filler ", 18)+"*/\n", 500)})
	taken := httptest.NewServer(http.NotFoundHandler()) // the UI must move to another port
	defer taken.Close()
	require.NoError(t, os.MkdirAll(b.path("state/temporal"), 0o700))
	b.write("state/temporal/ui-port", strings.TrimPrefix(taken.URL, "http://127.0.0.1:"))
	b.start("serve")
	b.script(func(ctx context.Context, r request) string {
		if r.phase == runs.Analysis {
			return strings.Repeat("I wonder. ", 5000) + fmt.Sprintf("<actions>read_lines(\"long.c\", %d, 500)</actions>", r.nth)
		}
		return goodModel(ctx, r)
	})
	result := decoded[runs.Result](b.fix("--max-calls", fmt.Sprint(steps), "--context-tokens", "8000", "--build",
		`yes noise | head -c 10M; cc -g -fsanitize=bounds -I. -o harness "$CASE_DIR/harness.c" table.c`).ends(statusOK))
	require.Len(t, b.requests(runs.Analysis), steps)

	ui := b.ui() + workflowsAPI + "/"
	for _, workflow := range []string{result.Run, result.Run + "-trajectory-1"} {
		var described struct {
			Info struct {
				Size int `json:"historySizeBytes,string"`
			} `json:"workflowExecutionInfo"`
		}
		b.waitFor(func() bool {
			return json.Unmarshal([]byte(b.get(ui+workflow)), &described) == nil && described.Info.Size > 0
		})
		t.Log(workflow, described.Info.Size, "bytes")
		require.Less(t, described.Info.Size, steps*mostPerStep)
	}
}
