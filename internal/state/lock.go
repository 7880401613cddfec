package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// Lock waits for sole use of a path, among goroutines and processes. A process that dies gives up its locks.
func Lock(ctx context.Context, path string) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	_, err := lock.TryLockContext(ctx, 50*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		// On a busy machine, the time may have run out before the first try.
		if locked, _ := lock.TryLock(); locked {
			return lock, nil
		}
	}
	return lock, err
}

// LockOf returns the lock, not yet taken, of a file or a folder. Taking it never creates one that is missing.
func LockOf(path string) *flock.Flock { return flock.New(path, flock.SetFlag(os.O_RDONLY)) }

// MakeOnce creates the folder at path, whole or not at all, unless it is there.
// fill is given a path that does not exist yet. The folder is safe from `gc` for as long as ctx lasts.
func MakeOnce(ctx context.Context, path string, fill func(draft string) error) error {
	lock, err := Lock(ctx, path)
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(path); err != nil {
		if err := create(path, fill); err != nil {
			return err
		}
	}
	release, err := Use(path)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, release)
	return nil
}

func create(path string, fill func(draft string) error) error {
	draft := path + ".draft"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	if err := fill(draft); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// Use marks a cached folder as used now, and keeps `gc` from it until release is called or the process ends.
func Use(path string) (release func(), err error) {
	folder, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_SH); err != nil {
		folder.Close()
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	// This fails if the folder was collected while we waited for it.
	if err := os.Chtimes(path, time.Time{}, time.Now()); err != nil {
		folder.Close()
		return nil, err
	}
	return func() { folder.Close() }, nil
}
