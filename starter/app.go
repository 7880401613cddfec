package starter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/store"
	"github.com/code-researcher/code-researcher/worker"
)

// app is what all commands share.
type app struct {
	stdout, stderr *os.File
	json           bool
	// resumeHint finishes the message for a Ctrl-C or a full disk, by saying how to go on.
	resumeHint string

	// dir and blobs are set by openState.
	dir   state.Dir
	blobs *store.Store
}

func newApp() *app { return &app{stdout: os.Stdout, stderr: os.Stderr} }

// openState opens the state folder and its store, unless they are open.
func (a *app) openState() error {
	if a.blobs != nil {
		return nil
	}
	opened, err := config.Open(context.Background(), "")
	if err != nil {
		return err
	}
	a.dir = opened.Dir
	a.blobs = opened.Blobs
	return nil
}

// state returns what openState opened.
func (a *app) state() config.State { return config.State{Dir: a.dir, Blobs: a.blobs} }

// newClient returns a client of the open state, which prints its notices and warnings.
func (a *app) newClient(options worker.Options) *worker.Client {
	options.OnNotice = func(message string) { a.say("%s", message) }
	options.OnWarning = func(message string) { a.warn(message) }
	return worker.NewClient(a.state(), options)
}

// openClient opens the state, and returns a client with no further options.
func (a *app) openClient() (*worker.Client, error) {
	if err := a.openState(); err != nil {
		return nil, err
	}
	return a.newClient(worker.Options{}), nil
}

// hintIfDiskFull adds resumeHint to the error of work that stopped for want of room.
func (a *app) hintIfDiskFull(err error) error {
	if errors.Is(err, syscall.ENOSPC) {
		return fmt.Errorf("%w%s", err, a.resumeHint)
	}
	return err
}
