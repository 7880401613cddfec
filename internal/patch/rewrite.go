package patch

import (
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"
	"golang.org/x/text/encoding/charmap"

	"github.com/code-researcher/code-researcher/internal/text"
)

const tabWidth = 8

// style is how a file is written, which new lines must follow although the model never saw it.
type style struct {
	ending string
	latin1 bool
	tabs   bool
	// mixed means that the first level is indented with spaces, and a tab only stands for eight of them.
	mixed bool
	// noFinalEnding means that the last line has no ending.
	noFinalEnding bool
}

func styleOf(lines []string) style {
	s := style{ending: "\n"}
	var crlf, tabbed, spaced int
	for _, line := range lines {
		if strings.HasSuffix(line, "\r\n") {
			crlf++
		}
		if strings.HasPrefix(line, "\t") {
			tabbed++
		} else if strings.HasPrefix(line, "  ") {
			spaced++
		}
		s.latin1 = s.latin1 || !utf8.ValidString(line)
		s.noFinalEnding = !strings.HasSuffix(line, "\n")
	}
	if 2*crlf > len(lines) {
		s.ending = "\r\n"
	}
	s.tabs = tabbed > spaced
	// Even a file that is indented with tabs alone has a few lines that are aligned with spaces.
	s.mixed = 4*spaced > tabbed
	return s
}

// rewrite returns the lines that replace old. A line that the model only copied keeps its own bytes.
func (s style) rewrite(old []string, replacement string) []string {
	if strings.TrimSpace(replacement) == "" {
		return nil
	}
	lines := strings.Split(replacement, "\n")
	// If the model has put spaces for the file's tabs, its indentation says nothing about what it changed.
	lostTabs := s.tabs && !strings.Contains(replacement, "\t")
	step := tabWidth
	if !s.mixed {
		step = indentStep(lines)
	}
	var result []string
	position := 0
	for _, diff := range lcs.DiffLines(normalize(old, lostTabs), normalize(lines, lostTabs)) {
		result = append(result, old[position:diff.Start]...)
		position = diff.End
		for _, line := range lines[diff.ReplStart:diff.ReplEnd] {
			if width, rest := indentation(line); lostTabs && rest != "" {
				line = strings.Repeat("\t", width/step) + strings.Repeat(" ", width%step) + rest
			}
			result = append(result, s.encode(strings.TrimRight(line, " \t"))+s.ending)
		}
	}
	return append(result, old[position:]...)
}

// normalize reduces lines to what counts as a difference between them.
func normalize(lines []string, ignoreIndentation bool) []string {
	reduced := make([]string, len(lines))
	for i, line := range lines {
		line = strings.TrimRight(strings.TrimPrefix(text.Decode([]byte(line)), "\ufeff"), " \t\r\n\f")
		width, rest := indentation(line)
		if ignoreIndentation {
			width = 0
		}
		if !strings.ContainsAny(rest, `"'`) { // white space means something only inside quotes
			rest = strings.Join(strings.Fields(rest), " ")
		}
		reduced[i] = strings.Repeat(" ", width) + rest
	}
	return reduced
}

// indentation splits a line into the columns that its indent takes, and the rest.
func indentation(line string) (width int, rest string) {
	rest = strings.TrimLeft(line, " \t")
	for _, blank := range line[:len(line)-len(rest)] {
		if blank == '\t' {
			width += tabWidth - width%tabWidth
		} else {
			width++
		}
	}
	return width, rest
}

// indentStep guesses how many spaces the model wrote for one tab.
func indentStep(lines []string) int {
	step := tabWidth
	for _, line := range lines {
		if width, rest := indentation(line); rest != "" && (width == 2 || width == 4 || width == 12) {
			step = min(step, width, 4)
		}
	}
	return step
}

func (s style) encode(line string) string {
	if s.latin1 {
		if encoded, err := charmap.ISO8859_1.NewEncoder().String(line); err == nil {
			return encoded
		}
	}
	return line
}

// join gives every line an ending, except the last line of a file that had none there.
func (s style) join(lines []string) []byte {
	joined := []byte{}
	for i, line := range lines {
		if s.noFinalEnding && i == len(lines)-1 {
			line = strings.TrimSuffix(line, s.ending)
		} else if !strings.HasSuffix(line, "\n") {
			line += s.ending
		}
		joined = append(joined, line...)
	}
	return joined
}
