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

var historiesDir = flag.String("histories", "", "a folder that gets the workflow histories of some tests, for the replay test")

// These name the machine, which a stored history must not.
var (
	identity  = regexp.MustCompile(`"identity":\s*"[^"]*"`)
	homeQueue = regexp.MustCompile(`-home@[\w.-]+`)
)

// workflowsAPI is the path under which the UI lists workflows.
const workflowsAPI = "/api/v1/namespaces/default/workflows"

// ui returns the address of the embedded server's web UI.
func (b *bench) ui() string {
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
		b.writeHistory(name+suffix, run+suffix)
	}
}

// saveHistory saves one workflow's history, if -histories asks for that.
func (b *bench) saveHistory(name, id string) {
	if *historiesDir != "" {
		b.start("serve")
		b.writeHistory(name, id)
	}
}

func (b *bench) writeHistory(name, id string) {
	var page string
	b.waitFor(func() bool {
		page = b.get(b.ui() + workflowsAPI + "/" + id + "/history")
		return strings.Contains(page, `"events"`)
	})
	var got struct{ History json.RawMessage }
	page = homeQueue.ReplaceAllString(identity.ReplaceAllString(page, `"identity":"worker"`), "-home@host")
	require.NoError(b, json.Unmarshal([]byte(page), &got))
	require.NoError(b, os.WriteFile(filepath.Join(*historiesDir, name+".json"), got.History, 0o644))
}
