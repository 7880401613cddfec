package vm

import (
	"bufio"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/cavaliergopher/cpio"

	"github.com/code-researcher/code-researcher/internal/state"
)

// AgentSource is the C program that runs jobs in a guest. It must be linked statically.
//
//go:embed guest/agent.c
var AgentSource []byte

const agentPath = Home + "/agent"

func agentFiles(agent []byte, job Job, token string) []File {
	flag := map[bool]string{false: "0", true: "1"}
	words := append([]string{
		token, strconv.FormatInt(job.Duration.Milliseconds(), 10), strconv.FormatInt(job.Patience.Milliseconds(), 10),
		flag[job.Endless], flag[job.Leaks],
	}, job.Args...)
	return []File{{Path: agentPath, Data: agent}, {Path: Home + "/job", Data: []byte(strings.Join(words, "\x00") + "\x00")}}
}

// root is a guest's root file system, and the way in which the agent gets started on it.
type root interface {
	// args returns QEMU's arguments and the kernel's.
	args() (devices []string, cmdline string)
	// start has the agent started in the background, once QEMU is up. It sends why that has not worked yet to trouble.
	start(ctx context.Context, output io.Writer, trouble chan<- error)
	// drain waits until output holds all that a job with this ending printed.
	drain(ending Ending)
	close()
}

func (m Machine) newRoot(files []File) (root, error) {
	if m.Image != "" {
		return newDisk(m.Image, m.SSHKey, files)
	}
	return newInitramfs(files)
}

// initramfs is a root in memory, whose init is the agent.
type initramfs struct {
	path   string
	remove func()
}

func newInitramfs(files []File) (root, error) {
	dir, remove, err := state.Scratch()
	if err != nil {
		return nil, err
	}
	r := initramfs{path.Join(dir, "initramfs.cpio"), remove}
	archive, err := os.Create(r.path)
	if err == nil {
		err = errors.Join(writeCPIO(archive, files), archive.Close())
	}
	if err != nil {
		r.close()
		return nil, fmt.Errorf("write the initramfs: %w", err)
	}
	return r, nil
}

func (r initramfs) args() ([]string, string) {
	return []string{"-initrd", r.path}, "rdinit=" + agentPath
}

// start removes the archive, which QEMU has loaded by now, so that it is not left behind if we are killed.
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
