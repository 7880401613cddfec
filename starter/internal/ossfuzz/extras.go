package ossfuzz

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/code-researcher/code-researcher/internal/fault"
	"github.com/code-researcher/code-researcher/internal/sandbox"
	"github.com/code-researcher/code-researcher/internal/state"
)

// extras is what a Dockerfile has done to its copy of the repository, such as putting a fuzz target into it.
// The user's checkout covers that copy, so the case must do the same again.
type extras struct {
	// isClone is true if the copy has a .git, which build.sh may then rely on.
	isClone bool
	// added has the new files and empty folders.
	added []string
	// diff has the edits to committed files.
	diff []byte
}

// imageCopy is the image's copy of the repository.
type imageCopy struct {
	dir  string
	repo repository
	// workTree, if set, is the folder that the Dockerfile copied. What came from there is not the Dockerfile's doing,
	// and may be the user's uncommitted fix or old objects.
	workTree string
}

func (c imageCopy) findExtras(ctx context.Context) (extras, error) {
	if !exists(c.dir) {
		return extras{}, nil
	}
	info, err := os.Lstat(filepath.Join(c.dir, ".git"))
	found := extras{isClone: err == nil && info.IsDir()}
	known := slices.Clone(c.repo.paths)
	if found.isClone {
		tracked, err := c.gitList(ctx, "ls-files", "-z", "--recurse-submodules")
		if err != nil {
			return found, err
		}
		known = append(known, tracked...)
		if found.diff, err = c.edits(ctx); err != nil {
			return found, err
		}
	}
	slices.Sort(known)
	found.added, err = c.filesBesides(known)
	return found, err
}

// edits returns a diff of the changes to those files that the user's commit has too.
func (c imageCopy) edits(ctx context.Context) ([]byte, error) {
	diff := []string{"diff", "--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules", "--diff-filter=M"}
	changed, err := c.gitList(ctx, slices.Concat(diff, []string{"--name-only", "-z", "HEAD"})...)
	changed = slices.DeleteFunc(changed, func(file string) bool {
		return !slices.Contains(c.repo.paths, file) || c.isAsInWorkTree(file)
	})
	if err != nil || len(changed) == 0 {
		return nil, err
	}
	options := []string{"--binary", "--src-prefix=a/", "--dst-prefix=b/", "HEAD", "--"}
	return c.git(ctx, slices.Concat(diff, options, changed)...)
}

func (c imageCopy) isAsInWorkTree(file string) bool {
	if c.workTree == "" {
		return false
	}
	copied, err := fs.ReadFile(rootFS(c.dir), file)
	original, originalErr := os.ReadFile(filepath.Join(c.workTree, file))
	return err == nil && originalErr == nil && bytes.Equal(copied, original)
}

// rootFS is a folder in which no link leads out.
type rootFS string

func (r rootFS) Open(name string) (fs.File, error) { return os.OpenInRoot(string(r), name) }

// filesBesides returns the files and empty folders that are not among the sorted paths.
func (c imageCopy) filesBesides(known []string) ([]string, error) {
	var added []string
	err := filepath.WalkDir(c.dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || file == c.dir {
			return err
		}
		name := strings.TrimPrefix(file, c.dir+"/")
		// A folder is known by its own path only if it is a submodule.
		if _, isKnown := slices.BinarySearch(known, name); isKnown || entry.Name() == ".git" {
			return skip(entry)
		}
		if entry.IsDir() {
			if inside, err := os.ReadDir(file); err != nil || len(inside) > 0 {
				return err
			}
		}
		if c.workTree == "" || !exists(filepath.Join(c.workTree, name)) {
			added = append(added, name)
		}
		return nil
	})
	return added, err
}

func skip(entry fs.DirEntry) error {
	if entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

func (c imageCopy) gitList(ctx context.Context, args ...string) ([]string, error) {
	output, err := c.git(ctx, args...)
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 }), err
}

// git runs in the sandbox, since the image's .git may name programs for git to run.
func (c imageCopy) git(ctx context.Context, args ...string) ([]byte, error) {
	scratch, remove, err := state.Scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	// Only this file is shown, so that nothing can take its place.
	output := filepath.Join(scratch, "output")
	if err := os.WriteFile(output, nil, 0o600); err != nil {
		return nil, err
	}
	box := sandbox.Box{Mounts: []sandbox.Mount{
		{Host: c.dir, Guest: "/clone"}, {Host: output, Guest: "/output", Writable: true},
	}}
	// The limit is in blocks of 512 bytes.
	script := sandbox.Shell(`ulimit -f 524288; exec git --literal-pathspecs "$@" >/output`)
	result, err := box.Run(ctx, sandbox.Command{
		Dir: "/clone", Args: slices.Concat(script, []string{"git"}, args), Timeout: 10 * time.Minute,
	})
	if err != nil {
		return nil, err
	}
	if !result.OK() {
		return nil, fault.Setup("git cannot read the image's clone of the repository, to see what the Dockerfile "+
			"has changed there; upgrade git, or cure what it says:\n%s", lastLines(result.Output))
	}
	return os.ReadFile(output)
}

// pack writes some of the copy's files as a compressed archive. They keep their times, which are older than those
// of any checkout, so that make never prefers an object of the image's to the user's source.
func (c imageCopy) pack(names []string, out io.Writer) error {
	compressed := gzip.NewWriter(out)
	archive := tar.NewWriter(compressed)
	for _, name := range names {
		if err := c.packFile(name, archive); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func (c imageCopy) packFile(name string, archive *tar.Writer) error {
	path := filepath.Join(c.dir, name)
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	target, _ := os.Readlink(path) // only a link has one
	header, err := tar.FileInfoHeader(info, target)
	if err != nil {
		return err
	}
	header.Name = name
	if err := archive.WriteHeader(header); err != nil || !info.Mode().IsRegular() {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(archive, file)
	return err
}
