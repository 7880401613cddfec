// Package patch reads, applies and writes unified diffs, and makes them from a model's edits.
package patch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/state"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Change is what a patch does to one file. Before is nil for a new file, and After for a deleted one.
type Change struct {
	Path          string
	Before, After []byte
	// Mended means that the patch's white space had to be restored, so that git would not apply it as it is.
	Mended bool
}

// Refusal says why a patch cannot be applied.
type Refusal struct {
	Reason string
	// Escapes means that the patch reaches, or could reach, outside the tree.
	Escapes bool
}

func (r *Refusal) Error() string { return r.Reason }

// Apply patches the files under dir. The error is a *Refusal when the patch is at fault.
// If git refuses the patch, what a web page does to white space is undone, and git is asked again.
func Apply(ctx context.Context, dir string, diff []byte) error {
	_, err := apply(ctx, dir, diff)
	return err
}

// apply also reports whether the patch had to be mended.
func apply(ctx context.Context, dir string, diff []byte) (mended bool, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return false, err
	}
	defer root.Close()
	read := textReader(root)
	loose := readLoosely(diff)
	var first *Refusal
	if !loose.oddHeaders && !loose.addsStray(read) {
		if _, err := gitApply(ctx, dir, diff); !errors.As(err, &first) {
			return false, err
		}
	}
	if err := loose.mend(read); err != nil {
		return false, err
	}
	_, err = gitApply(ctx, dir, loose.bytes())
	if second, ok := errors.AsType[*Refusal](err); ok {
		return false, &Refusal{Reason: cmp.Or(first, second).Reason + oddHint(diff)}
	}
	return true, err
}

// textReader reads each regular file once. It gives nothing for any other path, and leaves it to git to say why.
func textReader(root *os.Root) func(path string) string {
	texts := map[string]string{}
	return func(path string) string {
		if _, done := texts[path]; done {
			return texts[path]
		}
		if info, err := root.Lstat(path); err == nil && info.Mode().IsRegular() {
			content, _ := root.ReadFile(path)
			texts[path] = string(content)
		}
		return texts[path]
	}
}

// Preview works out what a patch does to the files that read gives, which returns fs.ErrNotExist
// for a file that is not there. The error is a *Refusal when the patch is at fault.
func Preview(ctx context.Context, diff []byte, read func(path string) ([]byte, error)) ([]Change, error) {
	dir, remove, err := state.Scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	paths, err := touchedPaths(ctx, dir, diff)
	if err != nil {
		return nil, err
	}
	changes := make([]Change, len(paths))
	for i, path := range paths {
		if changes[i], err = stage(dir, path, read); err != nil {
			return nil, err
		}
	}
	mended, err := apply(ctx, dir, diff)
	if err != nil {
		return nil, err
	}
	for i, path := range paths {
		changes[i].Mended = mended
		if changes[i].After, err = readResult(dir, path); err != nil {
			return nil, err
		}
	}
	// A name that was mended leaves a path that never had a file.
	return slices.DeleteFunc(changes, func(c Change) bool { return c.Before == nil && c.After == nil }), nil
}

// touchedPaths lists the paths that Apply may change, whether it takes the patch as it is or mends it.
func touchedPaths(ctx context.Context, dir string, diff []byte) ([]string, error) {
	paths, err := namedPaths(ctx, dir, diff)
	refusal, refused := errors.AsType[*Refusal](err)
	if err != nil && !refused {
		return nil, err
	}
	if mended := readLoosely(diff).bytes(); !bytes.Equal(mended, diff) {
		more, err := namedPaths(ctx, dir, mended)
		if err != nil && !errors.As(err, new(*Refusal)) {
			return nil, err
		}
		paths = append(paths, more...)
	}
	if refused && len(paths) == 0 {
		return nil, &Refusal{Reason: refusal.Reason + oddHint(diff)}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// namedPaths lists the paths that git reads in a patch. The reversed patch gives the old names of renamed files.
func namedPaths(ctx context.Context, dir string, diff []byte) ([]string, error) {
	var paths []string
	for _, direction := range []string{"--no-reverse", "--reverse"} {
		listing, err := gitApply(ctx, dir, diff, "--numstat", "-z", direction)
		if err != nil {
			return nil, err
		}
		for row := range strings.SplitSeq(listing, "\x00") {
			if columns := strings.SplitN(row, "\t", 3); len(columns) == 3 {
				paths = append(paths, columns[2])
			}
		}
	}
	return paths, nil
}

// stage copies a file into dir for git to patch, and returns its change with only Before filled in.
func stage(dir, path string, read func(string) ([]byte, error)) (Change, error) {
	if !filepath.IsLocal(path) || slices.Contains(strings.Split(strings.ToLower(path), "/"), ".git") {
		return Change{}, &Refusal{Reason: fmt.Sprintf("%s is outside the source tree", path), Escapes: true}
	}
	before, err := read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Change{Path: path}, nil
	}
	if err != nil {
		return Change{}, err
	}
	if err := writeFile(filepath.Join(dir, path), before); err != nil {
		return Change{}, err
	}
	return Change{Path: path, Before: nonNil(before)}, nil
}

// nonNil keeps an empty file apart from an absent one.
func nonNil(content []byte) []byte { return append([]byte{}, content...) }

func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}

// readResult returns a patched file, or nil if the patch deleted it.
func readResult(dir, path string) ([]byte, error) {
	info, err := os.Lstat(filepath.Join(dir, path))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		reason := fmt.Sprintf("%s would become a link, which may lead outside the source tree", path)
		return nil, &Refusal{Reason: reason, Escapes: true}
	}
	return os.ReadFile(filepath.Join(dir, path))
}

// runGit runs outside any repository and reads no settings, because dir may hold whatever a build put there.
func runGit(ctx context.Context, dir string, stdin []byte, args ...string) ([]byte, error) {
	if err := git.Check(); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = dir
	cmd.Stdin = bytes.NewReader(stdin)
	cmd.Env = []string{"GIT_DIR=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "LC_ALL=C"}
	return cmd.Output()
}

// gitApply blames the patch for a failure, unless git was killed or the disk is full.
func gitApply(ctx context.Context, dir string, diff []byte, flags ...string) (string, error) {
	output, err := runGit(ctx, dir, diff, append([]string{"apply", "--whitespace=nowarn"}, flags...)...)
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return string(output), err
	}
	reason := text.Clip(strings.TrimSpace(text.Decode(exit.Stderr)), 2000)
	if exit.Exited() && !strings.Contains(reason, "No space left on device") {
		return "", &Refusal{Reason: reason}
	}
	return "", fmt.Errorf("git apply: %w: %s", err, reason)
}
