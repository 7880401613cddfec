package buildtree

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// twoUsers returns trees of two pools with one state folder, as two processes have. Each allows one build.
func twoUsers(t *testing.T, cores int) (first, second *Tree) {
	t.Helper()
	dir := newPool(t).dir
	user := func() *Tree {
		pool := NewPool(dir, 1)
		pool.cores.count = cores
		return &Tree{pool: pool}
	}
	return user(), user()
}

func TestProcessesShareTheCoresAndTheMemory(t *testing.T) {
	first, second := twoUsers(t, 3)
	release, err := first.Reserve(t.Context(), Need{Cores: 1, Memory: memoryPerCore + 1})
	require.NoError(t, err)
	_, err = second.Reserve(shortly(t), Need{Cores: 2})
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.GreaterOrEqual(t, second.Waited(), moment/2)

	releaseLast, err := second.Reserve(t.Context(), Need{Cores: 1})
	require.NoError(t, err)
	release()
	releaseLast()
	releaseAll, err := second.Reserve(t.Context(), Need{Cores: 100})
	require.NoError(t, err)
	releaseAll()
}

// This is what keeps a worker from running a thousand builds at once.
func TestBuildsAreBoundedAndLeaveRoomForRuns(t *testing.T) {
	first, second := twoUsers(t, 2)
	require.Equal(t, Idle, second.pool.Load())
	release, err := first.ReserveBuild(t.Context())
	require.NoError(t, err)
	require.Equal(t, Full, second.pool.Load())

	built := make(chan error)
	go func() {
		_, err := second.ReserveBuild(t.Context())
		built <- err
	}()
	require.Eventually(t, func() bool { return second.pool.Load() == Overloaded }, time.Minute, pollInterval)
	releaseRun, err := first.Reserve(t.Context(), Need{Cores: 1})
	require.NoError(t, err)
	releaseRun()
	release()
	require.NoError(t, <-built)
}

func TestBuildsThatAreOnTheirWayCount(t *testing.T) {
	user, _ := twoUsers(t, 2)
	user.pool.expected.add(time.Hour)
	require.Equal(t, Full, user.pool.Load())
	user.pool.expected.add(time.Hour)
	require.Equal(t, Overloaded, user.pool.Load())
}

// To count it twice would send the next patch to a host that must first make the unpatched build.
func TestABuildThatHasArrivedIsNoLongerExpected(t *testing.T) {
	user, _ := twoUsers(t, 2)
	user.pool.Expect()
	release, err := user.ReserveBuild(t.Context())
	require.NoError(t, err)
	defer release()
	require.Equal(t, Full, user.pool.Load())
}
