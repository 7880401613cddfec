package buildtree

import (
	"context"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSlotsGoFirstComeFirstServed(t *testing.T) {
	t.Parallel()
	first, second := twoUsers(t, 1)
	release, err := first.Reserve(t.Context(), Need{Cores: 1})
	require.NoError(t, err)
	served := make(chan int, 6)
	var callers sync.WaitGroup
	for i := range cap(served) {
		user := []*Tree{first, second}[i%2]
		callers.Go(func() {
			if release, err := user.Reserve(t.Context(), Need{Cores: 1}); assert.NoError(t, err) {
				served <- i
				release()
			}
		})
		hasJoined := func() bool {
			tickets, _ := os.ReadDir(first.pool.cores.path + "-queue")
			return len(tickets) == i+1
		}
		require.Eventually(t, hasJoined, time.Minute, time.Millisecond)
	}
	release()
	callers.Wait()
	for i := range cap(served) {
		require.Equal(t, i, <-served)
	}
}

func TestThoseWhoGiveUpOrDieLeaveTheQueue(t *testing.T) {
	t.Parallel()
	q := queue(t.TempDir() + "/queue")
	dying, err := q.wait(t.Context())
	require.NoError(t, err)
	_, err = q.wait(shortly(t))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.NoError(t, dying.lock.Close())

	last, err := q.wait(t.Context())
	require.NoError(t, err)
	last.remove()
	tickets, err := os.ReadDir(string(q))
	require.NoError(t, err)
	require.Empty(t, tickets)
}
