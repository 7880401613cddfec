package tools

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/code-researcher/code-researcher/internal/text"
)

// maxSuggestions is how many near names an answer offers.
const maxSuggestions = 5

func cleanPath(spelling string) string {
	return strings.TrimPrefix(path.Clean("/"+strings.TrimSpace(spelling)), "/")
}

// cleanPrefix keeps a final slash, which tells the folder fs/ext/ from fs/ext4.
func cleanPrefix(spelling string) string {
	spelling = strings.TrimRight(strings.TrimSpace(spelling), "*")
	prefix := cleanPath(spelling)
	if prefix != "" && strings.HasSuffix(spelling, "/") {
		prefix += "/"
	}
	return prefix
}

// resolve finds the file that the model means: by its path, or by an ending that only one path has.
func (t *tree) resolve(spelling string) (int, error) {
	target := cleanPath(spelling)
	if file, ok := t.find(target); ok {
		return file, nil
	}
	if err := t.refuseSubmodule(target); err != nil {
		return 0, err
	}
	var endings, similar []string
	base := path.Base(target)
	for _, candidate := range t.paths {
		if strings.HasSuffix(candidate, "/"+target) || text.Decode([]byte(candidate)) == target {
			endings = append(endings, candidate)
		} else if resembles(path.Base(candidate), base) {
			similar = append(similar, candidate)
		}
	}
	if len(endings) == 1 {
		file, _ := t.find(endings[0])
		return file, nil
	}
	if len(endings) > 0 {
		similar = endings
	}
	return 0, badAction("there is no file %q at this commit%s", text.Clip(spelling, maxQuote), suggest(target, similar))
}

func resembles(a, b string) bool {
	const maxEdits = 2
	return absDiff(len(a), len(b)) <= maxEdits && levenshtein.ComputeDistance(a, b) <= maxEdits
}

// suggest returns a clause that offers the candidates most like target, or nothing.
func suggest(target string, candidates []string) string {
	if len(candidates) == 0 {
		return ""
	}
	fold := func(name string) string { return strings.ToLower(text.Clip(name, maxQuote)) }
	edits := map[string]int{}
	for _, candidate := range candidates {
		edits[candidate] = levenshtein.ComputeDistance(fold(target), fold(candidate))
	}
	slices.SortFunc(candidates, func(a, b string) int { return cmp.Or(edits[a]-edits[b], cmp.Compare(a, b)) })
	candidates = slices.Compact(candidates)
	nearest := candidates[:min(len(candidates), maxSuggestions)]
	return "; near names: " + text.Line(strings.Join(nearest, ", "), 600)
}

func (t *tree) refuseSubmodule(target string) error {
	for _, submodule := range t.submodules {
		if strings.HasPrefix(target+"/", submodule+"/") {
			return badAction("%s is a submodule, and its files are not searched", submodule)
		}
	}
	return nil
}

// fileRange is the files from one position up to, but not including, another.
type fileRange struct{ from, to int }

func oneFile(file int) fileRange { return fileRange{file, file + 1} }

func (t *tree) allFiles() fileRange { return fileRange{0, len(t.paths)} }

func (f fileRange) count() int { return f.to - f.from }

// under returns the files whose path starts with a prefix, or else the one file that it names.
func (t *tree) under(spelling string) (fileRange, error) {
	prefix := cleanPrefix(spelling)
	from, _ := t.find(prefix)
	to := from
	for to < len(t.paths) && strings.HasPrefix(t.paths[to], prefix) {
		to++
	}
	if from < to || prefix == "" {
		return fileRange{from, to}, nil
	}
	if err := t.refuseSubmodule(cleanPath(spelling)); err != nil {
		return fileRange{}, err
	}
	if file, err := t.resolve(spelling); err == nil {
		return oneFile(file), nil
	}
	return fileRange{}, badAction("no path starts with %q at this commit; "+
		"give a folder or file from the repository's root, not a pattern", text.Clip(prefix, maxQuote))
}

// unsearched names what an empty answer does not cover: submodules, and those of the files that are too large.
func (t *tree) unsearched(files fileRange) string {
	var large []string
	for file := files.from; file < files.to; file++ {
		if t.text(file).Label() == labelTooLarge {
			large = append(large, t.paths[file])
		}
	}
	if len(large) == 0 {
		return t.unsearchedSubmodules()
	}
	return fmt.Sprintf("%s Files over %d MB were not searched: %s.",
		t.unsearchedSubmodules(), maxFileSize>>20, text.Line(strings.Join(large, ", "), 300))
}

func (t *tree) unsearchedSubmodules() string {
	if len(t.submodules) == 0 {
		return ""
	}
	return fmt.Sprintf(" Submodules were not searched: %s.", text.Line(strings.Join(t.submodules, ", "), 300))
}
