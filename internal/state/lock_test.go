package state

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFreeLockIsTakenHoweverLateTheCallerIs(t *testing.T) {
	path := filepath.Join(t.TempDir(), "queues")
	late, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	lock, err := Lock(late, path)
	require.NoError(t, err)
	defer lock.Close()
	_, err = Lock(late, path)
	require.ErrorIs(t, err, context.DeadlineExceeded)
}
