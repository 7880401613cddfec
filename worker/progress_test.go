package worker

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/client"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
)

func TestAReadThatFailsHalfwayLosesNoRecord(t *testing.T) {
	dir := t.TempDir()
	blobs, err := store.Open(dir)
	require.NoError(t, err)
	var warnings int
	records := feed[string]{
		read: func(ctx context.Context, seen map[string]bool) ([]string, error) {
			return store.ReadFolder[string](ctx, blobs, "notes/", seen)
		},
		warnf: func(string, ...any) { warnings++ },
	}
	require.NoError(t, store.Write(t.Context(), blobs, "notes/1.json", "first"))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "notes", "2.json"), []byte("{"), 0o600))
	require.Empty(t, records.next(t.Context()))
	require.Empty(t, records.next(t.Context()))
	require.Equal(t, 1, warnings)

	require.NoError(t, store.Write(t.Context(), blobs, "notes/2.json", "second"))
	require.Equal(t, []string{"first", "second"}, records.next(t.Context()))
	require.Empty(t, records.next(t.Context()))
}

// timedWorkflow succeeds after a while.
type timedWorkflow struct {
	client.WorkflowRun
	takes time.Duration
}

func (w timedWorkflow) Get(context.Context, any) error {
	time.Sleep(w.takes)
	return nil
}

func TestProgressDoesNotHoldUpTheEnd(t *testing.T) {
	const takes = 10*time.Second + 100*time.Millisecond
	for name, test := range map[string]struct {
		store string
		hangs bool
		// reads includes the one after the end.
		reads int
		delay time.Duration
	}{
		"the state folder's store": {reads: 51},
		"a shared store":           {store: t.TempDir(), reads: 4},
		"a store that hangs":       {hangs: true, reads: 2, delay: lastReadTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(store.Variable, test.store)
			synctest.Test(t, func(t *testing.T) {
				c := NewClient(config.State{Dir: state.Dir(t.TempDir())}, Options{})
				defer c.Close()
				var reads int
				p := progress{interval: runInterval, report: func(ctx context.Context) {
					reads++
					if test.hangs {
						<-ctx.Done()
					}
				}}
				spec := workflowSpec{progress: p}
				began := time.Now()
				failure, interruption := c.follow(t.Context(), timedWorkflow{takes: takes}, spec, time.Time{})
				require.NoError(t, failure)
				require.NoError(t, interruption)
				require.Equal(t, takes+test.delay, time.Since(began))
				require.Equal(t, test.reads, reads)
			})
		})
	}
}
