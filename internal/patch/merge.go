package patch

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os/exec"
	"path/filepath"

	"github.com/code-researcher/code-researcher/internal/state"
)

// Merge carries changes over to other versions of their files, which read gives as for Preview. It leaves out a
// change that those versions have already. The error is a *Refusal if they have changed the same lines otherwise.
func Merge(ctx context.Context, changes []Change, read func(path string) ([]byte, error)) ([]Change, error) {
	dir, remove, err := state.Scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	var carried []Change
	for _, change := range changes {
		current, err := read(change.Path)
		if errors.Is(err, fs.ErrNotExist) {
			current = nil
		} else if err != nil {
			return nil, err
		}
		merged, err := mergeFile(ctx, dir, change, current)
		if err != nil {
			return nil, err
		}
		if !sameFile(merged, current) {
			carried = append(carried, Change{Path: change.Path, Before: current, After: merged})
		}
	}
	return carried, nil
}

// sameFile tells an empty file from none.
func sameFile(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

func mergeFile(ctx context.Context, dir string, change Change, current []byte) ([]byte, error) {
	conflict := &Refusal{Reason: change.Path + " has been changed in the same place"}
	switch {
	case sameFile(current, change.Before), sameFile(current, change.After):
		return change.After, nil
	case current == nil, change.Before == nil, change.After == nil:
		return nil, conflict
	}
	for name, content := range map[string][]byte{"current": current, "before": change.Before, "after": change.After} {
		if err := writeFile(filepath.Join(dir, name), content); err != nil {
			return nil, err
		}
	}
	merged, err := runGit(ctx, dir, nil, "merge-file", "--stdout", "current", "before", "after")
	// git also fails for a binary file, which cannot be merged either.
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return nil, conflict
	}
	return append([]byte{}, merged...), err
}
