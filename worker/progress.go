package worker

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/code-researcher/code-researcher/internal/store"
)

// Each read of progress lists a folder of the store.
const (
	runInterval = 200 * time.Millisecond
	// A night or an evaluation has thousands of records to list.
	batchInterval = time.Second
	// A shared store may be far away, and charge for each request.
	sharedInterval = 3 * time.Second
	// lastReadTimeout bounds how long a slow store can hold up the result of a workflow that has ended.
	lastReadTimeout = 10 * time.Second
)

// progress tells the user what a workflow has recorded.
type progress struct {
	interval time.Duration
	// report passes on the records that are new since it was last called.
	report func(context.Context)
}

// poll reports until ctx ends.
func (p progress) poll(ctx context.Context) {
	if store.Shared() {
		p.interval = sharedInterval
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(p.interval):
			p.report(ctx)
		}
	}
}

// flush reports what was recorded since the last poll.
func (p progress) flush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lastReadTimeout)
	defer cancel()
	p.report(ctx)
}

// feed hands out each record of a folder once.
type feed[T any] struct {
	// read returns the records that are not in seen, and adds them to it.
	read   func(ctx context.Context, seen map[string]bool) ([]T, error)
	warnf  func(format string, args ...any)
	seen   map[string]bool
	warned bool
}

// next returns the new records. The work does not depend on them, so the first failure is a warning, and the
// records come with a later call.
func (f *feed[T]) next(ctx context.Context) []T {
	// A read that fails halfway has marked records that it does not return.
	seen := map[string]bool{}
	maps.Copy(seen, f.seen)
	records, err := f.read(ctx, seen)
	if err == nil {
		f.seen = seen
		return records
	}
	if !f.warned && !errors.Is(ctx.Err(), context.Canceled) {
		f.warned = true
		f.warnf("the progress cannot be read, but the work goes on: %v", err)
	}
	return nil
}
