package state

import (
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

const (
	prefix = "code-researcher-scratch-"
	// A folder is locked just after it is made, so one younger than this may be in use with no lock yet.
	settling = 10 * time.Second
)

var (
	sweeping sync.Mutex
	swept    time.Time
)

// Scratch makes a folder, which lasts until remove is called. If this process dies first, a later one removes it.
func Scratch() (path string, remove func(), err error) {
	sweep()
	if path, err = os.MkdirTemp("", prefix); err != nil {
		return "", nil, err
	}
	lock := folderLock(path)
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

func folderLock(path string) *flock.Flock { return flock.New(path, flock.SetFlag(os.O_RDONLY)) }

// sweep removes the folders that no process holds.
func sweep() {
	sweeping.Lock()
	defer sweeping.Unlock()
	if time.Since(swept) < settling {
		return
	}
	swept = time.Now()
	paths, _ := filepath.Glob(filepath.Join(os.TempDir(), prefix+"*")) // an odd TMPDIR only goes unswept
	for _, path := range paths {
		if info, err := os.Lstat(path); err != nil || !info.IsDir() || time.Since(info.ModTime()) < settling {
			continue
		}
		lock := folderLock(path)
		if free, _ := lock.TryLock(); free {
			_ = os.RemoveAll(path) // it may be another user's
		}
		_ = lock.Close()
	}
}
