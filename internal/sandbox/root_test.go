package sandbox

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func build(t *testing.T, box Box, script string) {
	t.Helper()
	result, err := box.Run(t.Context(), Command{Dir: "/", Args: Shell(script), Timeout: time.Minute, Build: true})
	require.NoError(t, err)
	require.True(t, result.OK(), "%s", result.Output)
}

func TestTheRootKeepsWhatABuildWritesAnywhere(t *testing.T) {
	box := confined(t)
	box.Root = t.TempDir()
	build(t, box, "mkdir /build ~/objects; echo a >/build/a; echo b >~/objects/b; echo c >/tmp/c; ln -s c /tmp/d")
	for range 2 {
		result := run(t, box, "cat /build/a ~/objects/b /tmp/c /tmp/d && mkdir /tmp/once")
		require.True(t, result.OK(), "%s", result.Output)
		require.Equal(t, "a\nb\nc\nc\n", string(result.Output))
	}
	build(t, box, "cd /tmp; touch $(seq 5000)")
	require.True(t, run(t, box, "test -e /tmp/5000").OK())
}

func TestLinksInTheRootNeverLeadToTheHost(t *testing.T) {
	host := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(host, "secret"), nil, 0o600))
	box := confined(t, Mount{Host: t.TempDir(), Guest: "/opt/tools"})
	box.Root = t.TempDir()
	// Bubblewrap has the host's files under /oldroot while it makes the mount points.
	build(t, box, "ln -s "+host+" /tmp/link; for d in etc opt; do mv /$d /old-$d && ln -s /oldroot"+host+" /$d; done")
	require.False(t, run(t, box, "test -e /tmp/link/secret").OK())
	entries, err := os.ReadDir(host)
	require.NoError(t, err)
	require.Len(t, entries, 1)
}
