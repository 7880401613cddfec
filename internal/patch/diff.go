package patch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/code-researcher/code-researcher/internal/state"
)

// indexLine is dropped, since it gives the ids and modes of the scratch files, which need not be the repository's.
var indexLine = regexp.MustCompile(`(?m)^index [0-9a-f]+\.\.[0-9a-f]+( \d+)?\n`)

// Diff writes changes as git does.
func Diff(ctx context.Context, changes []Change) ([]byte, error) {
	dir, remove, err := state.Scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	var whole []byte
	for _, change := range changes {
		diff, err := diffFile(ctx, dir, change)
		if err != nil {
			return nil, err
		}
		whole = append(whole, indexLine.ReplaceAll(diff, nil)...)
	}
	return whole, nil
}

// diffFile writes the two sides of a change under dir/a and dir/b, whose names then serve as the diff's prefixes.
func diffFile(ctx context.Context, dir string, change Change) ([]byte, error) {
	before, err := writeSide(dir, "a/"+change.Path, change.Before)
	if err != nil {
		return nil, err
	}
	after, err := writeSide(dir, "b/"+change.Path, change.After)
	if err != nil {
		return nil, err
	}
	args := []string{"diff", "--no-index", "--text"}
	if change.Before == nil {
		// git names a new file's missing side after the other, so that one must have no folder of ours in it.
		dir = filepath.Join(dir, "b")
		args = append(args, "--src-prefix=a/", "--dst-prefix=b/", "--", before, change.Path)
	} else {
		args = append(args, "--src-prefix=", "--dst-prefix=", "--", before, after)
	}
	diff, err := runGit(ctx, dir, nil, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 { // the files differ
		return diff, nil
	}
	return nil, fmt.Errorf("git diff of %s: %w", change.Path, err)
}

// writeSide returns the name under which git is to read the content.
func writeSide(dir, name string, content []byte) (string, error) {
	if content == nil {
		return os.DevNull, nil
	}
	return name, writeFile(filepath.Join(dir, name), content)
}
