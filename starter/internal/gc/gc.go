// Package gc frees disk in a state folder by removing what can be made again.
//
// It knows each kind of cache by its place, and leaves all else alone: the store, results and Temporal's database.
package gc

import (
	"context"
	"errors"
	"os"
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
	// Needs is called after the folder has been measured, which is slow, so that its answer is fresh.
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

// Item is one thing that a sweep could remove.
type Item struct {
	Kind  string    `json:"kind"`
	Path  string    `json:"path"`
	Bytes int64     `json:"bytes"`
	Used  time.Time `json:"used"`
	// Reason says why it must stay, whatever the cap.
	Reason string `json:"reason,omitempty"`
}

// inUse is the Reason of an item that some process holds.
const inUse = "in use"

// Run removes leftovers, and then the least recently used caches until the folder is within the cap or none is free.
func Run(ctx context.Context, dir state.Dir, options Options) (Report, error) {
	report := Report{DryRun: options.DryRun, MaxBytes: options.MaxBytes, Removed: []Item{}, Kept: []Item{}}
	lock, err := state.Lock(ctx, dir.Join(state.Locks, "gc"))
	if err != nil {
		return report, err
	}
	defer lock.Close()
	items, total := survey(ctx, dir)
	needs, err := options.Needs()
	if err != nil {
		return report, err
	}
	protect(items, needs)
	report.BytesBefore = total
	report.BytesAfter = total
	for _, item := range items {
		shouldGo := item.Kind == leftover || report.BytesAfter > options.MaxBytes
		if item.Reason != "" || !shouldGo {
			report.Kept = append(report.Kept, item)
			continue
		}
		removed, err := remove(item, options.DryRun)
		if err != nil {
			return report, err
		}
		if err := ctx.Err(); err != nil {
			return report, err
		}
		if removed {
			report.Removed = append(report.Removed, item)
			report.BytesAfter -= item.Bytes
		} else {
			item.Reason = inUse
			report.Kept = append(report.Kept, item)
		}
	}
	return report, nil
}

// remove deletes an item, unless it is in use or has been used since it was measured.
// The item is first renamed as a draft, so that what a kill leaves of it is a leftover.
func remove(item Item, dryRun bool) (removed bool, err error) {
	release, free := tryLock(item)
	defer release()
	if !free {
		return false, nil
	}
	info, err := os.Stat(item.Path)
	if err != nil {
		return true, nil // it has gone by itself
	}
	if info.ModTime().After(item.Used) {
		return false, nil
	}
	if dryRun {
		return true, nil
	}
	draft := strings.TrimSuffix(item.Path, draftSuffix) + draftSuffix
	if draft != item.Path {
		if err := buildtree.RemoveAll(draft); err != nil {
			return false, err
		}
		if err := os.Rename(item.Path, draft); err != nil {
			return false, err
		}
	}
	return true, buildtree.RemoveAll(draft)
}

// tryLock takes the two locks under which a cache is used: that of state.Lock, and that of state.Use.
// The caller must call release even if the item is not free.
func tryLock(item Item) (release func(), free bool) {
	locks := []*flock.Flock{
		state.LockOf(strings.TrimSuffix(item.Path, draftSuffix) + ".lock"),
		state.LockOf(item.Path),
	}
	release = func() {
		for _, lock := range locks {
			_ = lock.Close() // nothing was written
		}
	}
	for _, lock := range locks {
		locked, err := lock.TryLock()
		if !locked && !errors.Is(err, os.ErrNotExist) {
			return release, false
		}
	}
	return release, true
}
