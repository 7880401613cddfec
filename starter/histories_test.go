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
func (b *bench) uiAddress() string {
	return "http://127.0.0.1:" + strings.TrimSpace(b.read("state/temporal/ui-port"))
}

// saveHistories saves the histories of the bench's only run, if -histories asks for that.
func (b *bench) saveHistories(name string) {
	if *historiesDir == "" {
		return
	}
	run := b.onlyRun().Run
	result := decoded[shown](b.run("show", run, "--json")).Result
	b.saveHistory(name, run)
	for _, trajectory := range result.Trajectories {
		suffix := fmt.Sprint("-trajectory-", trajectory.Number)
		b.writeHistory(name+suffix, b.fetchHistory(run+suffix))
	}
}

// saveHistory saves one workflow's history, if -histories asks for that.
func (b *bench) saveHistory(name, id string) {
	if *historiesDir != "" {
		b.start("serve")
		b.writeHistory(name, b.fetchHistory(id))
	}
}

// fetchHistory gets a history from the UI, which must be running.
func (b *bench) fetchHistory(id string) []byte {
	var page string
	b.waitFor(func() bool {
		// The address is read each time, since a UI that is starting may move to another port.
		page = b.get(b.uiAddress() + workflowsAPI + "/" + id + "/history")
		return strings.Contains(page, `"events"`)
	})
	var response struct{ History json.RawMessage }
	require.NoError(b, json.Unmarshal([]byte(page), &response))
	return response.History
}

func (b *bench) writeHistory(name string, history []byte) {
	history = identityPattern.ReplaceAll(history, []byte(`"identity":"worker"`))
	history = homeQueuePattern.ReplaceAll(history, []byte("-home@host"))
	require.NoError(b, os.WriteFile(filepath.Join(*historiesDir, name+".json"), history, 0o644))
}
