package tools

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/code-researcher/code-researcher/internal/outline"
	"github.com/code-researcher/code-researcher/internal/text"
)

const (
	// maxLine clips generated and minified lines. Code that people write stays far below it.
	maxLine = 400
	// maxListingLines and maxListingBytes hold one listing to about 6,000 tokens, an eighth of the memory.
	maxListingLines = 400
	maxListingBytes = 24_000
	// A comment longer than maxCommentLines is a licence or an essay.
	maxCommentLines = 25
	// reportMark follows a line that the crash report names.
	reportMark = "    <-- in the report"
)

// numbered writes lines, the first of which has the number from, and returns how many fitted.
func (r *request) numbered(out *strings.Builder, file, from int, lines []string) int {
	for i, line := range lines {
		if out.Len() > maxListingBytes {
			return i
		}
		out.WriteString(r.numberedLine(file, from+i, line))
	}
	return len(lines)
}

func (r *request) numberedLine(file, number int, line string) string {
	mark := ""
	if slices.Contains(r.scope.Marked[r.tree.paths[file]], number) {
		mark = reportMark
	}
	return fmt.Sprintf("%d| %s%s\n", number, text.Clip(line, maxLine), mark)
}

// definition lists a symbol. focus is a line that must be shown even if the listing is cut.
func (r *request) definition(file int, symbol outline.Symbol, focus int) (Definition, error) {
	path := r.tree.paths[file]
	var out strings.Builder
	fmt.Fprintf(&out, "%s, lines %d-%d: %s %s", text.Decode([]byte(path)), symbol.Start, symbol.End, symbol.Kind, text.Clip(symbol.Name, maxLine))
	if symbol.Scope != "" {
		fmt.Fprintf(&out, " (in %s)", text.Clip(symbol.Scope, maxLine))
	}
	out.WriteByte('\n')
	d := definitionOf(path, symbol)
	next := symbol.Start
	gap := func(to int) {
		if next <= to {
			d.Cut = true
			fmt.Fprintf(&out, "[lines %d-%d left out; see read_lines(%q, %d, %d)]\n", next, to, path, next, min(to, next+maxListingLines-1))
		}
	}
	for _, w := range windows(window{symbol.Start, symbol.End}, 1, append([]int{focus}, r.scope.Marked[path]...), maxListingLines) {
		lines, err := r.tree.text(file).Lines(w.from, w.to)
		if err != nil {
			return Definition{}, err
		}
		gap(w.from - 1)
		next = w.from + r.numbered(&out, file, w.from, lines)
	}
	gap(symbol.End)
	if err := r.commentAbove(&out, file, symbol.Start); err != nil {
		return Definition{}, err
	}
	d.Line, d.Listing = focus, strings.TrimSuffix(out.String(), "\n")
	return d, nil
}

// commentAbove writes the comment that ends just before a line, since it often states the rules that the code must keep.
// It goes after the definition, so that a rewrite does not take it for a part.
func (r *request) commentAbove(out *strings.Builder, file, line int) error {
	from := max(1, line-maxCommentLines)
	above, err := r.tree.text(file).Lines(from, line-1)
	if first := commentStart(above); first < len(above) {
		out.WriteString("The comment above it:\n")
		r.numbered(out, file, from+first, above[first:])
	}
	return err
}

// commentStart returns where the comment begins with which some lines end, or their number if they end in none.
func commentStart(lines []string) int {
	first := len(lines)
	for first > 0 && strings.HasPrefix(strings.TrimSpace(lines[first-1]), "//") {
		first--
	}
	if first < len(lines) || first == 0 || !strings.HasSuffix(strings.TrimSpace(lines[first-1]), "*/") {
		return first
	}
	for at, line := range slices.Backward(lines) {
		if code, _, opens := strings.Cut(line, "/*"); opens && strings.TrimSpace(code) == "" {
			return at
		} else if opens {
			break
		}
	}
	return len(lines)
}

func definitionOf(path string, s outline.Symbol) Definition {
	return Definition{File: path, Name: s.Name, Kind: s.Kind, Line: s.Line, Start: s.Start, End: s.End}
}

// window is a run of lines, both ends included.
type window struct{ from, to int }

// windows chooses at most budget lines of all: the first head of them, then those nearest
// to the centres, of which earlier ones win when not all fit.
func windows(all window, head int, centres []int, budget int) []window {
	first, last := all.from, all.to
	if last-first < budget {
		return []window{all}
	}
	centres = slices.DeleteFunc(slices.Clone(centres), func(c int) bool { return c < first || c > last })
	// Each centre gets about a dozen lines at least; a shorter excerpt explains nothing.
	centres = append(centres[:min(len(centres), max(1, (budget-head)/12))], first)
	chosen := map[int]bool{}
	for line := first; line < first+head; line++ {
		chosen[line] = true
	}
	for radius := 0; len(chosen) < budget; radius++ {
		for _, centre := range centres {
			for _, line := range [...]int{centre - radius, centre + radius} {
				if first <= line && line <= last && len(chosen) < budget {
					chosen[line] = true
				}
			}
		}
	}
	var runs []window
	for _, line := range slices.Sorted(maps.Keys(chosen)) {
		if n := len(runs) - 1; n >= 0 && runs[n].to == line-1 {
			runs[n].to = line
		} else {
			runs = append(runs, window{line, line})
		}
	}
	return runs
}

func (r *request) readLines(_ context.Context, args []string) (Answer, error) {
	file, err := r.tree.file(args[0])
	if err != nil {
		return Answer{}, err
	}
	path, part := r.tree.paths[file], r.tree.text(file)
	from, fromErr := strconv.Atoi(strings.TrimSpace(args[1]))
	to, toErr := strconv.Atoi(strings.TrimSpace(args[2]))
	if from = max(from, 1); fromErr != nil || toErr != nil || to < from {
		return Answer{}, badAction("read_lines needs a first and a last line number, such as read_lines(%q, 10, 60)", path)
	}
	if part.Label() != "" {
		return Answer{}, badAction("%s is %s, and cannot be read", path, part.Label())
	}
	lines, err := part.Lines(from, from+min(to-from, maxListingLines))
	if err != nil {
		return Answer{}, err
	}
	if len(lines) == 0 {
		return Answer{}, badAction("%s ends before line %d", path, from)
	}
	var out strings.Builder
	shown := r.numbered(&out, file, from, lines[:min(len(lines), maxListingLines)])
	last := from + shown - 1
	switch {
	case shown < len(lines):
		fmt.Fprintf(&out, "[cut here; go on with read_lines(%q, %d, %d)]", path, last+1, to)
	case last < to:
		out.WriteString("[end of file]")
	}
	return Answer{
		Text:    fmt.Sprintf("%s, lines %d-%d\n%s", path, from, last, &out),
		Excerpt: &Excerpt{File: path, From: from, To: last},
		More:    shown < len(lines),
	}, nil
}
