package embedded

import (
	"regexp"
	"strings"
)

var prologueBlock = regexp.MustCompile(`^%(?:top|include|code(?:\s+\w+)?)\s*\{`)

// prologue copies a block that goes into the generated file as it is, if the rest starts with one.
func (c *copier) prologue() bool {
	if c.at("%{") {
		c.drop("%{")
		c.keep(c.upTo("%}"))
		c.drop(c.rest[:min(len("%}"), len(c.rest))])
		return true
	}
	head := prologueBlock.FindString(c.rest)
	if head == "" {
		return false
	}
	c.drop(strings.TrimSuffix(head, "{"))
	c.keepBlock()
	return true
}

// sections reads a grammar's declarations and its rules, a piece at a time. All after the second %% is C.
func (c *copier) sections(readDeclaration, readRule func()) {
	for _, read := range []func(){readDeclaration, readRule} {
		for !c.done() && !c.at("%%") {
			if !c.prologue() {
				read()
			}
		}
		if !c.done() {
			c.drop("%%")
		}
	}
	c.keep(c.rest)
}

func (c *copier) yacc() {
	read := func() { c.actionOr(cPiece) }
	c.sections(read, read)
}

var repetition = regexp.MustCompile(`^\{[\d, ]+\}`)

// actionOr copies an action in braces, or else drops one piece of the grammar.
func (c *copier) actionOr(piece *regexp.Regexp) {
	if c.at("{") && !repetition.MatchString(c.rest) {
		c.action(c.keepBlock)
	} else {
		c.drop(piece.FindString(c.rest))
	}
}

var (
	lexComment = regexp.MustCompile(`^[ \t]*/\*(?s:.*?)\*/`)
	lexPattern = regexp.MustCompile(`^[ \t]*(?:"(?:[^"\\\n]|\\.)*"|` + class + `|\\.|\S)+`)
	// lexScope matches the lines that open and close the rules of a start condition.
	lexScope = regexp.MustCompile(`^[ \t]*(?:<[\w\s,*]+>\s*\{|\})[ \t\r]*(?:/\*.*)?\n`)
	// lexCode matches a line of C: one that is indented, or a part of gperf's structure.
	lexCode = regexp.MustCompile(`^(?:[ \t]|struct\b|[{}])`)
)

func (c *copier) lex() {
	inScope := false
	readDeclaration := func() {
		switch {
		case c.lexBlank():
		case lexCode.MatchString(c.rest):
			c.keepCode("\n")
		default:
			c.drop(c.upTo("\n"))
		}
	}
	readRule := func() {
		switch scope := lexScope.FindString(c.rest); {
		case c.lexBlank():
		case scope != "":
			inScope = strings.HasPrefix(strings.TrimSpace(scope), "<")
			c.drop(scope)
		default:
			// Outside a scope, an indented line has no pattern, and is code for the top of yylex.
			if inScope || !c.at(" ") && !c.at("\t") {
				c.drop(lexPattern.FindString(c.rest))
			}
			c.action(func() { c.keepCode("\n") })
		}
	}
	c.sections(readDeclaration, readRule)
}

// lexBlank drops a line break or a comment, if the rest starts with one.
func (c *copier) lexBlank() bool {
	blank := lexComment.FindString(c.rest)
	if c.at("\n") {
		blank = "\n"
	}
	if blank == "" {
		return false
	}
	c.out.WriteString(strings.Repeat("\n", strings.Count(blank, "\n")))
	c.rest = c.rest[len(blank):]
	return true
}

// machine is a kind of block, within a file of C, that a generator replaces with a state machine.
type machine struct {
	start *regexp.Regexp
	end   string
	piece *regexp.Regexp
}

var machines = []machine{
	{regexp.MustCompile(`^/\*!(?:\w+:)?re2c`), "*/", pieceOf(comment, literal, class)},
	{regexp.MustCompile(`^%%\{`), "}%%", pieceOf(`#.*`, literal, class)}, // Ragel
	{regexp.MustCompile(`^%% `), "\n", cPiece},                           // one line of Ragel
}

// cWithMachines copies C, and the actions of the re2c and Ragel blocks in it.
func (c *copier) cWithMachines() {
	if !strings.Contains(c.rest, "re2c") && !strings.Contains(c.rest, "%%{") {
		c.keep(c.rest)
	}
	for !c.done() {
		for _, m := range machines {
			c.machine(m)
		}
		c.keep(cPiece.FindString(c.rest))
	}
}

// machine reads a block of one kind, if the rest starts with one.
func (c *copier) machine(m machine) {
	start := m.start.FindString(c.rest)
	if start == "" {
		return
	}
	c.drop(start)
	for !c.done() && !c.at(m.end) {
		c.actionOr(m.piece)
	}
	if !c.done() {
		c.drop(m.end)
	}
}
