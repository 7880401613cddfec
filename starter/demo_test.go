package starter

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/record"
)

var historiesDir = flag.String("histories", "", "a folder that gets the workflow histories of some tests, for the replay test")

func TestTheDemoReplaysARecordingAndSaysSo(t *testing.T) {
	b := newBench(t)
	demo := b.start("demo", "--out", "out").ends(statusOK)
	require.Contains(t, demo.stdout.String(), "replayed from a recording")
	require.Contains(t, demo.stdout.String(), "+\tvars_set(name, xstrdup(value));")
	require.Contains(t, b.read("out/fix.patch"), `Fixes: 175779289352 ("vars: free a value when it is replaced")`)
	output, err := exec.CommandContext(t.Context(), "git", "-C", b.path("state/demo/src"), "apply", "--check", b.path("out/fix.patch")).CombinedOutput()
	require.NoError(t, err, "%s", output)
	b.keepHistories("demo")
}

func TestWithoutBubblewrapTheDemoGoesOnAndFixStops(t *testing.T) {
	b := newBench(t)
	b.flags = nil
	require.NoError(t, os.Mkdir(b.path("bin"), 0o755))
	require.NoError(t, os.WriteFile(b.path("bin/bwrap"), []byte("#!/bin/sh\necho 'No permissions to create new namespace' >&2; exit 1\n"), 0o755))
	b.env = append(b.env, "PATH="+b.path("bin")+":"+os.Getenv("PATH"))
	require.Contains(t, b.start("demo", "--confidence-time", "0").ends(statusOK).stderr.String(), "without a sandbox")
	b.script(competent)
	require.Regexp(t, "No permissions.*--no-sandbox", b.fix().ends(statusBadSetup).stderr.String())
}

var identity = regexp.MustCompile(`"identity":\s*"[^"]*"`)

// keepHistories saves the histories of the bench's only run, if -histories asks for that.
func (b *bench) keepHistories(name string) {
	if *historiesDir == "" {
		return
	}
	run := b.onlyRun().Run
	result := decoded[shown](b.start("show", run, "--json").ends(statusOK)).Result
	b.start("serve")
	workflows := "http://127.0.0.1:" + strings.TrimSpace(b.read("state/temporal/ui-port")) + "/api/v1/namespaces/default/workflows/"
	for _, trajectory := range append([]record.Trajectory{{}}, result.Trajectories...) {
		suffix := strings.TrimSuffix(fmt.Sprint("-trajectory-", trajectory.Number), "-trajectory-0")
		var page string
		b.waitFor(func() bool {
			page = b.get(workflows + run + suffix + "/history")
			return strings.Contains(page, `"events"`)
		})
		var got struct{ History json.RawMessage }
		require.NoError(b, json.Unmarshal([]byte(identity.ReplaceAllString(page, `"identity":"worker"`)), &got))
		require.NoError(b, os.WriteFile(filepath.Join(*historiesDir, name+suffix+".json"), got.History, 0o644))
	}
}
