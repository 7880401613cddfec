package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// maxTmpEntries is how many of the files that builds left in /tmp are mounted one by one in a fresh /tmp.
const maxTmpEntries = 64

// rootArgs lay out what lies outside all mounts. A build writes to the box's own /tmp. Any other command gets a
// fresh one that shows what builds have left, so that no run of a reproducer finds the last one's temporary files.
func (b Box) rootArgs(command Command) ([]string, error) {
	freshTmp := []string{"--tmpfs", "/tmp"}
	if b.Root == "" {
		return freshTmp, nil
	}
	if err := b.clearMountPoints(); err != nil {
		return nil, err
	}
	if b.Image {
		if err := b.makeHome(); err != nil {
			return nil, err
		}
	}
	tmp := filepath.Join(b.Root, "tmp")
	if err := os.MkdirAll(tmp, 0o755); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(tmp)
	if err != nil {
		return nil, err
	}
	args := []string{"--bind", b.inside(b.Root), "/"}
	if command.Build || len(entries) > maxTmpEntries {
		return args, nil
	}
	args = append(args, freshTmp...)
	for _, entry := range entries {
		host := filepath.Join(tmp, entry.Name())
		guest := path.Join("/tmp", entry.Name())
		// To mount a link would be to show what it leads to on the host.
		if target, err := os.Readlink(host); err == nil {
			args = append(args, "--symlink", target, guest)
		} else {
			args = append(args, "--bind", b.inside(host), guest)
		}
	}
	return args, nil
}

// clearMountPoints removes the links that an earlier command may have put on the way to a mount point.
// Bubblewrap would follow them, and make the mount point on the host.
func (b Box) clearMountPoints() error {
	mountPoints := slices.Concat(b.hostPaths(), []string{hostsPath, "/proc", "/dev", "/tmp"})
	if !b.Image {
		mountPoints = append(mountPoints, networkPaths...) // `setup` has left empty files there
	}
	for _, mount := range b.Mounts {
		mountPoints = append(mountPoints, mount.Guest)
	}
	for _, mountPoint := range mountPoints {
		if err := clearPath(b.Root, strings.Split(mountPoint[1:], "/")); err != nil {
			return err
		}
	}
	return nil
}

// clearPath goes down through real folders, and removes the first thing that is none.
func clearPath(folder string, names []string) error {
	for _, name := range names {
		folder = filepath.Join(folder, name)
		info, err := os.Lstat(folder)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		if !info.IsDir() {
			return os.Remove(folder)
		}
	}
	return nil
}
