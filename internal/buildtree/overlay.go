package buildtree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
)

// mountScript mounts the layers in its first argument under the folder in its second, prints a dot, and waits for
// its input to close. "volatile" spares the disk from being flushed for files that are about to be thrown away.
// With an index, a folder could not be mounted again while its last mount was still being taken down.
const mountScript = `mount -t overlay -o "userxattr,volatile,index=off,lowerdir=$1,upperdir=$2,workdir=staging" ` +
	`overlay merged && printf . && read -r _`

// overlay is a copy-on-write view of a build, mounted in a user namespace of its own, which needs no privilege.
// Only our open files keep it alive, so it goes when we do. It is the sandbox.Place of its commands.
type overlay struct {
	// mountPoint is its path in the namespace.
	mountPoint                          string
	userNamespace, mountNamespace, root *os.File
	nsenter                             string
}

// mountOverlay shows the layers, of which the first is on top. What is written goes to the folder upper.
func mountOverlay(ctx context.Context, upper Dirs, layers []Dirs) (_ *overlay, err error) {
	parent := filepath.Dir(string(upper))
	o := &overlay{mountPoint: filepath.Join(parent, "merged")}
	if o.nsenter, err = exec.LookPath("nsenter"); err != nil {
		return nil, err
	}
	// A volatile mount marks its staging folder as unfit for another.
	if err := RemoveAll(o.staging()); err != nil {
		return nil, err
	}
	for _, folder := range []string{string(upper), o.mountPoint, o.staging()} {
		if err := os.MkdirAll(folder, 0o755); err != nil {
			return nil, err
		}
	}
	// Relative paths are of our own making, and have no comma or colon to upset the mount's options.
	relative := make([]string, len(layers))
	for i, layer := range layers {
		if relative[i], err = filepath.Rel(parent, string(layer)); err != nil {
			return nil, err
		}
	}
	cmd := exec.CommandContext(ctx, "unshare", "--user", "--map-root-user", "--mount",
		"sh", "-c", mountScript, "sh", strings.Join(relative, ":"), filepath.Base(string(upper)))
	cmd.Dir = parent
	cmd.Env = []string{"PATH=" + os.Getenv("PATH") + ":/usr/bin:/bin", "LC_ALL=C"}
	if err := o.adopt(cmd); err != nil {
		o.close()
		return nil, errors.Join(ctx.Err(), err)
	}
	return o, nil
}

// adopt runs the process that mounts the overlay for just as long as it takes to open its namespaces.
func (o *overlay) adopt(cmd *exec.Cmd) error {
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	if _, err = io.ReadFull(output, make([]byte, 1)); err == nil {
		err = o.open(fmt.Sprintf("/proc/%d/", cmd.Process.Pid))
	}
	input.Close()
	_ = cmd.Wait() // it always fails, at the end of its input
	if err != nil && complaint.Len() > 0 {
		return fmt.Errorf("%.300s", bytes.TrimSpace(complaint.Bytes()))
	}
	return err
}

func (o *overlay) open(process string) (err error) {
	if o.userNamespace, err = os.Open(process + "ns/user"); err != nil {
		return err
	}
	if o.mountNamespace, err = os.Open(process + "ns/mnt"); err != nil {
		return err
	}
	o.root, err = os.Open(process + "cwd/merged")
	return err
}

// pathOf names an open file in a way that our children can use too.
func pathOf(file *os.File) string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd()) }

// dirs is where we find the files from outside the namespace.
func (o *overlay) dirs() Dirs { return Dirs(pathOf(o.root)) }

func (o *overlay) Enter(context.Context) (launcher []string, leave func() error, err error) {
	launcher = []string{
		o.nsenter, "--preserve-credentials",
		"--user=" + pathOf(o.userNamespace), "--mount=" + pathOf(o.mountNamespace), "--",
	}
	return launcher, func() error { return nil }, nil
}

func (o *overlay) Inside(path string) string {
	if rest, ok := strings.CutPrefix(path, pathOf(o.root)+"/"); ok {
		return filepath.Join(o.mountPoint, rest)
	}
	return path
}

func (o *overlay) close() {
	for _, file := range []*os.File{o.root, o.mountNamespace, o.userNamespace} {
		file.Close() // a nil file allows this
	}
	// The kernel leaves a folder there that not even its owner can read, and on which `rm -r` would fail.
	_ = RemoveAll(o.staging())
}

func (o *overlay) staging() string { return filepath.Join(filepath.Dir(o.mountPoint), "staging") }

// CheckOverlays says why copies cannot be overlays in the pool's state folder, if they cannot. They are then made
// file by file.
func (p *Pool) CheckOverlays(ctx context.Context) error {
	p.overlayCheck.Do(func() { p.overlayTrouble = tryOverlay(context.WithoutCancel(ctx), p.dir) })
	return p.overlayTrouble
}

// tryOverlay replaces a folder from within the sandbox, since some file systems take the mount and fail at that.
func tryOverlay(ctx context.Context, dir state.Dir) error {
	own, err := newFolder(dir.Join(state.Locks))
	if err != nil {
		return err
	}
	defer own.remove()
	lower := Dirs(own.join("lower"))
	if err := os.MkdirAll(filepath.Join(lower.Src(), "old", "inner"), 0o755); err != nil {
		return err
	}
	o, err := mountOverlay(ctx, Dirs(own.join(filesName)), []Dirs{lower})
	if err != nil {
		return err
	}
	defer o.close()
	box := sandbox.Box{Place: o, Mounts: []sandbox.Mount{{Host: o.dirs().Src(), Guest: "/src", Writable: true}}}
	result, err := box.Run(ctx, sandbox.Command{
		Dir: "/src", Args: sandbox.Shell("rm -r old && mkdir old && test ! -e old/inner"), Timeout: time.Minute,
	})
	if err == nil && !result.OK() {
		return fmt.Errorf("a folder in an overlay cannot be replaced: %.300s", result.Output)
	}
	return err
}
