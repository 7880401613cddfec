// Package sandbox runs untrusted commands in bubblewrap, with bounded time, memory and output.
package sandbox

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Mount makes a folder or file of the host visible to a command.
type Mount struct {
	Host, Guest string
	Writable    bool
}

// Box describes all that a command may see, besides the system's programs and libraries.
type Box struct {
	// Disabled runs commands on the host. They keep the allow-listed environment and the limits.
	Disabled bool
	Mounts   []Mount
	// Hidden lists host folders that must stay unseen even if they lie in a system folder.
	Hidden []string
	// Env holds NAME=value pairs. A later pair overrides an earlier one.
	Env     []string
	Network bool
}

var (
	systemPaths = []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc/alternatives",
		"/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/passwd", "/etc/group", "/etc/os-release",
	}
	networkPaths = []string{
		"/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf",
		"/etc/ssl/certs", "/etc/pki/tls/certs", "/etc/pki/ca-trust",
	}
	baseEnv = []string{
		"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		"HOME=/tmp", "LC_ALL=C.UTF-8", "TERM=dumb",
	}
)

// Check says why bubblewrap cannot run on this machine, if it cannot.
func Check(ctx context.Context) error {
	_, err := Box{}.Run(ctx, Command{Dir: "/", Args: []string{"true"}, Timeout: time.Minute})
	if err != nil && ctx.Err() == nil {
		return fault.Setup("%s; install bubblewrap and allow it user namespaces, "+
			"or pass --no-sandbox to run builds and model-written code unconfined", text.Line(err.Error(), 300))
	}
	return err
}

// Path translates a path under one of the mounts to the path at which a command finds it.
func (b Box) Path(guest string) string {
	if !b.Disabled {
		return guest
	}
	for _, mount := range slices.Backward(b.Mounts) {
		if within(guest, mount.Guest) {
			return mount.Host + strings.TrimPrefix(guest, mount.Guest)
		}
	}
	return guest
}

// SearchPath returns the folders of a command's PATH.
func (b Box) SearchPath() []string {
	var path string
	for _, pair := range slices.Concat(baseEnv, b.Env) {
		if value, ok := strings.CutPrefix(pair, "PATH="); ok {
			path = value
		}
	}
	return filepath.SplitList(path)
}

// Shows reports whether a confined command finds a file of the host at the same path. It ignores Disabled.
func (b Box) Shows(path string) bool {
	for _, mount := range slices.Backward(b.Mounts) {
		if within(path, mount.Guest) {
			return mount.Host == mount.Guest
		}
	}
	holdsPath := func(folder string) bool { return within(path, folder) }
	return slices.ContainsFunc(systemPaths, holdsPath) && !slices.ContainsFunc(b.Hidden, holdsPath)
}

// bubblewrapArgs returns the arguments that go before a command to confine it.
func (b Box) bubblewrapArgs(dir string) []string {
	if b.Disabled {
		return nil
	}
	// Bubblewrap is looked for on our own PATH, since the command's PATH has only the system's folders.
	program, _ := exec.LookPath("bwrap")
	program = cmp.Or(program, "bwrap")
	args := []string{program, "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"}
	visible := systemPaths
	if b.Network {
		args = append(args, "--share-net")
		visible = slices.Concat(systemPaths, networkPaths)
	}
	for _, path := range visible {
		args = append(args, "--ro-bind-try", path, path)
	}
	for _, path := range b.Hidden {
		if _, err := os.Stat(path); err == nil && within(path, "/usr") {
			args = append(args, "--tmpfs", path)
		}
	}
	args = append(args, "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp")
	for _, mount := range b.Mounts {
		bind := "--ro-bind"
		if mount.Writable {
			bind = "--bind"
		}
		args = append(args, bind, mount.Host, mount.Guest)
	}
	return append(args, "--chdir", dir, "--")
}

func within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, folder+"/")
}
