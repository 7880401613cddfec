package buildtree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/code-researcher/code-researcher/internal/state"
)

// queueInterval is how often a caller looks whether the one before it has left the queue.
const queueInterval = 25 * time.Millisecond

// queue lets callers in any process go first come, first served. It is a folder with a locked ticket for each of
// them, so one that dies leaves the queue.
type queue string

// wait returns once all who came earlier have left. The caller then leaves by removing its ticket.
func (q queue) wait(ctx context.Context) (ticket *folder, err error) {
	ticket, earlier, err := q.join(ctx)
	if err != nil {
		return nil, err
	}
	for _, other := range earlier {
		if err := outwait(ctx, filepath.Join(string(q), other.Name())); err != nil {
			ticket.remove()
			return nil, err
		}
	}
	return ticket, nil
}

// join adds a ticket and lists the others. Callers do that one at a time, so that no two wait for each other.
func (q queue) join(ctx context.Context) (ticket *folder, earlier []fs.DirEntry, err error) {
	door, err := state.Lock(ctx, string(q))
	if err != nil {
		return nil, nil, err
	}
	defer door.Close()
	earlier, _ = os.ReadDir(string(q)) // there may be no queue yet
	ticket, err = newFolder(string(q))
	return ticket, earlier, err
}

// outwait returns when nobody holds a ticket, and removes it if its owner has died.
func outwait(ctx context.Context, ticket string) error {
	lock := state.LockOf(ticket)
	defer lock.Close()
	if _, err := lock.TryRLockContext(ctx, queueInterval); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(ticket)
}
