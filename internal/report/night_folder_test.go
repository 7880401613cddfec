package report

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/fault"
)

func TestTheLatestLinkLeadsToTheNewestDigest(t *testing.T) {
	out := filepath.Join(t.TempDir(), "nights")
	latest := filepath.Join(out, LatestLink)
	for _, night := range []string{"monday", "tuesday"} {
		require.NoError(t, PrepareNights(out))
		require.NoError(t, WriteDigest(filepath.Join(out, night), latest, backlog.Digest{Name: night}))

		target, err := os.Readlink(latest)
		require.NoError(t, err)
		require.Equal(t, night, target)
		for name, want := range map[string]string{
			"digest.html": "<title>" + night,
			"digest.json": `"name": "` + night,
		} {
			content, err := os.ReadFile(filepath.Join(latest, name))
			require.NoError(t, err)
			require.Contains(t, string(content), want)
		}
	}
	entries, err := os.ReadDir(out)
	require.NoError(t, err)
	require.Len(t, entries, 3, "two nights and the link, and no probe")
}

func TestNightsReplaceOnlyALink(t *testing.T) {
	out := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(out, LatestLink), []byte("mine"), 0o644))
	err := PrepareNights(out)
	require.True(t, fault.IsSetup(err))
	require.ErrorContains(t, err, "latest is not from an earlier night")
}
