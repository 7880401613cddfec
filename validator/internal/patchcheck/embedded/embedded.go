// Package embedded turns grammars and assembly into C that is good enough to read, though not to compile.
// Every line keeps its number.
package embedded

import (
	"regexp"
	"strings"

	"github.com/code-researcher/code-researcher/internal/filekind"
)

// Guard is put before each action of a grammar, because an action runs only if its rule matches.
const Guard = "if ( matched )"

// C returns the C that a file holds, or "" if it holds none.
func C(kind filekind.Kind, source string) string {
	c := &copier{rest: source}
	switch kind {
	case filekind.C:
		c.cWithMachines()
	case filekind.Lex:
		c.lex()
	case filekind.Yacc:
		c.yacc()
	case filekind.Assembly:
		return translateAssembly(source)
	}
	return c.out.String()
}

// copier moves through a text, and keeps or drops each piece.
type copier struct {
	rest string
	out  strings.Builder
}

func (c *copier) done() bool            { return c.rest == "" }
func (c *copier) at(prefix string) bool { return strings.HasPrefix(c.rest, prefix) }

// keep copies a piece that the rest starts with.
func (c *copier) keep(piece string) {
	c.out.WriteString(piece)
	c.rest = c.rest[len(piece):]
}

// drop leaves only the line breaks of a piece that the rest starts with.
func (c *copier) drop(piece string) {
	c.out.WriteString(" " + strings.Repeat("\n", strings.Count(piece, "\n")))
	c.rest = c.rest[len(piece):]
}

// upTo returns the text before a mark, or all that is left.
func (c *copier) upTo(mark string) string {
	before, _, _ := strings.Cut(c.rest, mark)
	return before
}

const (
	comment = `/\*(?s:.*?)\*/|//.*`
	literal = `"(?:[^"\\\n]|\\(?s:.))*"|'(?:[^'\\\n]|\\.)*'`
	// class is a set of characters in a regular expression.
	class = `\[\^?\]?(?:\[:\w+:\]|[^\]\\\n]|\\.)*\]`
)

var (
	templateTag = regexp.MustCompile(`\{%.*?%\}|\{#.*?#\}`)
	placeholder = regexp.MustCompile(`\{\{[^{};,\n]*\}\}|\$\{\w+\}|@\w+@`)
	notInName   = regexp.MustCompile(`\W`)
)

// FillTemplate drops a template's tags and makes a name of each placeholder, since their braces are not C's.
func FillTemplate(source string) string {
	return placeholder.ReplaceAllStringFunc(templateTag.ReplaceAllString(source, " "), func(name string) string {
		return notInName.ReplaceAllString(name, "")
	})
}

// pieceOf matches one of some alternatives at the start of a text, or else a word or one character.
func pieceOf(alternatives ...string) *regexp.Regexp {
	return regexp.MustCompile(`^(?:` + strings.Join(alternatives, "|") + `|\w+|(?s:.))`)
}

var cPiece = pieceOf(comment, literal)

// keepCode copies C up to an end that is outside all braces, literals and comments.
func (c *copier) keepCode(end string) {
	for depth := 0; !c.done() && (depth > 0 || !c.at(end)); {
		piece := cPiece.FindString(c.rest)
		switch piece {
		case "{":
			depth++
		case "}":
			depth--
		}
		if strings.HasPrefix(piece, "//") { // it would hide a brace that is added after it
			c.drop(piece)
		} else {
			c.keep(piece)
		}
	}
}

// keepBlock copies what is inside the braces that the rest starts with.
func (c *copier) keepBlock() {
	c.drop("{")
	c.keepCode("}")
	if !c.done() {
		c.drop("}")
	}
}

// action writes, as the body of a condition, the statements that copyBody copies.
func (c *copier) action(copyBody func()) {
	c.out.WriteString(Guard + " {")
	copyBody()
	c.out.WriteString(";}")
}
