package vm

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"github.com/cavaliergopher/cpio"

	"github.com/code-researcher/code-researcher/internal/state"
)

// initramfs is a root in memory, whose init is the agent. Its guest has an empty disk and a network card,
// if the kernel can drive them.
type initramfs struct {
	machine Machine
	// path is the archive's, and diskPath that of the disk.
	path, diskPath string
	remove         func()
}

// outputLink leads to the port for a job's output. The command line must not name the port itself: x86's parser reads
// on past a bare "earlyprintk=serial", and would send the boot's messages to any ttyS that it finds.
const outputLink = Home + "/output"

func newInitramfs(ctx context.Context, m Machine, files []File) (root, error) {
	dir, remove, err := state.Scratch()
	if err != nil {
		return nil, err
	}
	r := initramfs{machine: m, path: path.Join(dir, "initramfs.cpio"), remove: remove}
	files = append(slices.Clip(files), File{Path: outputLink, Link: m.Arch.OutputPort})
	if err := r.write(files); err != nil {
		r.close()
		return nil, fmt.Errorf("write the initramfs: %w", err)
	}
	if !m.hasWorkDisk() {
		return r, nil
	}
	r.diskPath = path.Join(dir, "work.ext4")
	if err := makeWorkDisk(ctx, r.diskPath); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r initramfs) write(files []File) error {
	archive, err := os.Create(r.path)
	if err != nil {
		return err
	}
	err = writeCPIO(archive, files)
	return errors.Join(err, archive.Close())
}

// args names the devices to the agent in words that the kernel does not know, and so puts in init's environment.
func (r initramfs) args() (devices []string, cmdline string) {
	a := r.machine.Arch
	devices = []string{"-initrd", r.path}
	cmdline = "rdinit=" + agentPath + " OUTPUT_PORT=" + outputLink
	if r.diskPath != "" {
		devices = append(devices,
			"-drive", "if=none,id=work,cache=unsafe,"+driveFile(r.diskPath), "-device", a.Disk.Model+",drive=work")
		cmdline += " WORK_DISK=" + a.Disk.Path
	}
	if r.machine.drives(a.Network) {
		devices = append(devices, networkCard(a, "")...)
	}
	return devices, cmdline
}

// start removes the files, which QEMU has opened by now, so that they are not left behind if we are killed.
func (r initramfs) start(context.Context, io.Writer, chan<- error) { r.close() }
func (r initramfs) drain(Ending)                                   {}
func (r initramfs) close()                                         { r.remove() }

// writeCPIO writes the files and their folders in the "newc" format, the only one that the kernel unpacks.
//
// The library cannot write a device's numbers, and we need no device node: the kernel's built-in
// archive has /dev/console, and the agent mounts devtmpfs for the rest.
func writeCPIO(to io.Writer, files []File) error {
	// The library can lose the error of a write. The buffer keeps it until Flush.
	buffer := bufio.NewWriter(to)
	archive := cpio.NewWriter(buffer)
	for _, folder := range folders(files) {
		if err := writeEntry(archive, folder, cpio.TypeDir|0o755, nil); err != nil {
			return err
		}
	}
	for _, file := range files {
		var err error
		if file.Link != "" {
			// The format keeps a link's target as its content. The library's writer ignores Header.Linkname.
			err = writeEntry(archive, file.Path, cpio.TypeSymlink|0o777, []byte(file.Link))
		} else {
			err = writeEntry(archive, file.Path, cpio.TypeReg|0o755, file.Data)
		}
		if err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return buffer.Flush()
}

func writeEntry(archive *cpio.Writer, guestPath string, mode cpio.FileMode, content []byte) error {
	header := &cpio.Header{Name: guestPath[1:], Mode: mode, Links: 1, Size: int64(len(content))}
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err := archive.Write(content)
	return err
}

// folders lists the folders above the files, parents first. The kernel creates none that an archive leaves out.
func folders(files []File) []string {
	var all []string
	for _, file := range files {
		for folder := path.Dir(file.Path); len(folder) > 1; folder = path.Dir(folder) {
			all = append(all, folder)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
