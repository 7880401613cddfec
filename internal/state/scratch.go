package state

import (
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	scratchPrefix = "code-researcher-scratch-"
	// A folder is locked just after it is made, so one younger than this may be in use with no lock yet.
	gracePeriod = 10 * time.Second
)

var (
	sweepMu   sync.Mutex
	lastSweep time.Time
)

// Scratch makes a folder, which lasts until remove is called. If this process dies first, a later one removes it.
func Scratch() (path string, remove func(), err error) {
	sweep()
	if path, err = os.MkdirTemp("", scratchPrefix); err != nil {
		return "", nil, err
	}
	lock := LockOf(path)
	remove = func() {
		_ = os.RemoveAll(path) // a later sweep tries again
		_ = lock.Close()
	}
	if err := lock.Lock(); err != nil {
		remove()
		return "", nil, err
	}
	return path, remove, nil
}

// sweep removes the folders that no process holds. It looks at most once in each grace period.
func sweep() {
	sweepMu.Lock()
	defer sweepMu.Unlock()
	if time.Since(lastSweep) < gracePeriod {
		return
	}
	lastSweep = time.Now()
	paths, _ := filepath.Glob(filepath.Join(os.TempDir(), scratchPrefix+"*")) // an odd TMPDIR only goes unswept
	for _, path := range paths {
		if info, err := os.Lstat(path); err != nil || !info.IsDir() || time.Since(info.ModTime()) < gracePeriod {
			continue
		}
		lock := LockOf(path)
		if free, _ := lock.TryLock(); free {
			_ = os.RemoveAll(path) // it may be another user's
		}
		_ = lock.Close()
	}
}
