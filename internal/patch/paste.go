package patch

import (
	"slices"
	"strings"
)

const pasteCure = "Copying from a web page does that; save the patch from its raw or plain-text link instead"

// damage is what a diff's old lines show to have happened to it, and so to its new lines as well.
type damage struct {
	oddCharacters, padding bool
	// A run of n tabs has become n*tabWidth-tabShortfall spaces. tabWidth is 0 if the tabs have survived.
	tabWidth, tabShortfall int
	lostReturns            map[string]bool // by path
}

// mend undoes what a web page did to the white space of a diff. Old lines get the bytes of the files that read gives.
func (d *looseDiff) mend(read func(path string) string) error {
	found := damage{oddCharacters: d.oddHeaders || d.oddMarkers, lostReturns: map[string]bool{}}
	spaceless := map[*hunk]bool{}
	for _, h := range d.hunks {
		hasSpace := func(line *diffLine) bool { return strings.Contains(line.text, " ") }
		spaceless[h] = !slices.ContainsFunc(h.lines, hasSpace)
		if err := h.restoreOldLines(strings.Split(read(h.path), "\n"), &found); err != nil {
			return err
		}
	}
	for _, h := range d.hunks {
		file := read(h.path)
		if err := h.settleOddCharacters(file, found, spaceless[h]); err != nil {
			return err
		}
		usesTabs := strings.Contains(file, "\n\t")
		for _, line := range h.lines {
			if line.marker == "+" {
				line.text = found.undo(h.path, line.text, usesTabs)
			}
		}
	}
	return nil
}

// restoreOldLines leaves alone a hunk that is not in the file at all.
func (h *hunk) restoreOldLines(file []string, found *damage) error {
	old := h.without("+")
	if len(old) == 0 {
		return nil
	}
	start, ok := h.find(file, func(line string) string { return line })
	if !ok {
		start, ok = h.find(file, words)
	}
	if !ok {
		return nil
	}
	h.start = start
	for i, line := range old {
		if !found.explain(h.path, line.text, file[start+i]) {
			return refuse("line %d of the patch differs from line %d of %s only in white space. %s",
				line.number, start+i+1, h.path, pasteCure)
		}
		line.text = file[start+i]
	}
	return nil
}

func words(line string) string { return strings.Join(strings.Fields(plainSpaces(line)), " ") }

// find returns the place nearest to the hunk's own where the file has lines with the same keys as its old ones.
func (h *hunk) find(file []string, key func(string) string) (start int, ok bool) {
	var want, have []string
	for _, line := range h.without("+") {
		want = append(want, key(line.text))
	}
	for _, line := range file {
		have = append(have, key(line))
	}
	distance := func(at int) int { return max(at-h.start, h.start-at) }
	for at := 0; at+len(want) <= len(have); at++ {
		if slices.Equal(have[at:at+len(want)], want) && (!ok || distance(at) < distance(start)) {
			start = at
			ok = true
		}
	}
	return start, ok
}

// explain records how a line of a file became a line of the diff. It is false if copying is not known to do that.
func (d *damage) explain(path, copied, original string) bool {
	const blanks = " \t\r"
	if !slices.Equal(oddCharacter.FindAllString(copied, -1), oddCharacter.FindAllString(original, -1)) {
		d.oddCharacters = true
	}
	if strings.HasSuffix(original, "\r") && !strings.HasSuffix(copied, "\r") {
		d.lostReturns[path] = true
	}
	copied = plainSpaces(copied)
	original = plainSpaces(original)
	copiedCode := strings.TrimRight(copied, blanks)
	originalCode := strings.TrimRight(original, blanks)
	d.padding = d.padding || len(copied)-len(copiedCode) > len(original)-len(originalCode)
	if copiedCode == originalCode {
		return true
	}
	if strings.Contains(copiedCode, "\t") || !strings.Contains(originalCode, "\t") {
		return false
	}
	tabs := len(originalCode) - len(strings.TrimLeft(originalCode, "\t"))
	spaces := leadingSpaces(copiedCode) - leadingSpaces(originalCode[tabs:])
	if tabs > 0 && spaces >= tabs {
		// At tab stops, the marker takes a column from the first tab.
		d.tabWidth = (spaces + tabs - 1) / tabs
		if tabs == 1 && spaces > 2 && spaces%2 == 1 {
			d.tabWidth++
		}
		d.tabShortfall = tabs*d.tabWidth - spaces
	}
	return spaces >= tabs
}

func leadingSpaces(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// undo mends a line that the diff adds to a file.
func (d damage) undo(path, line string, usesTabs bool) string {
	if d.padding {
		line = strings.TrimRight(line, " ")
	}
	if spaces := leadingSpaces(line); usesTabs && d.tabWidth > 0 && spaces+d.tabShortfall >= d.tabWidth {
		width := spaces + d.tabShortfall
		line = strings.Repeat("\t", width/d.tabWidth) + strings.Repeat(" ", width%d.tabWidth) + line[spaces:]
	}
	if d.lostReturns[path] {
		line = strings.TrimSuffix(line, "\r") + "\r"
	}
	return line
}
