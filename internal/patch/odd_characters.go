package patch

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/code-researcher/code-researcher/internal/filekind"
	"github.com/code-researcher/code-researcher/internal/text"
)

// An odd character looks like a space or like nothing, and a compiler takes it for neither.
var (
	oddSpace     = regexp.MustCompile(`[^\P{Zs} ]`)
	invisible    = regexp.MustCompile(`\p{Cf}`)
	oddCharacter = regexp.MustCompile(oddSpace.String() + "|" + invisible.String())
)

func plainSpaces(line string) string {
	if utf8.RuneCountInString(line) == len(line) {
		return line
	}
	return invisible.ReplaceAllString(oddSpace.ReplaceAllString(line, " "), "")
}

// describeOdd names a line's odd character, with the cure.
func describeOdd(lineNumber int, character string) string {
	name := "a no-break space or the like"
	if invisible.MatchString(character) {
		name = "an invisible character"
	}
	code, _ := utf8.DecodeRuneInString(character)
	return fmt.Sprintf("line %d of the patch has %s (%U). %s, or retype that line", lineNumber, name, code, pasteCure)
}

// oddHint points to the first odd character of a diff's hunks, or is empty.
func oddHint(diff []byte) string {
	lines := strings.Split(text.Decode(diff), "\n")
	first := slices.IndexFunc(lines, func(line string) bool { return nameHeader.MatchString(plainSpaces(line)) })
	for i := max(0, first); i < len(lines); i++ {
		if character := oddCharacter.FindString(lines[i]); character != "" {
			return "\nThe cause may be that " + describeOdd(i+1, character)
		}
	}
	return ""
}

const literal = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`

// These match a literal in the first group, a comment, or in the second group an odd character outside both.
var (
	cLexeme      = regexp.MustCompile(`(?s)(R"\w*\(.*?\)\w*"|` + literal + `)|/\*.*?(?:\*/|$)|//[^\n]*|` + oddGroup)
	scriptLexeme = regexp.MustCompile(`(?s)(""".*?"""|` + literal + `)|(?:#|//)[^\n]*|` + oddGroup)
	oddGroup     = "(" + oddCharacter.String() + ")"
)

// oddPlace is a literal that holds an odd character, or one such character among code.
type oddPlace struct {
	line   *diffLine
	text   string
	inCode bool
	// known means that the unpatched file has the same, so it is meant.
	known bool
}

// oddPlaces finds the odd characters that a hunk adds to code or to literals.
func (h *hunk) oddPlaces(file string) []oddPlace {
	lines := h.without("-")
	isSuspect := func(line *diffLine) bool {
		return line.marker == "+" && oddCharacter.MatchString(text.Decode([]byte(line.text)))
	}
	if !slices.ContainsFunc(lines, isSuspect) {
		return nil
	}
	file = text.Decode([]byte(file))
	// The lines above the hunk show whether it starts inside a comment.
	above := slices.Collect(strings.Lines(file))
	above = above[:min(h.start, len(above))]
	source := strings.Join(above, "")
	for _, line := range lines {
		source += text.Decode([]byte(line.text)) + "\n"
	}
	lexeme := scriptLexeme
	switch kind := filekind.Of(h.path, []byte(file+source)); {
	case kind == filekind.Data, kind == filekind.Document:
		return nil
	case kind.HoldsC(), kind == filekind.Assembly:
		lexeme = cLexeme
	}
	known := lexeme.FindAllString(file, -1)
	source = strings.TrimPrefix(source, "\ufeff")
	var places []oddPlace
	for _, span := range lexeme.FindAllStringSubmatchIndex(source, -1) {
		piece := source[span[0]:span[1]]
		inCode := span[4] >= 0
		odd := oddCharacter.FindStringIndex(piece)
		if odd == nil || !inCode && span[2] < 0 {
			continue
		}
		at := strings.Count(source[:span[0]+odd[0]], "\n") - len(above)
		if at >= 0 && at < len(lines) && lines[at].marker == "+" {
			places = append(places, oddPlace{lines[at], piece, inCode, slices.Contains(known, piece)})
		}
	}
	return places
}

func (p oddPlace) refusal() error {
	return &Refusal{Reason: describeOdd(p.line.number, oddCharacter.FindString(p.text))}
}

// isStray reports whether a compiler will trip over the character.
func (p oddPlace) isStray() bool { return p.inCode && !p.known }

func (d *looseDiff) addsStray(read func(path string) string) bool {
	return slices.ContainsFunc(d.hunks, func(h *hunk) bool {
		return slices.ContainsFunc(h.oddPlaces(read(h.path)), oddPlace.isStray)
	})
}

// settleOddCharacters keeps, replaces or refuses those that a hunk adds. spaceless means that it has no plain space.
//
// A diff whose old lines gained none may mean those in its strings and comments. One among its code is refused and not
// replaced, because git would apply the diff as it is. In any other diff they are replaced, unless one is in a
// string, where it may or may not be meant.
func (h *hunk) settleOddCharacters(file string, found damage, spaceless bool) error {
	places := h.oddPlaces(file)
	if !found.oddCharacters {
		if at := slices.IndexFunc(places, oddPlace.isStray); at >= 0 {
			return places[at].refusal()
		}
		return nil
	}
	var meant []string
	for _, place := range places {
		switch {
		case place.inCode:
		case place.known:
			meant = append(meant, plainSpaces(place.text), place.text)
		case !spaceless:
			return place.refusal()
		}
	}
	restore := strings.NewReplacer(meant...)
	for _, line := range h.lines {
		if line.marker == "+" && oddCharacter.MatchString(line.text) {
			line.text = restore.Replace(plainSpaces(line.text))
		}
	}
	return nil
}
