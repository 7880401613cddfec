// Package patch reads, applies and writes unified diffs, and makes them from a model's edits.
package patch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/text"
)

// maxPatch is far above any fix for one crash.
const maxPatch = 4 << 20

// Change is what a patch does to one file. Before is nil for a new file, and After for a deleted one.
type Change struct {
	Path          string
	Before, After []byte
}

// Refusal says why a patch cannot be applied.
type Refusal struct {
	Reason string
	// Escapes means that the patch reaches, or could reach, outside the tree.
	Escapes bool
}

func (r *Refusal) Error() string { return r.Reason }

var (
	hasDiff = regexp.MustCompile(`(?m)^(@@ -\d|diff --git )`)
	// A diff of CRLF files has CRs only in its hunks' lines. One saved as CRLF has them in its headers too.
	savedAsCRLF = regexp.MustCompile(`(?m)^\+\+\+ .*\r$`)
	coloured    = regexp.MustCompile(`(?m)^\x1b\[[\d;]*m\+\+\+ `)
	colour      = regexp.MustCompile(`\x1b\[[\d;]*m`)
	fileHeader  = regexp.MustCompile(`(?m)^--- ([^\t\n]+).*\n\+\+\+ ([^\t\n]+).*\n@@ `)
	gitHeader   = regexp.MustCompile(`(?m)^diff --git (\S+) (\S+)$`)
)

// withPrefixes adds a/ and b/ to a diff that lacks them, as git's diff.noprefix and `diff -u x.c.orig x.c` make.
func withPrefixes(diff []byte) []byte {
	bare := slices.ContainsFunc(fileHeader.FindAllSubmatch(diff, -1), func(names [][]byte) bool {
		before, after := strings.TrimSuffix(string(names[1]), ".orig"), string(names[2])
		return before == after && !strings.HasPrefix(after, "a/") && !strings.HasPrefix(after, "b/")
	})
	if !bare {
		return diff
	}
	prefixed := func(prefix string, name []byte) string {
		if name[0] == '/' {
			return string(name)
		}
		return prefix + strings.TrimPrefix(strings.TrimSuffix(string(name), ".orig"), "./")
	}
	return fileHeader.ReplaceAllFunc(gitHeader.ReplaceAll(diff, []byte("diff --git a/$1 b/$2")), func(header []byte) []byte {
		names := fileHeader.FindSubmatch(header)
		return fmt.Appendf(nil, "--- %s\n+++ %s\n@@ ", prefixed("a/", names[1]), prefixed("b/", names[2]))
	})
}

// Read reads a diff, or a mail that holds one, and undoes what editors do to such files. "-" is standard input.
func Read(path string) ([]byte, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, fault.Setup("%v; check the path of the patch", err)
		}
		defer file.Close()
	}
	diff, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxPatch+1))
	size := len(diff)
	if coloured.Match(diff) {
		diff = colour.ReplaceAll(diff, nil)
	}
	switch {
	case err != nil:
		return nil, fault.Setup("%v; check the path of the patch", err)
	case size > maxPatch:
		return nil, fault.Setup("%s is over %d MiB; give only the fix", path, maxPatch>>20)
	case !hasDiff.Match(diff):
		return nil, fault.Setup("%s holds no unified diff; make one with `git diff` or `git format-patch`", path)
	}
	if savedAsCRLF.Match(diff) {
		diff = bytes.ReplaceAll(diff, []byte("\r\n"), []byte("\n"))
	}
	if !bytes.HasSuffix(diff, []byte("\n")) {
		diff = append(diff, '\n')
	}
	return withPrefixes(diff), nil
}

// Apply patches the files under dir. The error is a *Refusal when the patch is at fault.
func Apply(ctx context.Context, dir string, diff []byte) error {
	_, err := gitApply(ctx, dir, diff)
	return err
}

// Preview works out what a patch does to the files that read gives, which returns fs.ErrNotExist
// for a file that is not there. The error is a *Refusal when the patch is at fault.
func Preview(ctx context.Context, diff []byte, read func(path string) ([]byte, error)) ([]Change, error) {
	scratch, err := os.MkdirTemp("", "code-researcher-patch-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	paths, err := touched(ctx, scratch, diff)
	if err != nil {
		return nil, err
	}
	changes := make([]Change, len(paths))
	for i, path := range paths {
		if changes[i], err = stage(scratch, path, read); err != nil {
			return nil, err
		}
	}
	if err := Apply(ctx, scratch, diff); err != nil {
		return nil, err
	}
	for i, path := range paths {
		if changes[i].After, err = result(scratch, path); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// touched lists the paths that a patch names. The reversed patch gives the old names of renamed files.
func touched(ctx context.Context, dir string, diff []byte) ([]string, error) {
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
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

func stage(scratch, path string, read func(string) ([]byte, error)) (Change, error) {
	if !filepath.IsLocal(path) || slices.Contains(strings.Split(strings.ToLower(path), "/"), ".git") {
		return Change{}, &Refusal{Reason: fmt.Sprintf("%s is outside the source tree", path), Escapes: true}
	}
	before, err := read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Change{Path: path}, nil
	} else if err != nil {
		return Change{}, err
	}
	file := filepath.Join(scratch, path)
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return Change{}, err
	}
	return Change{Path: path, Before: append([]byte{}, before...)}, os.WriteFile(file, before, 0o600)
}

func result(scratch, path string) ([]byte, error) {
	info, err := os.Lstat(filepath.Join(scratch, path))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, &Refusal{Reason: fmt.Sprintf("%s would become a link, which may lead outside the source tree", path), Escapes: true}
	}
	return os.ReadFile(filepath.Join(scratch, path))
}

// bareGit runs outside any repository and reads no settings: dir may hold whatever a build put there.
func bareGit(ctx context.Context, dir string, args ...string) *exec.Cmd {
	git := exec.CommandContext(ctx, "git", args...)
	git.Dir = dir
	git.Env = []string{"GIT_DIR=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "LC_ALL=C"}
	return git
}

func gitApply(ctx context.Context, dir string, diff []byte, flags ...string) (string, error) {
	git := bareGit(ctx, dir, append([]string{"apply", "--whitespace=nowarn"}, flags...)...)
	git.Stdin = bytes.NewReader(diff)
	output, err := git.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		reason := text.Clip(strings.TrimSpace(text.Decode(failed.Stderr)), 2000)
		if failed.Exited() && !strings.Contains(reason, "No space left on device") {
			return "", &Refusal{Reason: reason}
		}
		return "", fmt.Errorf("git apply: %w: %s", err, reason)
	}
	return string(output), err
}
