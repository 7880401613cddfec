package starter

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/stretchr/testify/require"
)

// host is a worker with a name and a disk of its own.
type host struct {
	*exec.Cmd
	// disk is what the host has in place of the user's folder. It can write nowhere else but to its own /tmp.
	disk string
	// output is the file that has what the worker printed.
	output string
}

// startHost starts a worker in bubblewrap, and waits until it is working or has failed.
func (c *cluster) startHost(name string, env []string, flags ...string) *host {
	self := testProgram(c.T)
	h := &host{disk: c.TempDir()}
	require.NoError(c, os.Mkdir(filepath.Join(h.disk, "machine"), 0o755))
	args := []string{
		"--ro-bind", "/", "/", "--dev", "/dev", "--bind", "/proc", "/proc", "--tmpfs", "/tmp",
		"--ro-bind", self, self, "--bind", h.disk, c.dir, "--chdir", c.dir,
		"--unshare-uts", "--hostname", name, "--die-with-parent",
		self, "worker",
	}
	h.Cmd = c.command("bwrap", append(args, flags...)...)
	h.Env = env
	h.output = c.daemon(h.Cmd)
	c.waitFor(func() bool { return h.printed("Working as") || h.printed("code-researcher:") })
	return h
}

func (h *host) printed(words string) bool {
	output, _ := os.ReadFile(h.output)
	return bytes.Contains(output, []byte(words))
}

func (h *host) trees() []string {
	folders, _ := filepath.Glob(filepath.Join(h.disk, "state", "trees", "*", "unpatched"))
	return folders
}

// treeHolds reports whether the host is building or judging a patch with some words in it.
func (h *host) treeHolds(words string) bool {
	sources, _ := filepath.Glob(filepath.Join(h.disk, "state", "trees", "*", "copies", "*", "files", "src", "table.c"))
	return slices.ContainsFunc(sources, func(file string) bool {
		source, _ := os.ReadFile(file)
		return bytes.Contains(source, []byte(words))
	})
}

// put makes a file that this host's builds see under $MACHINE.
func (h *host) put(t require.TestingT, name, content string) {
	require.NoError(t, os.WriteFile(filepath.Join(h.disk, "machine", name), []byte(content), 0o644))
}
