package buildtree

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/state"
)

// turns is the sandbox.Place of an unconfined command. Makefiles and programs hold the path at which they were built,
// so a copy is moved there for as long as a command runs, and the commands of one tree take turns.
type turns struct {
	tree *Tree
	copy Dirs
}

func (t turns) Enter(ctx context.Context) (launcher []string, leave func() error, err error) {
	work := string(t.tree.path(workName))
	begin := time.Now()
	lock, err := state.Lock(ctx, work)
	if err != nil {
		return nil, nil, err
	}
	t.tree.countWait(begin)
	// A user that was killed has left its copy there.
	if err := RemoveAll(work); err != nil {
		return nil, nil, errors.Join(err, lock.Close())
	}
	if err := os.Rename(string(t.copy), work); err != nil {
		return nil, nil, errors.Join(err, lock.Close())
	}
	return nil, func() error {
		defer lock.Close()
		return os.Rename(work, string(t.copy))
	}, nil
}

func (t turns) Inside(path string) string {
	if rest, ok := strings.CutPrefix(path, string(t.copy)); ok {
		return string(t.tree.path(workName)) + rest
	}
	return path
}
