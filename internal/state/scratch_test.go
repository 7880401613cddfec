package state

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyFoldersThatNobodyHoldsAreSwept(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	held, remove, err := Scratch()
	require.NoError(t, err)
	abandoned := held + "-abandoned"
	young := held + "-young"
	require.NoError(t, os.Mkdir(abandoned, 0o700))
	require.NoError(t, os.Mkdir(young, 0o700))
	longAgo := time.Now().Add(-time.Hour)
	lastSweep = longAgo
	require.NoError(t, os.Chtimes(held, longAgo, longAgo))
	require.NoError(t, os.Chtimes(abandoned, longAgo, longAgo))

	sweep()
	require.NoDirExists(t, abandoned)
	require.DirExists(t, young)
	require.DirExists(t, held)
	remove()
	require.NoDirExists(t, held)
}
