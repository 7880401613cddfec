package image

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/code-researcher/code-researcher/internal/state"
)

const (
	// A whiteout deletes the file that the rest of its name gives, and opaqueMark all that its folder held.
	// Both affect only earlier layers.
	whiteoutPrefix = ".wh."
	opaqueMark     = ".wh..wh..opq"
)

// unpacker lays an image's layers over each other.
//
// A link on the way to an entry is followed as it would be inside the container, so it cannot lead out. Every change
// also goes through root, which refuses a path that does. All files become the user's own, and readable and writable
// by that user, as they are for root in a container. Devices, pipes, set-id bits and extended attributes are left out.
type unpacker struct {
	image Unpacked
	root  *os.Root
	// room counts the files' own sizes, which for a sparse file are more than its bytes in the layer.
	room    *room
	entries int64
	// fresh has the paths that the current layer has written, and the folders above them.
	fresh map[string]bool
}

func (u *unpacker) addLayer(ctx context.Context, layer io.Reader) error {
	u.fresh = map[string]bool{}
	archive := tar.NewReader(layer)
	for ctx.Err() == nil {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The layer's digest is checked at the end of its padding.
			_, err := io.Copy(io.Discard, layer)
			return err
		}
		if err != nil {
			return err
		}
		if err := u.makeRoom(header); err != nil {
			return err
		}
		if err := u.add(header, archive); err != nil {
			return fmt.Errorf("its entry %q: %w", header.Name, err)
		}
	}
	return ctx.Err()
}

func (u *unpacker) makeRoom(header *tar.Header) error {
	if err := u.countEntry(); err != nil {
		return err
	}
	if err := u.room.take(max(0, header.Size)); err != nil {
		return err
	}
	return state.CheckDisk(string(u.image))
}

func (u *unpacker) countEntry() error {
	u.entries++
	if u.entries > limits.entries {
		return limits.tooManyEntries()
	}
	return nil
}

// locate returns the path under root of an entry's name. It follows each link but one in the last place.
func (u *unpacker) locate(name string) (string, error) {
	name = path.Clean(strings.TrimLeft(name, "/"))
	if !filepath.IsLocal(name) {
		return "", errors.New("it leads out of the image")
	}
	folder, err := u.image.Resolve(path.Dir(name))
	return path.Join(".", folder, path.Base(name)), err
}

func (u *unpacker) add(header *tar.Header, content io.Reader) error {
	name, err := u.locate(header.Name)
	if err != nil || name == "." || header.Typeflag == tar.TypeXGlobalHeader {
		return err
	}
	if strings.HasPrefix(path.Base(name), whiteoutPrefix) {
		return u.whiteOut(path.Dir(name), path.Base(name))
	}
	if err := u.makeFolders(path.Dir(name)); err != nil {
		return err
	}
	u.fresh[name] = true
	mode := fs.FileMode(header.Mode).Perm()
	if header.Typeflag == tar.TypeDir {
		return u.addFolder(name, mode|0o700)
	}
	// A file is replaced and never written to, since it may be a link, or have another name.
	if err := u.root.RemoveAll(name); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
		if err := u.addFile(name, mode|0o600, content); err != nil {
			return err
		}
		return u.root.Chtimes(name, header.ModTime, header.ModTime)
	case tar.TypeSymlink:
		return u.root.Symlink(header.Linkname, name)
	case tar.TypeLink:
		return u.addHardLink(name, header.Linkname)
	}
	return nil
}

// makeFolders makes a folder and those above it, which a layer need not list.
func (u *unpacker) makeFolders(name string) error {
	if name == "." {
		return nil
	}
	if !u.fresh[name] {
		if err := u.makeFolders(path.Dir(name)); err != nil {
			return err
		}
		u.fresh[name] = true
	}
	if _, err := u.root.Lstat(name); err == nil {
		return nil
	}
	if err := u.countEntry(); err != nil {
		return err
	}
	return u.root.MkdirAll(name, 0o755)
}

func (u *unpacker) addFolder(name string, mode fs.FileMode) error {
	if info, err := u.root.Lstat(name); err != nil || !info.IsDir() {
		if err := u.root.RemoveAll(name); err != nil {
			return err
		}
		if err := u.root.Mkdir(name, mode); err != nil {
			return err
		}
	}
	return u.root.Chmod(name, mode)
}

func (u *unpacker) addFile(name string, mode fs.FileMode, content io.Reader) error {
	file, err := u.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	if err := file.Chmod(mode); err != nil {
		return err
	}
	return file.Close()
}

func (u *unpacker) addHardLink(name, target string) error {
	original, err := u.locate(target)
	if err != nil {
		return err
	}
	err = u.root.Link(original, name)
	if errors.Is(err, fs.ErrNotExist) && strings.HasPrefix(original, "dev/") {
		return nil // it is a second name for a device that was left out
	}
	return err
}

func (u *unpacker) whiteOut(folder, mark string) error {
	if mark == opaqueMark {
		if err := u.makeFolders(folder); err != nil {
			return err
		}
		return u.removeOlderIn(folder)
	}
	doomed := strings.TrimPrefix(mark, whiteoutPrefix)
	if doomed == "" || doomed == "." || doomed == ".." {
		return errors.New("it is a whiteout that names no file")
	}
	return u.removeOlder(path.Join(folder, doomed))
}

// removeOlder deletes what earlier layers have put at a path or below it.
func (u *unpacker) removeOlder(name string) error {
	info, err := u.root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return nil
	case err != nil:
		return err
	case !u.fresh[name]:
		return u.root.RemoveAll(name)
	case info.IsDir():
		return u.removeOlderIn(name)
	}
	return nil
}

func (u *unpacker) removeOlderIn(folder string) error {
	file, err := u.root.Open(folder)
	if err != nil {
		return err
	}
	names, err := file.Readdirnames(0)
	file.Close()
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := u.removeOlder(path.Join(folder, name)); err != nil {
			return err
		}
	}
	return nil
}
