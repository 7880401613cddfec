// Package state lays out the folder in which everything between runs is kept.
package state

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/adrg/xdg"
	"github.com/gofrs/flock"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// Variable names the environment variable that moves the folder.
const Variable = "CODE_RESEARCHER_STATE"

// Dir is the state folder, as an absolute path.
type Dir string

// Open creates a state folder if need be. With no folder named, it takes the environment's or else the usual one.
func Open(folder string) (Dir, error) {
	path, err := filepath.Abs(cmp.Or(folder, os.Getenv(Variable), filepath.Join(xdg.StateHome, "code-researcher")))
	if err == nil {
		err = os.MkdirAll(path, 0o700)
	}
	if err != nil {
		return "", fault.Setup("cannot use the state folder: %v; set %s to a folder that you can write to", err, Variable)
	}
	return Dir(path), nil
}

// Host names this folder on this machine, for work that needs what is in the one or on the other.
func (d Dir) Host() string {
	name, _ := os.Hostname() // the folder alone still makes a name
	return fmt.Sprintf("%s-%.4x", name, sha256.Sum256([]byte(d)))
}

// Lock waits for sole use of a path, among goroutines and processes. A process that dies gives up its locks.
func Lock(ctx context.Context, path string) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	_, err := lock.TryLockContext(ctx, 50*time.Millisecond)
	return lock, err
}

// MakeOnce creates the folder at path, whole or not at all, unless it is there. fill is given a path that does not exist yet.
// The folder is safe from `gc` for as long as ctx lasts.
func MakeOnce(ctx context.Context, path string, fill func(draft string) error) error {
	lock, err := Lock(ctx, path)
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(path); err != nil {
		if err := create(path, fill); err != nil {
			return err
		}
	}
	release, err := Use(path)
	if err == nil {
		context.AfterFunc(ctx, release)
	}
	return err
}

func create(path string, fill func(draft string) error) error {
	draft := path + ".draft"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	if err := fill(draft); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
