package tools

import (
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/code-researcher/code-researcher/internal/outline"
	"github.com/code-researcher/code-researcher/internal/text"
)

// Definitions returns a file's definitions in order, without listings. A class comes before its
// methods, and a typedef may share its lines with a struct. The error is fs.ErrNotExist if there is no such file.
func (s *Searcher) Definitions(ctx context.Context, file string) ([]Definition, error) {
	var definitions []Definition
	err := s.withTree(ctx, func(t *tree) error {
		position, ok := t.find(file)
		if !ok {
			return &fs.PathError{Op: "outline", Path: file, Err: fs.ErrNotExist}
		}
		symbols, err := t.symbols(position)
		if err != nil {
			return err
		}
		for _, symbol := range symbols {
			if !symbol.IsPart() {
				definitions = append(definitions, definitionOf(file, symbol))
			}
		}
		return nil
	})
	return definitions, err
}

func definitionOf(path string, s outline.Symbol) Definition {
	return Definition{File: path, Name: s.Name, Kind: s.Kind, Line: s.Line, Start: s.Start, End: s.End}
}

func (r *request) searchDefinition(ctx context.Context, args []string) (Answer, error) {
	spelling := args[len(args)-1]
	files := r.tree.allFiles()
	if len(args) == 2 && strings.TrimSpace(args[0]) != "" {
		file, err := r.tree.resolve(args[0])
		if err != nil {
			return Answer{}, err
		}
		files = oneFile(file)
	}
	found, err := r.lookUp(ctx, files, spelling)
	if err != nil {
		return Answer{}, err
	}
	note := ""
	if len(found.symbols) == 0 && files != r.tree.allFiles() {
		note = fmt.Sprintf("%s does not define %s, so all files were searched. ",
			r.tree.paths[files.from], text.Line(spelling, maxQuote))
		if found, err = r.lookUp(ctx, r.tree.allFiles(), spelling); err != nil {
			return Answer{}, err
		}
	}
	if len(found.symbols) == 0 {
		return r.noDefinition(ctx, spelling)
	}
	answer, err := r.listDefinitions(found)
	if err != nil {
		return Answer{}, err
	}
	answer.Text = note + answer.Text
	return answer, nil
}

// listDefinitions lists the first definitions, each of them once, and says where the rest are.
func (r *request) listDefinitions(found symbolHits) (Answer, error) {
	type place struct {
		file  int
		lines lineRange
	}
	var answer Answer
	var descriptions, others []string
	listed := map[place]bool{}
	for _, s := range found.symbols {
		if len(answer.Definitions) == r.scope.Results {
			if !listed[place{s.file, extentOf(s.Symbol)}] {
				others = append(others, fmt.Sprintf("%s:%d", r.tree.paths[s.file], s.Line))
			}
			continue
		}
		whole, err := r.tree.wholeOf(s)
		if err != nil {
			return Answer{}, err
		}
		key := place{s.file, extentOf(whole)}
		if listed[key] {
			continue
		}
		listed[key] = true
		d, err := r.listDefinition(s.file, whole, s.Line)
		if err != nil {
			return Answer{}, err
		}
		answer.Definitions = append(answer.Definitions, d)
		descriptions = append(descriptions, describeDefinition(s, d))
	}
	if !found.complete || len(others) > spareDefinitions {
		others = append(others[:min(len(others), spareDefinitions)], "and more")
	}
	answer.Text = "Found " + strings.Join(descriptions, "; ") + "."
	if len(others) > 0 {
		answer.More = true
		answer.Text += fmt.Sprintf(" Not shown: %s. Name the file to choose one: search_definition(file, symbol).",
			strings.Join(others, ", "))
	}
	return answer, nil
}

func describeDefinition(s fileSymbol, d Definition) string {
	description := s.Kind + " " + s.Name
	if s.IsPart() && s.Name != d.Name {
		description += fmt.Sprintf(" of %s %s", d.Kind, d.Name)
	}
	return fmt.Sprintf("%s at %s:%d", text.Clip(description, maxLine), d.File, s.Line)
}

func (r *request) noDefinition(ctx context.Context, spelling string) (Answer, error) {
	_, name := outline.ParseName(spelling)
	similar, err := r.similarNames(ctx, name)
	if err != nil {
		return Answer{}, err
	}
	const message = "No C or C++ file defines %s%s. It may be made by a macro, generated, written in assembly " +
		"or part of another library: try search_code.%s"
	return Answer{Text: fmt.Sprintf(message, name, suggest(name, similar), r.tree.unsearched(r.tree.allFiles()))}, nil
}

// similarNames returns defined names that hold the given one, or else a long piece of its start or its end.
// No tag can narrow this scan, which takes about 20 ms of CPU time in a large tree.
func (r *request) similarNames(ctx context.Context, name string) ([]string, error) {
	// A shorter piece would match a large share of all names.
	const minPiece = 4
	letters := []rune(name)
	var names []string
	for _, n := range slices.Compact([]int{len(letters), len(letters) * 2 / 3, len(letters) / 2}) {
		if len(names) > 0 || n < minPiece {
			break
		}
		start := regexp.QuoteMeta(string(letters[:n]))
		end := regexp.QuoteMeta(string(letters[len(letters)-n:]))
		expr := outline.NamePattern(fmt.Sprintf(`(?i).*(?:%s|%s).*`, start, end), false)
		found, err := r.scanSymbols(ctx, r.tree.allFiles(), expr, "", "")
		if err != nil {
			return nil, err
		}
		for _, s := range found.symbols[:min(len(found.symbols), maxRanked)] {
			names = append(names, s.Name)
		}
	}
	return names, nil
}
