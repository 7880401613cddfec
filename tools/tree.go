package tools

import (
	"bytes"
	"context"
	"encoding/hex"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/code-researcher/code-researcher/internal/outline"
	"github.com/code-researcher/code-researcher/tools/internal/textindex"
)

const (
	// filesPerBatch makes segments of about 64 MB from ordinary source.
	filesPerBatch = 4000
	// maxFileSize bounds memory: parsing holds several copies of a file. Linux's largest has 24 MB.
	maxFileSize = 64 << 20
	// binaryProbe is how far git looks for a zero byte before it calls a file text.
	binaryProbe = 8000

	// A file that is not searched is stored as an empty part with one of these labels.
	labelBinary   = "binary"
	labelTooLarge = "too large"
)

// tree is a commit's regular files, sorted by path. A file is known by its position.
type tree struct {
	paths      []string
	roles      []role
	texts      []textindex.Doc // keyed by blob id
	outlines   []textindex.Doc // keyed by blob id, language and revision; zero for files that are not C or C++
	submodules []string
}

func (t *tree) text(file int) textindex.Part { return t.texts[file].Part(0) }

func (t *tree) find(path string) (int, bool) { return slices.BinarySearch(t.paths, path) }

// symbols returns a file's definitions, in order of their first line.
func (t *tree) symbols(file int) ([]outline.Symbol, error) {
	encoded, err := t.outline(file)
	if err != nil {
		return nil, err
	}
	return slices.Collect(outline.Decode(encoded)), nil
}

// outline returns a file's encoded definitions, or nothing if it is not C or C++.
func (t *tree) outline(file int) ([]byte, error) {
	if !t.outlines[file].Stored() {
		return nil, nil
	}
	return t.outlines[file].Part(0).Text()
}

// note encodes, for a saved view, all of a tree that is not a document: a byte for each file's role,
// and then the paths of the files and of the submodules, separated by zero bytes. treeOfViews reads it.
func (t *tree) note() string {
	roles := make([]byte, len(t.roles))
	for i, r := range t.roles {
		roles[i] = byte(r)
	}
	return string(roles) + strings.Join(slices.Concat(t.paths, t.submodules), "\x00")
}

func treeOfViews(texts, outlines textindex.View) *tree {
	n := len(texts.Docs)
	t := &tree{texts: texts.Docs, outlines: outlines.Docs, roles: make([]role, n)}
	for i := range n {
		t.roles[i] = role(texts.Note[i])
	}
	if names := texts.Note[n:]; names != "" {
		all := strings.Split(names, "\x00")
		t.paths = all[:n]
		t.submodules = all[n:]
	}
	return t
}

// loadTree sets s.tree from the commit's saved views, or else indexes the commit and saves them.
func (s *Searcher) loadTree(ctx context.Context) error {
	outlineView := s.commit + "." + outlineRevision
	var outlines textindex.View
	var hasOutlines bool
	var loading sync.WaitGroup
	loading.Go(func() { outlines, hasOutlines = s.outlineStore.LoadView(outlineView) })
	texts, hasTexts := s.textStore.LoadView(s.commit)
	loading.Wait()
	if hasTexts && hasOutlines {
		s.tree.Store(treeOfViews(texts, outlines))
		return nil
	}
	t, err := s.buildTree(ctx)
	if err != nil {
		return err
	}
	s.tree.Store(t)
	if err := s.textStore.SaveView(s.commit, textindex.View{Docs: t.texts, Note: t.note()}); err != nil {
		return err
	}
	return s.outlineStore.SaveView(outlineView, textindex.View{Docs: t.outlines})
}

func (s *Searcher) buildTree(ctx context.Context) (*tree, error) {
	entries, err := s.repo.Entries(ctx, s.commit)
	if err != nil {
		return nil, err
	}
	t := &tree{}
	var blobs []string
	for _, entry := range entries {
		switch {
		case entry.Mode == filemode.Submodule:
			t.submodules = append(t.submodules, entry.Path)
		case entry.Mode.IsFile() && entry.Mode != filemode.Symlink:
			t.paths = append(t.paths, entry.Path)
			t.roles = append(t.roles, roleOf(entry.Path))
			blobs = append(blobs, entry.ID)
		}
	}
	if t.texts, err = s.indexTexts(ctx, blobs); err != nil {
		return nil, err
	}
	if t.outlines, err = s.indexOutlines(ctx, t); err != nil {
		return nil, err
	}
	return t, nil
}

// keyOf turns an object id that git printed into a document's key.
func keyOf(id string) string {
	key, _ := hex.DecodeString(id)
	return string(key)
}

func (s *Searcher) indexTexts(ctx context.Context, blobs []string) ([]textindex.Doc, error) {
	keys := make([]string, len(blobs))
	for i, id := range blobs {
		keys[i] = keyOf(id)
	}
	return s.textStore.Build(ctx, textindex.Job{
		Keys:     keys,
		Batch:    filesPerBatch,
		Progress: func(done, total int) { s.progress("code", done, total) },
		Add: func(ctx context.Context, w *textindex.Writer, files []int) error {
			return s.repo.BlobsUpTo(ctx, pick(blobs, files), maxFileSize, func(i int, content []byte) error {
				if err := w.Begin(keys[files[i]]); err != nil {
					return err
				}
				writeText(w, content)
				return nil
			})
		},
	})
}

// writeText writes a file's one part. content is nil if the file is too large.
func writeText(w *textindex.Writer, content []byte) {
	switch {
	case content == nil:
		w.Part(labelTooLarge)
	case bytes.IndexByte(content[:min(len(content), binaryProbe)], 0) >= 0:
		w.Part(labelBinary)
	default:
		w.Part("")
		w.Lines(textindex.Normalize(content))
	}
}

// pick returns the elements at some positions.
func pick(all []string, positions []int) []string {
	picked := make([]string, len(positions))
	for i, at := range positions {
		picked[i] = all[at]
	}
	return picked
}
