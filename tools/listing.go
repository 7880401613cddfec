package tools

import (
	"fmt"
	"maps"
	"slices"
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

// writeNumbered writes lines, the first of which has the number from, and returns how many fitted.
func (r *request) writeNumbered(out *strings.Builder, file, from int, lines []string) int {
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
	if slices.Contains(r.reportedLines(file), number) {
		mark = reportMark
	}
	return fmt.Sprintf("%d| %s%s\n", number, text.Clip(line, maxLine), mark)
}

// listDefinition lists a symbol. focus is a line that must be shown even if the listing is cut.
func (r *request) listDefinition(file int, symbol outline.Symbol, focus int) (Definition, error) {
	path := r.tree.paths[file]
	d := definitionOf(path, symbol)
	d.Line = focus

	var out strings.Builder
	fmt.Fprintf(&out, "%s, lines %d-%d: %s %s",
		text.Decode([]byte(path)), symbol.Start, symbol.End, symbol.Kind, text.Clip(symbol.Name, maxLine))
	if symbol.Scope != "" {
		fmt.Fprintf(&out, " (in %s)", text.Clip(symbol.Scope, maxLine))
	}
	out.WriteByte('\n')

	next := symbol.Start // the first line that is neither printed nor said to be left out
	skipThrough := func(last int) {
		if next <= last {
			d.Cut = true
			fmt.Fprintf(&out, "[lines %d-%d left out; see read_lines(%q, %d, %d)]\n",
				next, last, path, next, min(last, next+maxListingLines-1))
		}
	}
	centres := append([]int{focus}, r.reportedLines(file)...)
	for _, run := range chooseLines(extentOf(symbol), 1, centres, maxListingLines) {
		lines, err := r.tree.text(file).Lines(run.from, run.to)
		if err != nil {
			return Definition{}, err
		}
		skipThrough(run.from - 1)
		next = run.from + r.writeNumbered(&out, file, run.from, lines)
	}
	skipThrough(symbol.End)
	if err := r.writeCommentAbove(&out, file, symbol.Start); err != nil {
		return Definition{}, err
	}
	d.Listing = strings.TrimSuffix(out.String(), "\n")
	return d, nil
}

// writeCommentAbove writes the comment that ends just before a line, since it often states the rules that the code
// must keep. It goes after the definition, so that a model that rewrites the definition does not repeat it.
func (r *request) writeCommentAbove(out *strings.Builder, file, line int) error {
	from := max(1, line-maxCommentLines)
	above, err := r.tree.text(file).Lines(from, line-1)
	if err != nil {
		return err
	}
	if first := commentStart(above); first < len(above) {
		out.WriteString("The comment above it:\n")
		r.writeNumbered(out, file, from+first, above[first:])
	}
	return nil
}

// commentStart returns the index of the first line of the comment that lines end with, or len(lines) if there is none.
func commentStart(lines []string) int {
	first := len(lines)
	for first > 0 && strings.HasPrefix(strings.TrimSpace(lines[first-1]), "//") {
		first--
	}
	if first < len(lines) || first == 0 || !strings.HasSuffix(strings.TrimSpace(lines[first-1]), "*/") {
		return first
	}
	for i, line := range slices.Backward(lines) {
		code, _, opens := strings.Cut(line, "/*")
		if !opens {
			continue
		}
		if strings.TrimSpace(code) != "" {
			break // the comment is about the code before it
		}
		return i
	}
	return len(lines)
}

// lineRange is a run of lines, both ends included.
type lineRange struct{ from, to int }

func (r lineRange) contains(line int) bool { return r.from <= line && line <= r.to }

// chooseLines chooses at most budget lines of all: the first head of them, then those nearest
// to the centres, of which earlier ones win when not all fit.
func chooseLines(all lineRange, head int, centres []int, budget int) []lineRange {
	if all.to-all.from < budget {
		return []lineRange{all}
	}
	// An excerpt of fewer lines than this explains nothing.
	const linesPerCentre = 12
	maxCentres := max(1, (budget-head)/linesPerCentre)
	centres = slices.DeleteFunc(slices.Clone(centres), func(line int) bool { return !all.contains(line) })
	centres = append(centres[:min(len(centres), maxCentres)], all.from)
	chosen := map[int]bool{}
	for i := range head {
		chosen[all.from+i] = true
	}
	for radius := 0; len(chosen) < budget; radius++ {
		for _, centre := range centres {
			for _, line := range [...]int{centre - radius, centre + radius} {
				if all.contains(line) && len(chosen) < budget {
					chosen[line] = true
				}
			}
		}
	}
	var runs []lineRange
	for _, line := range slices.Sorted(maps.Keys(chosen)) {
		if last := len(runs) - 1; last >= 0 && runs[last].to == line-1 {
			runs[last].to = line
		} else {
			runs = append(runs, lineRange{line, line})
		}
	}
	return runs
}
