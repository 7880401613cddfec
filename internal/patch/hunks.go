package patch

import (
	"cmp"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// looseDiff is a diff that may have been copied from a web page, read more forgivingly than git or go-gitdiff would.
type looseDiff struct {
	lines []*diffLine
	hunks []*hunk
	// oddHeaders means that a header has an odd character, so that git may pass over it or misread a name.
	oddHeaders bool
	// oddMarkers means that a line of a hunk starts with one.
	oddMarkers bool
}

// diffLine is one line, without its line feed.
type diffLine struct {
	number int
	// marker is " ", "-" or "+" in a hunk, and otherwise empty.
	marker, text string
}

type hunk struct {
	path string
	// start is the index in the unpatched file of the hunk's first line.
	start int
	lines []*diffLine
}

var (
	hunkHeader = regexp.MustCompile(`^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@`)
	nameHeader = regexp.MustCompile(`^(diff --git|---|\+\+\+) `)
)

// readLoosely mends the headers and the markers, which need no look at the files.
func readLoosely(diff []byte) *looseDiff {
	d := &looseDiff{}
	var path string
	var oldLeft, newLeft int
	for raw := range strings.Lines(string(diff)) {
		line := &diffLine{number: len(d.lines) + 1, text: strings.TrimSuffix(raw, "\n")}
		d.lines = append(d.lines, line)
		plain := plainSpaces(line.text)
		if (oldLeft > 0 || newLeft > 0) && !strings.HasPrefix(plain, `\ `) {
			d.addToHunk(line)
			if line.marker != "+" {
				oldLeft--
			}
			if line.marker != "-" {
				newLeft--
			}
			continue
		}
		line.text = strings.TrimRight(plain, " ")
		if nameHeader.MatchString(plain) {
			d.oddHeaders = d.oddHeaders || !strings.HasPrefix(raw, plain)
			path = cmp.Or(pathIn(line.text), path)
		}
		if match := hunkHeader.FindStringSubmatch(plain); match != nil {
			d.oddHeaders = d.oddHeaders || !strings.HasPrefix(raw, match[0])
			d.hunks = append(d.hunks, &hunk{path: path, start: max(0, count(match[1])-1)})
			oldLeft = count(match[2])
			newLeft = count(match[3])
		}
	}
	return d
}

// count reads a number of a hunk's header, where one that is left out is 1.
func count(digits string) int {
	n, err := strconv.Atoi(digits)
	if err != nil {
		return 1
	}
	return n
}

// pathIn returns the file that a line starting with --- or +++ names, or "".
func pathIn(header string) string {
	name, _, _ := strings.Cut(header[min(len("+++ "), len(header)):], "\t")
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = unquoted
	}
	if name == os.DevNull || strings.HasPrefix(header, "diff") {
		return ""
	}
	if _, path, hasPrefix := strings.Cut(name, "/"); hasPrefix {
		return path
	}
	return name
}

var markerOf = regexp.MustCompile(`^\p{Cf}*(?:([-+])|\p{Zs})?`)

// addToHunk takes a line with no marker for context that has lost its space. Git rejects it if the file disagrees.
func (d *looseDiff) addToHunk(line *diffLine) {
	match := markerOf.FindStringSubmatch(line.text)
	d.oddMarkers = d.oddMarkers || oddCharacter.MatchString(match[0])
	line.marker = cmp.Or(match[1], " ")
	line.text = line.text[len(match[0]):]
	h := d.hunks[len(d.hunks)-1]
	h.lines = append(h.lines, line)
}

func (d *looseDiff) bytes() []byte {
	var diff []byte
	for _, line := range d.lines {
		diff = append(diff, line.marker+line.text+"\n"...)
	}
	return diff
}

// without returns the lines of one side of a hunk: the old side for "+", and the new for "-".
func (h *hunk) without(marker string) []*diffLine {
	var lines []*diffLine
	for _, line := range h.lines {
		if line.marker != marker {
			lines = append(lines, line)
		}
	}
	return lines
}
