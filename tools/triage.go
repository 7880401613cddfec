package tools

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/outline"
)

const (
	maxSuspects = 11

	widestExcerpt = 41 // the lines shown of the crashing frame
	wideExcerpt   = 21 // of the first frame of another stack
	narrowExcerpt = 9  // of any other frame
	// A function of up to wholeFactor times its excerpt is shown whole, which saves asking for it.
	wholeFactor = 3
)

// Triage maps a report's frames to the source and looks up their history. It does not change the report.
func (s *Searcher) Triage(ctx context.Context, report *Report) (Dossier, error) {
	local := *report
	local.Stacks = slices.Clone(report.Stacks)
	for i := range local.Stacks {
		local.Stacks[i].Frames = slices.Clone(local.Stacks[i].Frames)
	}
	var dossier Dossier
	err := s.withTree(ctx, func(t *tree) (err error) {
		local.Localize(t.paths)
		r := s.newRequest(t, Scope{Marked: linesOfFrames(&local), Results: commitsPerFunction})
		dossier, err = r.dossier(ctx, &local)
		return err
	})
	return dossier, err
}

func linesOfFrames(report *Report) map[string][]int {
	lines := map[string][]int{}
	for _, stack := range report.Stacks {
		for _, frame := range stack.Frames {
			if frame.InRepo {
				lines[frame.File] = append(lines[frame.File], frame.Line)
			}
		}
	}
	return lines
}

func (r *request) dossier(ctx context.Context, report *Report) (Dossier, error) {
	suspects, err := r.suspects(ctx, report)
	if err != nil {
		return Dossier{}, err
	}
	d := Dossier{Suspects: suspects, PastFixes: []PastFix{}, Notes: []string{}}
	if len(suspects) == 0 {
		d.Notes = append(d.Notes, "No frame of the report was found in this repository.")
		return d, nil
	}
	if err := r.blameSuspects(ctx, &d); err != nil {
		return d, err
	}
	err = r.findPastFixes(ctx, &d)
	return d, err
}

func (r *request) suspects(ctx context.Context, report *Report) ([]Suspect, error) {
	suspects := []Suspect{}
	for i, stack := range report.Stacks {
		frames, quota := candidateFrames(report, i)
		excerptLines := wideExcerpt
		if i == 0 {
			excerptLines = widestExcerpt
		}
		for _, frame := range frames {
			if quota == 0 || len(suspects) == maxSuspects {
				break
			}
			suspect, found, err := r.suspect(ctx, frame, excerptLines)
			if err != nil {
				return nil, err
			}
			if !found || i > 0 && suspect.wrapsAllocator() {
				continue
			}
			quota--
			excerptLines = narrowExcerpt
			suspect.Stack = stack.Label
			if !slices.ContainsFunc(suspects, suspect.shownBy) {
				suspects = append(suspects, suspect)
			}
		}
	}
	return suspects, nil
}

func (s Suspect) shownBy(other Suspect) bool {
	return s.File == other.File && other.sourceLines.contains(s.Line)
}

// suspect finds a frame in the source, and reports whether it could.
func (r *request) suspect(ctx context.Context, frame Frame, excerptLines int) (Suspect, bool, error) {
	candidates, err := r.definitionsOf(ctx, frame)
	if err != nil {
		return Suspect{}, false, err
	}
	if len(candidates) == 0 {
		return Suspect{}, false, nil
	}
	d, line, note := placeFrame(frame, candidates)
	if d.End-d.Start < wholeFactor*excerptLines {
		excerptLines *= wholeFactor
	}
	from := max(d.Start, min(line-excerptLines/2, d.End-excerptLines+1))
	lines, err := r.tree.text(d.file).Lines(from, min(d.End, from+excerptLines-1))
	if err != nil {
		return Suspect{}, false, err
	}
	var source strings.Builder
	count := r.writeNumbered(&source, d.file, from, lines)
	return Suspect{
		Function:    d.Name,
		File:        r.tree.paths[d.file],
		Line:        line,
		Source:      source.String(),
		Start:       d.Start,
		End:         d.End,
		Note:        note,
		Commits:     []Change{},
		sourceLines: lineRange{from, from + count - 1},
	}, len(lines) > 0, nil
}

// placeFrame chooses the definition that holds a frame's line. Failing that, it chooses the first
// and the line of its name, with a note if that place is in doubt.
func placeFrame(frame Frame, candidates []fileSymbol) (definition fileSymbol, line int, note string) {
	for _, candidate := range candidates {
		if extentOf(candidate.Symbol).contains(frame.Line) {
			return candidate, frame.Line, ""
		}
	}
	switch {
	case frame.Line > 0:
		note = fmt.Sprintf("The report's line %d is not in this definition: "+
			"it is from another version, or inlined code.", frame.Line)
	case len(candidates) > 1:
		note = "The report names no file, and other definitions have this name too."
	}
	return candidates[0], candidates[0].Line, note
}

// definitionsOf returns what a frame may be in, nearest first: the functions of its name,
// or else whatever holds its line.
func (r *request) definitionsOf(ctx context.Context, frame Frame) ([]fileSymbol, error) {
	files := r.tree.allFiles()
	file, _ := r.tree.find(frame.File)
	if frame.InRepo {
		files = oneFile(file)
	}
	functions, err := r.functionsOf(ctx, files, frame)
	if err != nil {
		return nil, err
	}
	if len(functions) > 0 || !frame.InRepo {
		return functions, nil
	}
	encoded, err := r.tree.outline(file)
	if err != nil {
		return nil, err
	}
	if enclosing, found := outline.Enclosing(outline.Decode(encoded), frame.Line); found {
		return []fileSymbol{{enclosing, file}}, nil
	}
	return nil, nil
}

// functionsOf returns the functions that have a frame's name.
func (r *request) functionsOf(ctx context.Context, files fileRange, frame Frame) ([]fileSymbol, error) {
	_, name := outline.ParseName(frame.Function)
	if name == "" {
		return nil, nil
	}
	found, err := r.symbolsNamed(ctx, files, name, false, "")
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(found.symbols, func(s fileSymbol) bool {
		// A library's function must not be taken for one of the same name in the repository.
		otherFile := frame.File != "" && path.Base(frame.File) != path.Base(r.tree.paths[s.file])
		return s.Kind != outline.Function || otherFile
	}), nil
}
