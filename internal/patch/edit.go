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

	"github.com/code-researcher/code-researcher/internal/text"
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

// splice replaces the lines from index from up to, but not including, index to.
type splice struct {
	from, to int
	with     string
}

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
		return Change{}, refuse("the repository has no file %s (the harness, generated files and submodules cannot be edited)", file)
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
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	style, done := styleOf(lines), 0
	var after []string
	for _, next := range splices {
		if next.from < done {
			return Change{}, refuse("two edits of %s overlap at line %d; make them one", file, next.from+1)
		}
		after, done = slices.Concat(after, lines[done:next.from], style.rewrite(lines[next.from:next.to], next.with)), next.to
	}
	return Change{Path: file, Before: append([]byte{}, before...), After: style.join(append(after, lines[done:]...))}, nil
}

func (s Source) locate(edit Edit, lines []string) (splice, error) {
	switch edit.Kind {
	case Symbol:
		return s.locateSymbol(edit)
	case Replace:
		return locateLines(edit, lines)
	case Insert:
		if edit.Line < 0 || edit.Line > len(lines) {
			return splice{}, refuse("%s has %d lines, so nothing can go after line %d", edit.File, len(lines), edit.Line)
		}
		return splice{edit.Line, edit.Line, edit.New}, nil
	}
	return splice{}, refuse("%s exists already; edit it with <symbol>, <replace> or <insert>", edit.File)
}

func (s Source) locateSymbol(edit Edit) (splice, error) {
	all, err := s.Extents(edit.File)
	if err != nil {
		return splice{}, err
	}
	words := strings.Fields(edit.Name) // "struct ring" is ring
	name := words[len(words)-1]
	var names, places []string
	var named, holding []Extent
	for _, extent := range all {
		names = append(names, extent.Name)
		if extent.Name != name && !strings.HasSuffix(extent.Name, "::"+name) && !strings.HasSuffix(name, "::"+extent.Name) ||
			slices.ContainsFunc(named, func(e Extent) bool { return e.Start == extent.Start && e.End == extent.End }) {
			continue
		}
		named, places = append(named, extent), append(places, fmt.Sprint(extent.Start))
		if extent.Start <= edit.Line && edit.Line <= extent.End {
			holding = append(holding, extent)
		}
	}
	if len(holding) == 1 {
		named = holding
	}
	switch len(named) {
	case 0:
		return splice{}, refuse("%s has no definition of %s (%s); to add a definition use <insert>, and to change a prototype use <replace>",
			edit.File, name, text.Suggest(name, names))
	case 1:
		return splice{named[0].Start - 1, named[0].End, edit.New}, nil
	}
	return splice{}, refuse("%s defines %s at lines %s; give one of those as start_line", edit.File, name, strings.Join(places, " and "))
}

// locateLines finds whole lines, whatever their white space.
func locateLines(edit Edit, lines []string) (splice, error) {
	squeeze := func(lines []string) []string {
		squeezed := make([]string, len(lines))
		for i, line := range lines {
			squeezed[i] = strings.Join(strings.Fields(text.Decode([]byte(line))), " ")
		}
		return squeezed
	}
	have, want := squeeze(lines), squeeze(strings.Split(edit.Old, "\n"))
	var places []int
	for i := 0; i+len(want) <= len(have); i++ {
		if slices.Equal(have[i:i+len(want)], want) {
			places = append(places, i+1)
		}
	}
	holding := slices.DeleteFunc(slices.Clone(places), func(first int) bool { return edit.Line < first || edit.Line >= first+len(want) })
	if len(holding) == 1 {
		places = holding
	}
	if len(places) == 1 {
		return splice{places[0] - 1, places[0] - 1 + len(want), edit.New}, nil
	} else if len(places) > 1 {
		return splice{}, refuse("the <old> text is in %s at lines %v; give one of those as line, or quote more", edit.File, places[:min(len(places), 20)])
	}
	if absent := slices.IndexFunc(want, func(line string) bool { return !slices.Contains(have, line) }); absent >= 0 {
		return splice{}, refuse("%s has no line %q; <old> must hold whole lines as they are, without line numbers", edit.File, text.Clip(want[absent], 200))
	}
	return splice{}, refuse("the lines of <old> do not follow one another in %s; leave none out, not even blank ones", edit.File)
}
