package score

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/code-researcher/code-researcher/internal/git"
	"github.com/code-researcher/code-researcher/internal/outline"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/internal/text"
)

var (
	namedFile = regexp.MustCompile(`(?m)^--- ([^\t\r\n]+).*\n\+\+\+ ([^\t\r\n]+)`)
	testFile  = regexp.MustCompile(`(?i)(^|/)((self|unit)?tests?|testsuite|testing|fuzz|fuzzing)/|(^|/)test[^/]*$|[_-](unit)?tests?\.\w+$`)
)

// Locate finds the files and the definitions that a diff changes at a commit.
// Of a diff that does not apply there, only the files can be told.
func Locate(ctx context.Context, repo *git.Repo, commit string, diff []byte) (edits Edits, applies bool, err error) {
	changes, err := patch.Preview(ctx, diff, func(path string) ([]byte, error) { return repo.ReadFile(ctx, commit, path) })
	if _, refused := errors.AsType[*patch.Refusal](err); refused {
		return Edits{Files: headedFiles(diff)}, false, nil
	} else if err != nil {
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
		edits.Files, edits.Functions = append(edits.Files, change.Path), append(edits.Functions, functions...)
	}
	return edits, true, nil
}

func headedFiles(diff []byte) []string {
	var files []string
	for _, names := range namedFile.FindAllSubmatch(diff, -1) {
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
	for i, content := range [][]byte{change.Before, change.After} {
		symbols, err := parser.Parse(ctx, language, []byte(text.Decode(content)+"\n"))
		if err != nil {
			return nil, err
		}
		for _, line := range [][]int{removed, added}[i] {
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
	for _, file := range files {
		for _, hunk := range file.TextFragments {
			before, after := int(hunk.OldPosition), int(hunk.NewPosition)
			for _, line := range hunk.Lines {
				switch line.Op {
				case gitdiff.OpDelete:
					removed, before = append(removed, before), before+1
				case gitdiff.OpAdd:
					added, after = append(added, after), after+1
				default:
					before, after = before+1, after+1
				}
			}
		}
	}
	return removed, added, err
}

// Code leaves out the tests, documents and change logs that come with a fix, unless it has nothing else.
func (e Edits) Code() Edits {
	other := func(file string) bool { return outline.LanguageOf(file) == outline.None || testFile.MatchString(file) }
	code := Edits{
		Files: slices.DeleteFunc(slices.Clone(e.Files), other),
		Functions: slices.DeleteFunc(slices.Clone(e.Functions), func(name string) bool {
			file, _, _ := strings.Cut(name, ":")
			return other(file)
		}),
	}
	if len(code.Files) == 0 {
		return e
	}
	return code
}

var (
	diffStart = regexp.MustCompile(`(?m)^(---( |\r?$)|diff |Index: )`)
	// Headers and trailers name people and links, which would pass for symbols.
	byline     = regexp.MustCompile(`(?im)^(From |(from|date|author|cc|link|closes|origin|forwarded|last-update|bug[\w-]*|[\w-]+-by):).*\n?`)
	address    = regexp.MustCompile(`\S+(://|@)\S+|[\w/.-]+\.(c|h|cc|cpp|hpp)\b`)
	identifier = regexp.MustCompile("(struct |union |enum |class |[`'])?\\b([A-Za-z_]\\w{2,})([(`'])?")
	innerCase  = regexp.MustCompile(`_|[a-z][A-Z]`)
)

// Message returns the words above the diff in a patch file.
func Message(patchFile []byte) string {
	return strings.TrimSpace(text.Decode(patchFile[:len(patchFile)-len(WithoutMessage(patchFile))]))
}

// WithoutMessage returns the diff of a patch file.
func WithoutMessage(patchFile []byte) []byte {
	if start := diffStart.FindIndex(patchFile); start != nil {
		return patchFile[start[0]:]
	}
	return nil
}

// CodeWords returns the words of a message that are written as code: with an underscore or an inner capital,
// before a parenthesis, in quotes, or after "struct" and the like.
func CodeWords(message string) []string {
	var words []string
	for _, match := range identifier.FindAllStringSubmatch(address.ReplaceAllString(byline.ReplaceAllString(message, ""), " "), -1) {
		before, word, after := match[1], match[2], match[3]
		if len(before) > 1 || after == "(" || before != "" && before == after || innerCase.MatchString(word) {
			words = append(words, word)
		}
	}
	return distinct(words)
}

// Words is the identifiers and numbers that occur in some texts.
type Words map[string]bool

// Add takes in a text.
func (w Words) Add(content string) {
	for word := range strings.FieldsFuncSeq(content, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		w[word] = true
	}
}

// AddBeyond takes in the lines of a text that are not lines of given.
func (w Words) AddBeyond(content, given string) {
	known := map[string]bool{}
	for line := range strings.Lines(given) {
		known[strings.TrimSpace(line)] = true
	}
	for line := range strings.Lines(content) {
		if !known[strings.TrimSpace(line)] {
			w.Add(line)
		}
	}
}

// Has reports whether a word occurred.
func (w Words) Has(word string) bool { return w[word] }

// HasCommit reports whether a commit's id occurred, whole or shortened as git would.
func (w Words) HasCommit(id string) bool {
	const shortest = 7
	for n := shortest; n <= len(id); n++ {
		if w[id[:n]] {
			return true
		}
	}
	return false
}
