package patch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/code-researcher/code-researcher/internal/state"
)

// indexLine names blobs and modes of the scratch files, which need not be the repository's.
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
		before, errBefore := side(dir, "a", change.Path, change.Before)
		after, errAfter := side(dir, "b", change.Path, change.After)
		if err := errors.Join(errBefore, errAfter); err != nil {
			return nil, err
		}
		prefixes := []string{"--src-prefix=", "--dst-prefix="}
		if change.Before == nil {
			// git names a new file's missing side after the other, so that one must have no folder of ours in it.
			prefixes, after = []string{"--src-prefix=a/", "--dst-prefix=b/"}, change.Path
		}
		git := bareGit(ctx, dir, append(append([]string{"diff", "--no-index", "--text"}, prefixes...), "--", before, after)...)
		if change.Before == nil {
			git.Dir = filepath.Join(dir, "b")
		}
		diff, err := git.Output()
		if git.ProcessState.ExitCode() != 1 { // 1 means that the files differ
			return nil, fmt.Errorf("git diff of %s: %w", change.Path, err)
		}
		whole = append(whole, indexLine.ReplaceAll(diff, nil)...)
	}
	return whole, nil
}

func side(dir, name, path string, content []byte) (string, error) {
	if content == nil {
		return os.DevNull, nil
	}
	file := filepath.Join(dir, name, path)
	return name + "/" + path, errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, content, 0o600))
}
