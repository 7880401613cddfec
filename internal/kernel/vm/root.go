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
	"strconv"
	"strings"
	"syscall"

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
func writeCPIO(to io.Writer, files []File) error {
	w := bufio.NewWriter(to)
	pad := func(length int) string { return "\x00\x00\x00"[:-length&3] }
	entry := func(name string, mode int, data []byte) {
		// After the magic: inode, mode, owner, group, links, time, size, four device numbers, name size, checksum.
		header := fmt.Sprintf("070701%08x%08x%016x%08x%08x%08x%032x%08x%08x%s\x00", 0, mode, 0, 1, 0, len(data), 0, len(name)+1, 0, name)
		fmt.Fprintf(w, "%s%s%s%s", header, pad(len(header)), data, pad(len(data)))
	}
	made := map[string]bool{"/": true}
	var makeFolder func(string)
	makeFolder = func(folder string) {
		if !made[folder] {
			made[folder] = true
			makeFolder(path.Dir(folder))
			entry(folder[1:], syscall.S_IFDIR|0o755, nil)
		}
	}
	for _, file := range files {
		makeFolder(path.Dir(file.Path))
		if file.Link != "" {
			entry(file.Path[1:], syscall.S_IFLNK|0o777, []byte(file.Link))
		} else {
			entry(file.Path[1:], syscall.S_IFREG|0o755, file.Data)
		}
	}
	entry("TRAILER!!!", 0, nil)
	return w.Flush()
}
