// Package sandbox runs untrusted commands in bubblewrap, with bounded time, memory and output.
package sandbox

import (
	"context"
	"fmt"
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
	// Root, if set, is the host folder that keeps what a confined command writes outside its mounts.
	// Without one, that is lost when the command ends.
	Root string
	// Image says that Root is a copy of a container image. Commands then see its programs and libraries and none of the
	// host's, and run as its root. Two commands must not run in one such Root at once.
	Image bool
	// Place is set if some of the folders are not where we find them while a command runs.
	Place Place
}

// Place is where a command must be started to find its folders, such as a mount namespace.
type Place interface {
	// Enter returns the arguments that go before a command. leave must be called when the command has ended.
	Enter(ctx context.Context) (launcher []string, leave func() error, err error)
	// Inside translates a path of ours to the one that holds while a command runs there.
	Inside(path string) string
}

const systemPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

var baseEnv = []string{systemPath, "HOME=/tmp", "LC_ALL=C.UTF-8", "TERM=dumb"}

// Check says why bubblewrap cannot run on this machine, if it cannot.
func Check(ctx context.Context) error {
	_, err := Box{}.Run(ctx, Command{Dir: "/", Args: []string{"true"}, Timeout: time.Minute})
	if err != nil && ctx.Err() == nil && !fault.IsSetup(err) {
		return unusable(err)
	}
	return err
}

// unusable adds the cure to the reason why bubblewrap cannot run.
func unusable(reason error) error {
	return fault.Pause(fault.Setup("%s; install bubblewrap and allow it user namespaces (`doctor` says how), "+
		"or pass --no-sandbox to run builds and model-written code unconfined", text.Line(reason.Error(), 300)))
}

// notLaunched explains a command that never started, given what its chain of programs printed.
func (b Box) notLaunched(output []byte) error {
	err := fmt.Errorf("%w: %s", errNotLaunched, output)
	if _, missing := exec.LookPath("bwrap"); missing != nil && !b.Disabled {
		return unusable(err)
	}
	if b.Image && isShellsFault(output) {
		return fault.Setup("the image's shell cannot be started (%s); use an image that has its shell's libraries",
			text.Line(string(output), 300))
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
			return b.inside(mount.Host) + strings.TrimPrefix(guest, mount.Guest)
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
	return !b.Image && IsSystem(path) && !slices.ContainsFunc(b.Hidden, holdsPath)
}

// IsSystem reports whether a path is among the system's programs and libraries.
func IsSystem(path string) bool {
	return slices.ContainsFunc(systemPaths, func(folder string) bool { return within(path, folder) })
}

// inside translates a path of ours to the one at which the box's place has it.
func (b Box) inside(host string) string {
	if b.Place == nil {
		return host
	}
	return b.Place.Inside(host)
}

func within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, folder+"/")
}
