package worker

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/activities"
	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/store"
)

func TestANightWhosePlanCannotBeStoredLeavesNothingToTakeUp(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "nightly"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "nightly", "nights"), nil, 0o600))
	blobs, err := store.Open(dir)
	require.NoError(t, err)
	client := NewClient(config.State{Blobs: blobs}, Options{})
	defer client.Close()
	plan := activities.NightPlan{Name: "parser"}

	_, err = client.beginNight(t.Context(), plan)
	require.Error(t, err)
	night, err := client.interruptedNight(t.Context(), plan)
	require.NoError(t, err)
	require.Empty(t, night.ID)
}
