package textindex

import (
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"
)

// keptViews bounds the room that views take. One that is dropped costs a listing from git, not a build.
const keptViews = 8

// View is a list of documents with a note of the caller's, saved so that it need not be worked out again.
type View struct {
	Docs []Doc
	Note string
}

type savedView struct {
	Names    []string
	Segments []int32 // for each document, 1 + its index in Names, or 0 for the zero Doc
	Numbers  []int32
	Note     string
}

// LoadView returns the view saved under name, if it and all that it refers to are there and sound.
func (s *Store) LoadView(name string) (View, bool) {
	var saved savedView
	sealed, err := os.ReadFile(filepath.Join(s.dir, "views", name))
	if err != nil || !unpack(sealed, &saved) {
		return View{}, false
	}
	segments := make([]*segment, 1+len(saved.Names))
	for i, segmentName := range saved.Names {
		if segments[1+i], err = s.segment(segmentName); err != nil {
			return View{}, false
		}
	}
	view := View{Docs: make([]Doc, len(saved.Numbers)), Note: saved.Note}
	for i, number := range saved.Numbers {
		view.Docs[i] = Doc{segments[saved.Segments[i]], number}
	}
	return view, true
}

// HasView reports whether the store in a folder has saved a view under name. It may be unsound.
func HasView(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, "views", name))
	return err == nil
}

// SaveView saves a view under name, which must be fit for a file, and drops the oldest views.
func (s *Store) SaveView(name string, view View) error {
	saved := savedView{Note: view.Note}
	ids := map[*segment]int32{nil: 0}
	for _, doc := range view.Docs {
		if _, ok := ids[doc.segment]; !ok {
			saved.Names = append(saved.Names, filepath.Base(doc.segment.file.Name()))
			ids[doc.segment] = int32(len(saved.Names))
		}
		saved.Segments = append(saved.Segments, ids[doc.segment])
		saved.Numbers = append(saved.Numbers, doc.number)
	}
	sealed, err := pack(&saved)
	if err != nil {
		return err
	}
	dir := filepath.Join(s.dir, "views")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	defer dropOldViews(dir)
	return renameio.WriteFile(filepath.Join(dir, name), sealed, 0o600, renameio.WithTempDir(dir))
}

// dropOldViews ignores failures: another process may be dropping the same files.
func dropOldViews(dir string) {
	var views []os.FileInfo
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			continue
		}
		beingWritten := entry.Name()[0] == '.' && time.Since(info.ModTime()) <= time.Hour
		if !beingWritten {
			views = append(views, info)
		}
	}
	slices.SortFunc(views, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range views[min(keptViews, len(views)):] {
		_ = os.Remove(filepath.Join(dir, old.Name()))
	}
}
