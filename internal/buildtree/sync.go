package buildtree

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// match makes the folder to equal the folder from, modification times included, and copies only
// the files that differ. It never follows a link: untrusted builds make both.
//
// Exported files all have one time, which mv and cp -p keep, so size and time alone may miss a change.
// No command can set an inode's change time, so that is compared with when the folders last matched.
func match(from, to string) error {
	marker := filepath.Join(filepath.Dir(to), "matched")
	since := time.Now()
	if info, err := os.Stat(marker); err == nil {
		since = info.ModTime()
	}
	if err := matchFolder(from, to, since); err != nil {
		return err
	}
	return os.WriteFile(marker, []byte("\n"), 0o600)
}

func changedSince(info fs.FileInfo, since time.Time) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && !info.IsDir() && !time.Unix(stat.Ctim.Unix()).Before(since)
}

func matchFolder(from, to string, since time.Time) error {
	if err := errors.Join(os.MkdirAll(to, 0o755), os.Chmod(to, 0o755)); err != nil {
		return err
	}
	wanted, err := list(from)
	if err != nil {
		return err
	}
	present, err := list(to)
	if err != nil {
		return err
	}
	for name, have := range present {
		if want, ok := wanted[name]; !ok || changedSince(have, since) || !alike(want, have, filepath.Join(from, name), filepath.Join(to, name)) {
			delete(present, name)
			if err := RemoveAll(filepath.Join(to, name)); err != nil {
				return err
			}
		}
	}
	for name, want := range wanted {
		if _, ok := present[name]; want.IsDir() || !ok {
			if err := duplicate(want, filepath.Join(from, name), filepath.Join(to, name), since); err != nil {
				return err
			}
		}
	}
	return nil
}

func list(dir string) (map[string]fs.FileInfo, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	infos, err := folder.Readdir(0)
	byName := make(map[string]fs.FileInfo, len(infos))
	for _, info := range infos {
		byName[info.Name()] = info
	}
	return byName, err
}

func alike(want, have fs.FileInfo, wantPath, havePath string) bool {
	switch {
	case want.IsDir():
		return have.IsDir()
	case want.Mode() != have.Mode():
		return false
	case want.Mode()&fs.ModeSymlink != 0:
		wantTarget, wantErr := os.Readlink(wantPath)
		haveTarget, haveErr := os.Readlink(havePath)
		return wantErr == nil && haveErr == nil && wantTarget == haveTarget
	}
	return want.Size() == have.Size() && want.ModTime().Equal(have.ModTime())
}

func duplicate(info fs.FileInfo, from, to string, since time.Time) error {
	switch {
	case info.IsDir():
		return matchFolder(from, to, since)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	case info.Mode().IsRegular():
		return copyFile(info, from, to)
	}
	return nil // pipes and sockets mean nothing once their build has ended
}

// copyFile sets the time last, so that a copy cut short by a kill never looks like the original.
func copyFile(info fs.FileInfo, from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	if err := errors.Join(err, copied.Chmod(info.Mode().Perm()), copied.Close()); err != nil {
		return err
	}
	return os.Chtimes(to, info.ModTime(), info.ModTime())
}
