package state

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
)

const (
	// Work stops while this much is left, so that the database and the store can still record that it did.
	reserve      = 32 << 20
	reserveFiles = 100
	// tight is less than any build needs, with an allowance for what a failed command has cleaned up.
	tight = 256 << 20
)

type fullError struct{ path string }

func (e fullError) Error() string {
	return fmt.Sprintf("the disk that holds %s is full; free some room on it", e.path)
}

func (fullError) Unwrap() error { return syscall.ENOSPC }

// CheckDisk returns an error, which is syscall.ENOSPC, if the file system of path is down to its reserve.
func CheckDisk(path string) error {
	if below(path, reserve) {
		return fullError{path}
	}
	return nil
}

// DiskTight reports whether the file system of path may have been full a moment ago.
func DiskTight(path string) bool { return below(path, tight) }

// DiskCaused reports whether an error of work under path came from a full disk. Other programs, and some
// libraries, pass on only the words, which count if the disk bears them out.
func DiskCaused(err error, path string) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || below(path, reserve) ||
		strings.Contains(strings.ToLower(err.Error()), syscall.ENOSPC.Error()) && DiskTight(path)
}

// below is false for a file system that does not give its size.
func below(path string, bytes uint64) bool {
	var fs syscall.Statfs_t
	return syscall.Statfs(path, &fs) == nil &&
		(fs.Blocks > 0 && fs.Bavail*uint64(fs.Bsize) < bytes || fs.Files > 0 && fs.Ffree < reserveFiles)
}
