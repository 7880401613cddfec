package workflows

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/worker"
)

// TestStoredHistoriesReplay guards the runs, evaluations and nights that users have stored. If it fails, version the
// change with workflow.GetVersion. Add histories with `go test ./starter -histories DIR`, and never replace one.
func TestStoredHistoriesReplay(t *testing.T) {
	for _, pattern := range []string{"testdata/histories/*.json", "testdata/histories/nightly/*.json"} {
		histories, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, histories, pattern)
		for _, history := range histories {
			t.Run(filepath.Base(history), func(t *testing.T) { replay(t, history) })
		}
	}
}

func replay(t *testing.T, history string) {
	options := worker.WorkflowReplayerOptions{DisableDeadlockDetection: true}
	replayer, err := worker.NewWorkflowReplayerWithOptions(options)
	require.NoError(t, err)
	replayer.RegisterWorkflow(Repair)
	replayer.RegisterWorkflow(Trajectory)
	replayer.RegisterWorkflow(Evaluate)
	replayer.RegisterWorkflow(Nightly)
	replayer.RegisterWorkflow(Bisect)
	require.NoError(t, replayer.ReplayWorkflowHistoryFromJSONFile(silentLogger, history))
}
