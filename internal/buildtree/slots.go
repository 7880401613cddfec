package buildtree

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

type (
	slotsKey  struct{}
	waitedKey struct{}
)

// WithSlots lets at most n trees be in use at once under the context that it returns.
// A slot is taken after the tree's lock, so those who wait for one tree do not hold up the others.
func WithSlots(ctx context.Context, n int) context.Context {
	return context.WithValue(ctx, slotsKey{}, semaphore.NewWeighted(int64(n)))
}

// WithClock adds to waited the time spent waiting for trees and slots. The context is for one goroutine.
func WithClock(ctx context.Context, waited *time.Duration) context.Context {
	return context.WithValue(ctx, waitedKey{}, waited)
}

func takeSlot(ctx context.Context) (release func(), err error) {
	slots, limited := ctx.Value(slotsKey{}).(*semaphore.Weighted)
	if !limited {
		return func() {}, nil
	}
	return sync.OnceFunc(func() { slots.Release(1) }), slots.Acquire(ctx, 1)
}

func clockWait(ctx context.Context, since time.Time) {
	if waited, timed := ctx.Value(waitedKey{}).(*time.Duration); timed {
		*waited += time.Since(since)
	}
}
