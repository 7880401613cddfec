package state

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
)

const (
	// Work stops while this much is left, so that the database and the store can still record that it did.
	reserveBytes = 32 << 20
	reserveFiles = 100
	// tightBytes is less than any build needs, with an allowance for what a failed command has cleaned up.
	tightBytes = 256 << 20
)

type fullError struct{ path string }

func (e fullError) Error() string {
	return fmt.Sprintf("the disk that holds %s is full; free some room on it", e.path)
}

func (fullError) Unwrap() error { return syscall.ENOSPC }

// CheckDisk returns an error, which is syscall.ENOSPC, if the file system of path is down to its reserve.
func CheckDisk(path string) error {
	if hasLessFree(path, reserveBytes) {
		return fullError{path}
	}
	return nil
}

// DiskNearlyFull reports whether the file system of path may have been full a moment ago.
func DiskNearlyFull(path string) bool { return hasLessFree(path, tightBytes) }

// IsDiskFull reports whether an error of work under path came from a full disk.
func IsDiskFull(err error, path string) bool {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || hasLessFree(path, reserveBytes) {
		return true
	}
	// Other programs, and some libraries, pass on only the message. It counts if the disk is nearly full too.
	return strings.Contains(strings.ToLower(err.Error()), syscall.ENOSPC.Error()) && DiskNearlyFull(path)
}

// hasLessFree reports whether the file system of path has less than size bytes free, or hardly any inodes.
// It is false for a file system that does not give its size.
func hasLessFree(path string, size uint64) bool {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(path, &stat); err != nil {
		return false
	}
	fewBytes := stat.Blocks > 0 && stat.Bavail*uint64(stat.Bsize) < size
	fewFiles := stat.Files > 0 && stat.Ffree < reserveFiles
	return fewBytes || fewFiles
}
