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

// syncDirs makes target equal source, modification times included, and copies only the files that differ.
// It never follows a link, because untrusted builds write both folders.
//
// Exported files all have one time, which mv and cp -p keep, so size and time alone may miss a change.
// No command can set an inode's change time, so that is compared with the time of the last sync.
func syncDirs(source, target Dirs) error {
	marker := filepath.Join(filepath.Dir(string(target)), "matched")
	lastSync := time.Now()
	if info, err := os.Stat(marker); err == nil {
		lastSync = info.ModTime()
	}
	if err := syncFolder(string(source), string(target), lastSync); err != nil {
		return err
	}
	return os.WriteFile(marker, []byte("\n"), 0o600)
}

// entry is a file, a link or a folder.
type entry struct {
	fs.FileInfo
	path string
}

func syncFolder(source, target string, lastSync time.Time) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	if err := os.Chmod(target, 0o755); err != nil {
		return err
	}
	originals, err := readFolder(source)
	if err != nil {
		return err
	}
	copies, err := readFolder(target)
	if err != nil {
		return err
	}
	for name, copied := range copies {
		original, wanted := originals[name]
		if wanted && !copied.changedSince(lastSync) && copied.looksLike(original) {
			continue
		}
		delete(copies, name)
		if err := RemoveAll(copied.path); err != nil {
			return err
		}
	}
	for name, original := range originals {
		if _, current := copies[name]; current && !original.IsDir() {
			continue
		}
		if err := original.copyTo(filepath.Join(target, name), lastSync); err != nil {
			return err
		}
	}
	return nil
}

// readFolder returns a folder's entries by name.
func readFolder(dir string) (map[string]entry, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	infos, err := folder.Readdir(0)
	if err != nil {
		return nil, err
	}
	entries := make(map[string]entry, len(infos))
	for _, info := range infos {
		entries[info.Name()] = entry{info, filepath.Join(dir, info.Name())}
	}
	return entries, nil
}

func (e entry) changedSince(moment time.Time) bool {
	stat, ok := e.Sys().(*syscall.Stat_t)
	return ok && !e.IsDir() && !time.Unix(stat.Ctim.Unix()).Before(moment)
}

// looksLike compares two entries without reading what a file or a folder holds.
func (e entry) looksLike(original entry) bool {
	switch {
	case original.IsDir():
		return e.IsDir()
	case original.Mode() != e.Mode():
		return false
	case original.Mode()&fs.ModeSymlink != 0:
		want, wantErr := os.Readlink(original.path)
		have, haveErr := os.Readlink(e.path)
		return wantErr == nil && haveErr == nil && want == have
	}
	return original.Size() == e.Size() && original.ModTime().Equal(e.ModTime())
}

func (e entry) copyTo(target string, lastSync time.Time) error {
	switch {
	case e.IsDir():
		return syncFolder(e.path, target, lastSync)
	case e.Mode()&fs.ModeSymlink != 0:
		link, err := os.Readlink(e.path)
		if err != nil {
			return err
		}
		return os.Symlink(link, target)
	case e.Mode().IsRegular():
		return e.copyFile(target)
	}
	return nil // pipes and sockets mean nothing once their build has ended
}

// copyFile sets the time last, so that a copy cut short by a kill never looks like the original.
func (e entry) copyFile(target string) error {
	source, err := os.Open(e.path)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err := io.Copy(copied, source); err != nil {
		return errors.Join(err, copied.Close())
	}
	if err := copied.Chmod(e.Mode().Perm()); err != nil {
		return errors.Join(err, copied.Close())
	}
	if err := copied.Close(); err != nil {
		return err
	}
	return os.Chtimes(target, e.ModTime(), e.ModTime())
}
