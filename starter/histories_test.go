package starter

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"
)

var historiesDir = flag.String("histories", "", "a folder to save some tests' workflow histories in, for replay")

// These match the names of the machine, which a stored history must not hold.
var (
	identityPattern  = regexp.MustCompile(`"identity":\s*"[^"]*"`)
	homeQueuePattern = regexp.MustCompile(`-home@[\w.-]+`)
)

// workflowsAPI is the path under which the UI lists workflows.
const workflowsAPI = "/api/v1/namespaces/default/workflows"

// uiAddress returns the address of the embedded server's web UI.
func (m *testMachine) uiAddress() string {
	return "http://127.0.0.1:" + strings.TrimSpace(m.read("state/temporal/ui-port"))
}

// saveHistories saves the histories of the machine's only run, if -histories asks for that.
func (m *testMachine) saveHistories(name string) {
	if *historiesDir == "" {
		return
	}
	run := m.onlyRun().Run
	result := decodeOutput[showResult](m.run("show", run, "--json")).Result
	m.saveHistory(name, run)
	if result.Bisection != nil {
		m.writeHistory(name+"-bisect", m.fetchHistory(run+"-bisect"))
	}
	for _, trajectory := range result.Trajectories {
		suffix := fmt.Sprint("-trajectory-", trajectory.Number)
		m.writeHistory(name+suffix, m.fetchHistory(run+suffix))
	}
}

// saveHistory saves one workflow's history, if -histories asks for that.
func (m *testMachine) saveHistory(name, id string) {
	if *historiesDir != "" {
		m.start("serve")
		m.writeHistory(name, m.fetchHistory(id))
	}
}

// fetchHistory gets a history from the UI, which must be running.
func (m *testMachine) fetchHistory(id string) []byte {
	var page string
	m.waitFor(func() bool {
		// The address is read each time, since a UI that is starting may move to another port.
		page = m.get(m.uiAddress() + workflowsAPI + "/" + id + "/history")
		return strings.Contains(page, `"events"`)
	})
	var response struct{ History json.RawMessage }
	require.NoError(m, json.Unmarshal([]byte(page), &response))
	return response.History
}

func (m *testMachine) writeHistory(name string, history []byte) {
	history = identityPattern.ReplaceAll(history, []byte(`"identity":"worker"`))
	history = homeQueuePattern.ReplaceAll(history, []byte("-home@host"))
	require.NoError(m, os.WriteFile(filepath.Join(*historiesDir, name+".json"), history, 0o644))
}
