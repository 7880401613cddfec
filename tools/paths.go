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

func cleanPath(written string) string {
	return strings.TrimPrefix(path.Clean("/"+strings.TrimSpace(written)), "/")
}

// cleanPrefix keeps a final slash, which tells the folder fs/ext/ from fs/ext4.
func cleanPrefix(written string) string {
	written = strings.TrimRight(strings.TrimSpace(written), "*")
	prefix := cleanPath(written)
	if prefix != "" && strings.HasSuffix(written, "/") {
		prefix += "/"
	}
	return prefix
}

// file finds the file that the model means: by its path, or by an ending that only one path has.
func (t *tree) file(written string) (int, error) {
	wanted := cleanPath(written)
	if file, ok := t.find(wanted); ok {
		return file, nil
	}
	if err := t.refuseSubmodule(wanted); err != nil {
		return 0, err
	}
	var endings, similar []string
	base := path.Base(wanted)
	for _, candidate := range t.paths {
		if strings.HasSuffix(candidate, "/"+wanted) || text.Decode([]byte(candidate)) == wanted {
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
	return 0, badAction("there is no file %q at this commit%s", text.Clip(written, 200), suggest(wanted, similar))
}

func resembles(a, b string) bool {
	const maxEdits = 2
	return max(len(a)-len(b), len(b)-len(a)) <= maxEdits && levenshtein.ComputeDistance(a, b) <= maxEdits
}

// suggest returns a clause that offers the candidates most like wanted, or nothing.
func suggest(wanted string, candidates []string) string {
	if len(candidates) == 0 {
		return ""
	}
	edits := map[string]int{}
	for _, candidate := range candidates {
		edits[candidate] = levenshtein.ComputeDistance(strings.ToLower(text.Clip(wanted, 200)), strings.ToLower(text.Clip(candidate, 200)))
	}
	slices.SortFunc(candidates, func(a, b string) int { return cmp.Or(cmp.Compare(edits[a], edits[b]), cmp.Compare(a, b)) })
	candidates = slices.Compact(candidates)
	return "; near names: " + text.Line(strings.Join(candidates[:min(len(candidates), maxSuggestions)], ", "), 600)
}

func (t *tree) refuseSubmodule(wanted string) error {
	for _, submodule := range t.submodules {
		if strings.HasPrefix(wanted+"/", submodule+"/") {
			return badAction("%s is a submodule, and its files are not searched", submodule)
		}
	}
	return nil
}

// span is the files from one position up to another.
type span struct{ from, to int }

func (t *tree) whole() span { return span{0, len(t.paths)} }

// under returns the files whose path starts with a prefix, or else the one file that it names.
func (t *tree) under(written string) (span, error) {
	prefix := cleanPrefix(written)
	from, _ := t.find(prefix)
	to := from
	for to < len(t.paths) && strings.HasPrefix(t.paths[to], prefix) {
		to++
	}
	if from < to || prefix == "" {
		return span{from, to}, nil
	}
	if err := t.refuseSubmodule(cleanPath(written)); err != nil {
		return span{}, err
	}
	if file, err := t.file(written); err == nil {
		return span{file, file + 1}, nil
	}
	return span{}, badAction("no path starts with %q at this commit; give a folder or file from the repository's root, not a pattern",
		text.Clip(prefix, 200))
}

// unsearched names what an empty answer does not cover.
func (t *tree) unsearched(files span) string {
	var large []string
	for file := files.from; file < files.to; file++ {
		if t.text(file).Label() == labelTooLarge {
			large = append(large, t.paths[file])
		}
	}
	var notes string
	if len(t.submodules) > 0 {
		notes += fmt.Sprintf(" Submodules were not searched: %s.", text.Line(strings.Join(t.submodules, ", "), 300))
	}
	if len(large) > 0 {
		notes += fmt.Sprintf(" Files over %d MB were not searched: %s.", maxFileSize>>20, text.Line(strings.Join(large, ", "), 300))
	}
	return notes
}
