package worker

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
	"go.uber.org/zap"

	"github.com/code-researcher/code-researcher/internal/state"
)

func levelID(level int) string { return fmt.Sprintf("level-%d", level) }

// nest starts the level below it as a child. The lowest level waits for ever.
func nest(ctx workflow.Context, level int) error {
	if level == 0 {
		return workflow.Await(ctx, func() bool { return false })
	}
	ctx = workflow.WithWorkflowID(ctx, levelID(level-1))
	return workflow.ExecuteChildWorkflow(ctx, nest, level-1).Get(ctx, nil)
}

func TestACancellationReachesEveryChildWhileNoWorkerRuns(t *testing.T) {
	const top = 2
	ctx, stop := context.WithTimeout(t.Context(), 3*time.Minute)
	defer stop()
	connection, err := Connect(ctx, state.Dir(t.TempDir()), zap.NewNop(), func(error) {})
	require.NoError(t, err)
	defer connection.Client.Close()
	worker := sdkworker.New(connection.Client, "nest", sdkworker.Options{})
	worker.RegisterWorkflow(nest)
	require.NoError(t, worker.Start())
	options := client.StartWorkflowOptions{ID: levelID(top), TaskQueue: "nest"}
	_, err = connection.Client.ExecuteWorkflow(ctx, options, nest, top)
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		_, err := connection.Client.DescribeWorkflowExecution(ctx, levelID(0), "")
		return err == nil
	}, 2*time.Minute, 20*time.Millisecond)
	worker.Stop()

	require.NoError(t, connection.cancelWithChildren(ctx, levelID(top)))
	for level := range top + 1 {
		description, err := connection.Client.DescribeWorkflowExecution(ctx, levelID(level), "")
		require.NoError(t, err)
		require.True(t, description.GetWorkflowExtendedInfo().GetCancelRequested(), levelID(level))
	}
}
