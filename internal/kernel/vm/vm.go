// Package vm boots Linux kernels in QEMU, runs a program in them and says how that ended.
//
// A guest has no way out to any network. What it did is a Result; an error is the host's fault.
package vm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/code-researcher/code-researcher/internal/kernel/arch"
)

// Machine describes a guest.
type Machine struct {
	Arch arch.Arch
	// Kernel is the path of the architecture's image. Options is its configuration, which says what it can drive.
	Kernel  string
	Options map[string]string
	// Image is the path of a raw disk image that lets root in over SSH. It is never written to.
	// Without one, the guest is a generated initramfs.
	Image string
	// SSHKey is root's private key on Image. Without one, root's password must be empty.
	SSHKey []byte
	// Cmdline follows, and so overrides, the default kernel command line.
	Cmdline  string
	MemoryMB int
	CPUs     int
	Accel    Accel
	// Agent is the program built from AgentSource.
	Agent []byte
	// BootTimeout bounds the time until the guest is ready for its job.
	BootTimeout time.Duration
}

// Home is the guest's folder for a job's files. $CASE_DIR is its subfolder "case".
const Home = "/code-researcher"

// File is a file for the guest. All are executable.
type File struct {
	// Path is absolute.
	Path string
	Data []byte
	// Link makes the file a symbolic link to this path.
	Link string
}

// Job is a command to run in a guest.
type Job struct {
	Files []File
	// Args starts with an absolute path.
	Args []string
	// Duration is how long the command is run again and again, by the guest's clock. It always runs once.
	Duration time.Duration
	// Grace is how long past Duration the first run may take, and how long
	// the command may stay blocked, or survive SIGKILL, before that is a hang.
	Grace time.Duration
	// Endless says that the command need not end by itself.
	Endless bool
	// Once says that the command is not started again if it ends before Duration is over.
	Once bool
	// Leaks asks for a kmemleak scan at the end. A leak counts as a crash.
	Leaks bool
	// ReadyMark, if set, is what an endless command prints once it has set itself up, which it must do within
	// ReadyWithin. Duration is counted from then.
	ReadyMark   string
	ReadyWithin time.Duration
	// Proof, if set, must be found in the output, or the command is taken not to have run.
	Proof *regexp.Regexp
}

// Ending is how a guest's job came to its end.
type Ending string

// The endings of a job.
const (
	// Finished means that the kernel booted, the command ran, and the kernel still answered afterwards.
	Finished Ending = "finished"
	// Crashed means that the kernel printed a report after it had booted.
	Crashed Ending = "crashed"
	// Hung means that the command, or the whole kernel, stopped making progress without a report.
	Hung Ending = "hung"
	// Lost means that the guest reset or powered off without a report.
	Lost Ending = "lost"
	// NoBoot means that the kernel crashed, stopped or hung before it could take the job.
	NoBoot Ending = "no boot"
	// NotRun means that the kernel booted, but could not run the command or the leak scan.
	NotRun Ending = "not run"
)

// Result is what one guest did.
type Result struct {
	Ending Ending
	// Detail says in words why the Ending is not Finished.
	Detail string
	// Console is the end of the kernel's log. Output is the end of what the command printed.
	Console, Output []byte
	// JobConsole is Console without the boot, if the guest got that far.
	JobConsole []byte
	// Status is the exit status of the command's first run, or -1 if that did not end.
	Status int
	// Runs counts the runs of a job that got to its end.
	Runs int
	// Boot is the time until the guest was ready. Ran is the time from then, or from the job's ReadyMark,
	// to the Ending's first sign.
	Boot, Ran time.Duration
}

var errStopAll = errors.New("a guest did not finish")

// RunMany runs the job in n guests at once. It stops them all as soon as one does not finish, and then
// returns that result alone. So a guest that fails to boot is never outvoted by others that pass.
func (m Machine) RunMany(ctx context.Context, job Job, n int) ([]Result, error) {
	results := make([]Result, n)
	var (
		once         sync.Once
		firstFailure []Result
	)
	group, groupCtx := errgroup.WithContext(ctx)
	for i := range results {
		group.Go(func() error {
			result, err := m.Run(groupCtx, job)
			if err != nil {
				return err
			}
			if result.Ending != Finished {
				once.Do(func() { firstFailure = []Result{result} })
				return errStopAll
			}
			results[i] = result
			return nil
		})
	}
	err := group.Wait()
	if firstFailure != nil {
		return firstFailure, nil // err only says that the other guests were stopped
	}
	return results, err
}

// portTries bounds the restarts of a guest whose SSH port another program took first.
const portTries = 5

// Run boots one guest, runs the job in it and stops it.
func (m Machine) Run(ctx context.Context, job Job) (Result, error) {
	for try := 1; ; try++ {
		result, err := m.runOnce(ctx, job)
		if !errors.Is(err, errPortTaken) || try == portTries {
			return result, err
		}
	}
}

func (m Machine) runOnce(ctx context.Context, job Job) (Result, error) {
	token := rand.Text()
	files := append(agentFiles(m.Agent, job, token), job.Files...)
	root, err := m.newRoot(ctx, files)
	if err != nil {
		return Result{}, err
	}
	defer root.close()

	output := new(programOutput)
	guest, err := startQEMU(m.args(root, job.Leaks), output)
	if err != nil {
		return Result{}, fmt.Errorf("start QEMU: %w", err)
	}
	w := newWatcher(token, m.BootTimeout, job.limit(m.Accel))
	w.onFirstLine = func() { root.start(ctx, output, w.startErrors) }
	result := w.watch(ctx, guest.lines)
	root.drain(result.Ending)
	hostErr := guest.stop()
	switch {
	case ctx.Err() != nil:
		return Result{}, ctx.Err()
	case errors.Is(hostErr, errBadKernel):
		result.Detail = hostErr.Error()
	case hostErr != nil && result.Ending != Crashed:
		return Result{}, hostErr
	}
	return output.addTo(result, job), nil
}

// scanAllowance is the time for kmemleak's scans and the pauses between them.
const scanAllowance = 2 * time.Minute

// limit is the time after which a guest that has booted and then kept silent has hung.
// The agent itself waits twice for Grace at most; the rest is our margin.
func (j Job) limit(accel Accel) time.Duration {
	limit := j.ReadyWithin + j.Duration + 2*j.Grace + min(j.Grace, time.Minute)
	if j.Leaks {
		limit += accel.Scale(scanAllowance)
	}
	return limit
}
