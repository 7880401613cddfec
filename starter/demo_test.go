package starter

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheDemoReplaysARecordingAndSaysSo(t *testing.T) {
	b := newBench(t)
	demo := b.run("demo", "--out", "out")
	require.Contains(t, demo.stdout.String(), "replayed from a recording")
	require.Contains(t, demo.stdout.String(), "+\tvars_set(name, xstrdup(value));")
	require.Contains(t, b.read("out/fix.patch"), `Fixes: 175779289352 ("vars: free a value when it is replaced")`)
	apply := exec.CommandContext(t.Context(), "git", "apply", "--check", b.path("out/fix.patch"))
	apply.Dir = b.path("state/demo/src")
	output, err := apply.CombinedOutput()
	require.NoError(t, err, "%s", output)
	b.saveHistories("demo")
}

func TestWithoutBubblewrapTheDemoGoesOnAndFixStops(t *testing.T) {
	b := newBench(t)
	b.flags = nil
	b.mkdir("bin")
	const brokenBwrap = "#!/bin/sh\necho 'No permissions to create new namespace' >&2; exit 1\n"
	require.NoError(t, os.WriteFile(b.path("bin/bwrap"), []byte(brokenBwrap), 0o755))
	b.setenv("PATH=" + b.path("bin") + ":" + os.Getenv("PATH"))
	require.Contains(t, b.run("demo", "--confidence-time", "0").stderr.String(), "without a sandbox")
	b.script(goodModel)
	require.Regexp(t, "No permissions.*--no-sandbox", b.fix().ends(statusBadSetup).stderr.String())
}
