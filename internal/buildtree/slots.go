package buildtree

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/code-researcher/code-researcher/internal/state"
)

// pollInterval is how often the one caller whose turn it is looks for a lock that has come free.
const pollInterval = 10 * time.Millisecond

// slots is a semaphore among processes, made of lock files. A process that dies gives up its slots.
type slots struct {
	path  string
	count int
	// waiting counts the callers in this process that have no slots yet.
	waiting atomic.Int64
}

func (s *slots) lock(number int) *flock.Flock {
	return flock.New(fmt.Sprintf("%s-%d.lock", s.path, number))
}

// acquire waits for so many slots, or for all if there are fewer. One caller gathers at a time, in the order of
// their coming, so that two cannot hold each other up, and nobody is starved.
func (s *slots) acquire(ctx context.Context, wanted int) (release func(), err error) {
	s.waiting.Add(1)
	defer s.waiting.Add(-1)
	ticket, err := queue(s.path + "-queue").wait(ctx)
	if err != nil {
		return nil, err
	}
	defer ticket.remove()
	// Processes of earlier releases know of no queue, and gather under this lock.
	turn, err := state.Lock(ctx, s.path)
	if err != nil {
		return nil, err
	}
	defer turn.Close()

	wanted = min(wanted, s.count)
	var held []*flock.Flock
	release = func() { unlock(held) }
	for {
		more, err := s.tryLock(wanted - len(held))
		held = append(held, more...)
		if err == nil && len(held) == wanted {
			return release, nil
		}
		if err == nil {
			err = pause(ctx)
		}
		if err != nil {
			release()
			return nil, err
		}
	}
}

func unlock(held []*flock.Flock) {
	for _, lock := range held {
		_ = lock.Close() // nothing was written
	}
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pollInterval):
		return nil
	}
}

// tryLock takes up to so many of the slots that are free.
func (s *slots) tryLock(wanted int) (held []*flock.Flock, err error) {
	for number := 0; number < s.count && len(held) < wanted; number++ {
		lock := s.lock(number)
		free, err := lock.TryLock()
		if err != nil {
			return held, err
		}
		if free {
			held = append(held, lock)
		}
	}
	return held, nil
}

// free counts all the slots if their lock files cannot be opened, as before their folder is made.
func (s *slots) free() int {
	held, err := s.tryLock(s.count)
	unlock(held)
	if err != nil {
		return s.count
	}
	return len(held)
}
