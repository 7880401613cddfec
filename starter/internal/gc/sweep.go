// Package gc frees disk in a state folder by removing what can be made again.
//
// It knows each kind of cache by its place, and leaves all else alone: the store, results and Temporal's database.
package gc

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/code-researcher/code-researcher/internal/buildtree"
	"github.com/code-researcher/code-researcher/internal/state"
)

// Options says how much may stay.
type Options struct {
	// MaxBytes is the cap on the whole state folder. Leftovers go whatever it is.
	MaxBytes int64
	DryRun   bool
	// Needs is asked after the folder has been measured, which is slow, so that its answer is fresh.
	Needs func() (Needs, error)
}

// Report says what a sweep did, or would do.
type Report struct {
	DryRun      bool  `json:"dry_run"`
	MaxBytes    int64 `json:"max_bytes"`
	BytesBefore int64 `json:"bytes_before"`
	BytesAfter  int64 `json:"bytes_after"`
	// Removed and Kept are in order of last use, after the leftovers.
	Removed []Item `json:"removed"`
	Kept    []Item `json:"kept"`
}

// Run removes leftovers, and then the least recently used caches until the folder is within the cap or none is free.
func Run(ctx context.Context, dir state.Dir, options Options) (Report, error) {
	report := Report{DryRun: options.DryRun, MaxBytes: options.MaxBytes, Removed: []Item{}, Kept: []Item{}}
	sole, err := state.Lock(ctx, dir.Join(state.Locks, "gc"))
	if err != nil {
		return report, err
	}
	defer sole.Close()
	items, total := survey(ctx, dir)
	needs, err := options.Needs()
	if err != nil {
		return report, err
	}
	items = protect(items, needs)
	report.BytesBefore, report.BytesAfter = total, total
	for _, item := range items {
		if item.Reason == "" && (item.Kind == leftover || report.BytesAfter > options.MaxBytes) {
			if item.Reason, err = remove(item, options.DryRun); errors.Join(err, ctx.Err()) != nil {
				return report, errors.Join(err, ctx.Err())
			} else if item.Reason == "" {
				report.Removed, report.BytesAfter = append(report.Removed, item), report.BytesAfter-item.Bytes
				continue
			}
		}
		report.Kept = append(report.Kept, item)
	}
	return report, nil
}

const inUse = "in use"

// remove deletes an item, or says why not. It is first renamed as a draft, so that what a kill leaves is a leftover.
func remove(item Item, dryRun bool) (reason string, err error) {
	release, free := seize(item)
	defer release()
	if info, err := os.Stat(item.Path); !free || err == nil && info.ModTime().After(item.Used) {
		return inUse, nil
	} else if err != nil || dryRun {
		return "", nil // it has gone by itself
	}
	draft := strings.TrimSuffix(item.Path, draftSuffix) + draftSuffix
	if draft != item.Path {
		if err := errors.Join(buildtree.RemoveAll(draft), os.Rename(item.Path, draft)); err != nil {
			return "", err
		}
	}
	return "", buildtree.RemoveAll(draft)
}

// seize takes the two locks under which a cache is used: that of state.Lock, and that of state.Use.
func seize(item Item) (release func(), free bool) {
	locks := []*flock.Flock{
		flock.New(strings.TrimSuffix(item.Path, draftSuffix)+".lock", flock.SetFlag(os.O_RDONLY)),
		flock.New(item.Path, flock.SetFlag(os.O_RDONLY)),
	}
	release = func() {
		for _, lock := range locks {
			_ = lock.Close() // nothing was written
		}
	}
	return release, !slices.ContainsFunc(locks, func(lock *flock.Flock) bool {
		taken, err := lock.TryLock()
		return !taken && !errors.Is(err, os.ErrNotExist)
	})
}

// Item is one thing that a sweep could remove.
type Item struct {
	Kind  string    `json:"kind"`
	Path  string    `json:"path"`
	Bytes int64     `json:"bytes"`
	Used  time.Time `json:"used"`
	// Reason says why it must stay, whatever the cap.
	Reason string `json:"reason,omitempty"`
}
