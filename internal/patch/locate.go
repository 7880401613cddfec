package patch

import (
	"slices"
	"strconv"
	"strings"

	"github.com/code-researcher/code-researcher/internal/text"
)

// maxPlaces is how many matches of an ambiguous edit the model is told of.
const maxPlaces = 20

// A splice replaces lines[start:end].
type splice struct {
	start, end  int
	replacement string
}

// locate finds the lines that an edit of an existing file replaces.
func (s Source) locate(edit Edit, lines []string) (splice, error) {
	switch edit.Kind {
	case Symbol:
		return s.locateSymbol(edit)
	case Replace:
		return locateLines(edit, lines)
	case Insert:
		if edit.Line < 0 || edit.Line > len(lines) {
			return splice{}, refuse("%s has %d lines, so nothing can go after line %d",
				edit.File, len(lines), edit.Line)
		}
		return splice{edit.Line, edit.Line, edit.New}, nil
	}
	return splice{}, refuse("%s exists already; edit it with <symbol>, <replace> or <insert>", edit.File)
}

func (s Source) locateSymbol(edit Edit) (splice, error) {
	extents, err := s.Extents(edit.File)
	if err != nil {
		return splice{}, err
	}
	words := strings.Fields(edit.Name) // "struct ring" is ring
	name := words[len(words)-1]
	var allNames, startLines []string
	var matches []splice
	for _, extent := range extents {
		allNames = append(allNames, extent.Name)
		match := splice{extent.Start - 1, extent.End, edit.New}
		if sameSymbol(extent.Name, name) && !slices.Contains(matches, match) {
			matches = append(matches, match)
			startLines = append(startLines, strconv.Itoa(extent.Start))
		}
	}
	if len(matches) == 0 {
		return splice{}, refuse("%s has no definition of %s (%s); "+
			"to add a definition use <insert>, and to change a prototype use <replace>",
			edit.File, name, text.Suggest(name, allNames))
	}
	if match, ok := choose(matches, edit.Line); ok {
		return match, nil
	}
	return splice{}, refuse("%s defines %s at lines %s; give one of those as start_line",
		edit.File, name, strings.Join(startLines, " and "))
}

// sameSymbol lets either name leave out C++ scopes that the other has.
func sameSymbol(a, b string) bool {
	return a == b || strings.HasSuffix(a, "::"+b) || strings.HasSuffix(b, "::"+a)
}

// locateLines finds whole lines, whatever their white space.
func locateLines(edit Edit, lines []string) (splice, error) {
	have := collapseSpaces(lines)
	want := collapseSpaces(strings.Split(edit.Old, "\n"))
	var matches []splice
	var startLines []int
	for i := 0; i+len(want) <= len(have); i++ {
		if slices.Equal(have[i:i+len(want)], want) {
			matches = append(matches, splice{i, i + len(want), edit.New})
			startLines = append(startLines, i+1)
		}
	}
	if match, ok := choose(matches, edit.Line); ok {
		return match, nil
	}
	if len(matches) > 1 {
		return splice{}, refuse("the <old> text is in %s at lines %v; give one of those as line, or quote more",
			edit.File, startLines[:min(len(startLines), maxPlaces)])
	}
	for _, line := range want {
		if !slices.Contains(have, line) {
			return splice{}, refuse("%s has no line %q; <old> must hold whole lines as they are, without line numbers",
				edit.File, text.Clip(line, 200))
		}
	}
	return splice{}, refuse("the lines of <old> do not follow one another in %s; leave none out, not even blank ones",
		edit.File)
}

func collapseSpaces(lines []string) []string {
	collapsed := make([]string, len(lines))
	for i, line := range lines {
		collapsed[i] = strings.Join(strings.Fields(text.Decode([]byte(line))), " ")
	}
	return collapsed
}

// choose returns the only match, or else the only one that holds the line, which counts from 1.
func choose(matches []splice, line int) (splice, bool) {
	if len(matches) > 1 {
		elsewhere := func(m splice) bool { return line <= m.start || line > m.end }
		matches = slices.DeleteFunc(slices.Clone(matches), elsewhere)
	}
	if len(matches) != 1 {
		return splice{}, false
	}
	return matches[0], true
}
