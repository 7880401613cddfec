package score

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/outline"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/text"
)

var (
	fileHeader = regexp.MustCompile(`(?m)^--- ([^\t\r\n]+).*\n\+\+\+ ([^\t\r\n]+)`)
	testFile   = regexp.MustCompile(`(?i)(^|/)((self|unit)?tests?|testsuite|testing|fuzz|fuzzing)/` +
		`|(^|/)test[^/]*$|[_-](unit)?tests?\.\w+$`)
)

// Locate finds the files and the definitions that a diff changes at a commit.
// Of a diff that does not apply there, only the files can be told.
func Locate(ctx context.Context, repo *git.Repo, commit string, diff []byte) (edits Edits, applies bool, err error) {
	readFile := func(path string) ([]byte, error) { return repo.ReadFile(ctx, commit, path) }
	changes, err := patch.Preview(ctx, diff, readFile)
	if _, refused := errors.AsType[*patch.Refusal](err); refused {
		return Edits{Files: filesInHeaders(diff)}, false, nil
	}
	if err != nil {
		return edits, false, err
	}
	parser, err := outline.NewParser(ctx)
	if err != nil {
		return edits, true, err
	}
	defer parser.Close()
	for _, change := range changes {
		functions, err := changedDefinitions(ctx, parser, change)
		if err != nil {
			return edits, true, err
		}
		edits.Files = append(edits.Files, change.Path)
		edits.Functions = append(edits.Functions, functions...)
	}
	return edits, true, nil
}

func filesInHeaders(diff []byte) []string {
	var files []string
	for _, names := range fileHeader.FindAllSubmatch(diff, -1) {
		name := string(names[2])
		if name == "/dev/null" {
			name = string(names[1])
		}
		_, name, _ = strings.Cut(name, "/")
		files = append(files, name)
	}
	return distinct(files)
}

// changedDefinitions looks up removed lines in the old file and added lines in the new one.
// It makes its own diff, since the line numbers of a given one may be off.
func changedDefinitions(ctx context.Context, parser *outline.Parser, change patch.Change) ([]string, error) {
	language := outline.LanguageOf(change.Path)
	if language == outline.None {
		return nil, nil
	}
	removed, added, err := changedLines(ctx, change)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, side := range []struct {
		content []byte
		lines   []int
	}{{change.Before, removed}, {change.After, added}} {
		symbols, err := parser.Parse(ctx, language, []byte(text.Decode(side.content)+"\n"))
		if err != nil {
			return nil, err
		}
		for _, line := range side.lines {
			if symbol, found := outline.Enclosing(slices.Values(symbols), line); found {
				names = append(names, change.Path+":"+strings.TrimPrefix(symbol.Scope+"::"+symbol.Name, "::"))
			}
		}
	}
	return distinct(names), nil
}

func changedLines(ctx context.Context, change patch.Change) (removed, added []int, err error) {
	diff, err := patch.Diff(ctx, []patch.Change{change})
	if err != nil {
		return nil, nil, err
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(diff))
	if err != nil {
		return nil, nil, err
	}
	for _, file := range files {
		for _, hunk := range file.TextFragments {
			oldLine := int(hunk.OldPosition)
			newLine := int(hunk.NewPosition)
			for _, line := range hunk.Lines {
				switch line.Op {
				case gitdiff.OpDelete:
					removed = append(removed, oldLine)
					oldLine++
				case gitdiff.OpAdd:
					added = append(added, newLine)
					newLine++
				default:
					oldLine++
					newLine++
				}
			}
		}
	}
	return removed, added, nil
}

// Code leaves out the tests, documents and change logs that come with a fix, unless it has nothing else.
func (e Edits) Code() Edits {
	notCode := func(file string) bool { return outline.LanguageOf(file) == outline.None || testFile.MatchString(file) }
	code := Edits{
		Files: slices.DeleteFunc(slices.Clone(e.Files), notCode),
		Functions: slices.DeleteFunc(slices.Clone(e.Functions), func(name string) bool {
			file, _, _ := strings.Cut(name, ":")
			return notCode(file)
		}),
	}
	if len(code.Files) == 0 {
		return e
	}
	return code
}

// Compare sets the row's recall of the fix's files, and the intersection over union of their functions.
func (r *Row) Compare(fix Edits) {
	r.Recall = Share(fix.Files, func(file string) bool { return slices.Contains(r.Edited.Files, file) })
	if len(fix.Functions) > 0 {
		both := count(fix.Functions, func(name string) bool { return slices.Contains(r.Edited.Functions, name) })
		r.FunctionOverlap = new(float64(both) / float64(len(fix.Functions)+len(r.Edited.Functions)-both))
	}
}
