package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/code-researcher/code-researcher/internal/fault"
)

// Entry is a file, a symbolic link or a submodule in a commit's tree.
type Entry struct {
	Path, ID string
	Mode     filemode.FileMode
}

var errNeedsGit = errors.New("go-git reads only SHA-1 repositories")

// ReadFile returns a file's bytes at a commit, given by its full id.
// The error is fs.ErrNotExist if path is absent, a folder or a submodule.
func (r *Repo) ReadFile(ctx context.Context, commit, path string) ([]byte, error) {
	if content, err := r.readWithGoGit(commit, path); err == nil {
		return content, nil
	}
	// go-git also fails on layouts that it does not know, so only git can say that a file is absent.
	absent := &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	if !fs.ValidPath(strings.ToValidUTF8(path, "_")) || strings.Contains(path, "\x00") {
		return nil, absent
	}
	entries, err := r.listTree(ctx, commit, "--", path)
	if err != nil {
		return nil, err
	}
	if len(entries) != 1 || entries[0].Path != path || !entries[0].Mode.IsFile() {
		return nil, absent
	}
	var content []byte
	err = r.Blobs(ctx, []string{entries[0].ID}, func(_ int, blob []byte) error {
		content = blob
		return nil
	})
	return content, err
}

func (r *Repo) readWithGoGit(commit, path string) ([]byte, error) {
	if !r.sha1 {
		return nil, errNeedsGit
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	c, err := object.GetCommit(r.store, plumbing.NewHash(commit))
	if err != nil {
		return nil, err
	}
	file, err := c.File(path)
	if err != nil {
		return nil, err
	}
	content, err := file.Contents()
	return []byte(content), err
}

// Entries lists a commit's whole tree, submodules included, sorted by path.
func (r *Repo) Entries(ctx context.Context, commit string) ([]Entry, error) {
	return r.listTree(ctx, "-r", commit)
}

func (r *Repo) listTree(ctx context.Context, args ...string) ([]Entry, error) {
	out, err := r.Output(ctx, append([]string{"ls-tree", "-z", "--full-tree"}, args...)...)
	if err != nil {
		return nil, r.explainMissing(ctx, err)
	}
	entries := make([]Entry, 0, bytes.Count(out, []byte{0}))
	for record := range strings.FieldsFuncSeq(string(out), func(c rune) bool { return c == 0 }) {
		// A record is "MODE TYPE ID<tab>PATH".
		details, path, _ := strings.Cut(record, "\t")
		octal, typeAndID, _ := strings.Cut(details, " ")
		_, id, _ := strings.Cut(typeAndID, " ")
		mode, err := filemode.New(octal)
		if err != nil {
			return nil, fmt.Errorf("git ls-tree printed %q: %w", record, err)
		}
		entries = append(entries, Entry{Path: path, ID: id, Mode: mode})
	}
	return entries, nil
}

// Blobs calls each with the content of every object in ids, in order. each may keep the content.
func (r *Repo) Blobs(ctx context.Context, ids []string, each func(i int, content []byte) error) error {
	return r.BlobsUpTo(ctx, ids, math.MaxInt, each)
}

// BlobsUpTo is Blobs, but gives nil for an object of more than limit bytes.
func (r *Repo) BlobsUpTo(ctx context.Context, ids []string, limit int, each func(i int, content []byte) error) error {
	if len(ids) == 0 {
		return nil
	}
	return r.Stream(ctx, ids, []string{"cat-file", "--batch", "--buffer"}, func(out *bufio.Reader) error {
		for i, id := range ids {
			content, err := readObject(out, limit)
			if err != nil {
				return r.explainMissing(ctx, fmt.Errorf("reading object %s: %w", id, err))
			}
			if err := each(i, content); err != nil {
				return err
			}
		}
		return nil
	})
}

// readObject reads one answer of git cat-file --batch: a header, the content, and a line end.
func readObject(out *bufio.Reader, limit int) ([]byte, error) {
	header, err := out.ReadString('\n')
	if err != nil {
		return nil, err
	}
	var id, kind string
	var size int
	if _, err := fmt.Sscan(header, &id, &kind, &size); err != nil {
		return nil, fmt.Errorf("git answered %q", strings.TrimSpace(header))
	}
	if size > limit {
		_, err := out.Discard(size + 1)
		return nil, err
	}
	content := make([]byte, size+1)
	_, err = io.ReadFull(out, content)
	return content[:size], err
}

// explainMissing turns a failed read in a partial clone into an error that names the cure.
func (r *Repo) explainMissing(ctx context.Context, err error) error {
	if r.Partial(ctx) {
		return fault.Pause(fault.Setup("%s is a partial clone and lacks files of this commit (%w); "+
			"clone it again without --filter", r.Dir, err))
	}
	return err
}
