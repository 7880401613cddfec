package sandbox

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/fault"
)

func TestABubblewrapThatHasGonePauses(t *testing.T) {
	empty := t.TempDir()
	t.Setenv("PATH", empty)
	box := Box{Env: []string{"PATH=" + empty}}
	_, err := box.Run(t.Context(), Command{Dir: "/", Args: []string{"true"}, Timeout: time.Minute})
	require.True(t, fault.IsPause(err), "%v", err)
	require.ErrorContains(t, err, "install bubblewrap")
}
