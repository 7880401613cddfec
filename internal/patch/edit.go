package patch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Kind is a way of editing. Its value is the element's name in the model's reply.
type Kind string

// The kinds of edit.
const (
	// Symbol rewrites the whole definition Name, which starts at or holds Line.
	Symbol Kind = "symbol"
	// Replace rewrites the lines Old. Line says which, if they occur more than once.
	Replace Kind = "replace"
	// Insert adds lines after Line.
	Insert Kind = "insert"
	// Create adds a file.
	Create Kind = "create"
)

// Edit is one change that a model asked for. Line counts in the unedited file, and is 0 if not given.
type Edit struct {
	Kind       Kind
	File, Name string
	Line       int
	Old, New   string
}

// Extent is where a definition lies, with lines counted from 1 and both ends included.
type Extent struct {
	Name       string
	Start, End int
}

// Source gives the unedited code.
type Source struct {
	// Read returns fs.ErrNotExist for a file that is not there.
	Read    func(file string) ([]byte, error)
	Extents func(file string) ([]Extent, error)
}

func refuse(format string, args ...any) error { return &Refusal{Reason: fmt.Sprintf(format, args...)} }

// Changes carries out edits. The error is a *Refusal, worded for the model, when they are at fault.
func (s Source) Changes(edits []Edit) ([]Change, error) {
	byFile := map[string][]Edit{}
	for _, edit := range edits {
		if !filepath.IsLocal(edit.File) {
			return nil, refuse("%s is not a path inside the repository; give it from the repository's root", edit.File)
		}
		edit.File = path.Clean(edit.File)
		byFile[edit.File] = append(byFile[edit.File], edit)
	}
	var changes []Change
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		change, err := s.change(file, byFile[file])
		if err != nil {
			return nil, err
		}
		if !bytes.Equal(change.Before, change.After) {
			changes = append(changes, change)
		}
	}
	if len(changes) == 0 {
		return nil, refuse("the patch changes nothing")
	}
	return changes, nil
}

func (s Source) change(file string, edits []Edit) (Change, error) {
	before, err := s.Read(file)
	switch {
	case errors.Is(err, fs.ErrNotExist) && len(edits) == 1 && edits[0].Kind == Create:
		return Change{Path: file, After: []byte(edits[0].New + "\n")}, nil
	case errors.Is(err, fs.ErrNotExist):
		return Change{}, refuse("the repository has no file %s "+
			"(the harness, generated files and submodules cannot be edited)", file)
	case err != nil:
		return Change{}, err
	}
	lines := slices.Collect(strings.Lines(string(before)))
	splices := make([]splice, len(edits))
	for i, edit := range edits {
		if splices[i], err = s.locate(edit, lines); err != nil {
			return Change{}, err
		}
	}
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	style := styleOf(lines)
	var after []string
	position := 0
	for _, next := range splices {
		if next.start < position {
			return Change{}, refuse("two edits of %s overlap at line %d; make them one", file, next.start+1)
		}
		after = append(after, lines[position:next.start]...)
		after = append(after, style.rewrite(lines[next.start:next.end], next.replacement)...)
		position = next.end
	}
	after = append(after, lines[position:]...)
	return Change{Path: file, Before: nonNil(before), After: style.join(after)}, nil
}
