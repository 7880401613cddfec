// Package csource reads C and C++ closely enough to compare two versions of a file: as tokens, and
// as statements that can or cannot be reached. It expands no macro, and never fails.
package csource

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Token is a word, a number, a literal or an operator.
type Token struct {
	Text string
	Line int
	// Arm lists the preprocessor conditions that the token is under. An inner arm's has the outer's as a prefix.
	Arm string
}

// Tokens is a run of source.
type Tokens []Token

// String is the same for two runs that differ only in spacing and comments.
func (t Tokens) String() string {
	words := make([]string, len(t))
	for i, token := range t {
		words[i] = token.Text
	}
	return strings.Join(words, " ")
}

// At returns a token's text, or "" past either end.
func (t Tokens) At(i int) string {
	if i < 0 || i >= len(t) {
		return ""
	}
	return t[i].Text
}

// Closing returns the index of the bracket that closes the one at open, or else the last index.
func (t Tokens) Closing(open int) int {
	depth := 0
	for i := open; i < len(t); i++ {
		depth += nesting(t[i].Text)
		if depth <= 0 {
			return i
		}
	}
	return len(t) - 1
}

// nesting is how a token changes the depth of brackets.
func nesting(text string) int {
	switch text {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

// Lines returns the tokens from one line to another, both included.
func (t Tokens) Lines(first, last int) Tokens {
	byLine := func(token Token, line int) int { return token.Line - line }
	start, _ := slices.BinarySearchFunc(t, first, byLine)
	end, _ := slices.BinarySearchFunc(t, last+1, byLine)
	return t[start:max(start, end)]
}

// File is source without its comments and without the arms that `#if 0` or `#if 1` rule out.
type File struct {
	Code Tokens
	// Directives holds the tokens that follow each #.
	Directives []Tokens
}

// All returns the tokens of the directives, then those of the code.
func (f File) All() Tokens { return append(slices.Concat(f.Directives...), f.Code...) }

var lexeme = regexp.MustCompile(`(?s)^(?:/\*.*?\*/|//[^\n]*|R"\(.*?\)"|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|` +
	`\d[\w.']*|->|::|&&|\|\||##|\+\+|--|<<=?|>>=?|[-+*/%&|^<>=!]=|.)`)

// firstLexeme reads the commonest ones itself, since the pattern is slow.
func firstLexeme(source string) string {
	switch first := rune(source[0]); {
	case strings.ContainsRune(" \t\r\f\n(){}[];,", first):
		return source[:1]
	case isInWord(first) && !unicode.IsDigit(first) && !strings.HasPrefix(source, `R"(`):
		return source[:len(source)-len(strings.TrimLeftFunc(source, isInWord))]
	}
	return lexeme.FindString(source)
}

func isInWord(r rune) bool {
	return r == '_' || r == '$' || r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

// Scan reads a file.
func Scan(source string) File {
	var file File
	var groups conditions
	for _, line := range logicalLines(source) {
		wasLive := groups.live()
		if line.At(0) == "#" {
			directive := line[1:]
			groups.follow(directive)
			if len(directive) > 0 && (wasLive || groups.live()) {
				file.Directives = append(file.Directives, directive)
			}
		} else if wasLive {
			arm := groups.String()
			for _, token := range line {
				token.Arm = arm
				file.Code = append(file.Code, token)
			}
		}
	}
	return file
}

// logicalLines returns the tokens of each line, without comments.
func logicalLines(source string) []Tokens {
	joined, lineEnds := joinContinuations(source)
	joined += "\n"
	var lines []Tokens
	var current Tokens
	for offset := 0; offset < len(joined); {
		text := firstLexeme(joined[offset:])
		switch {
		case text == "\n":
			lines = append(lines, current)
			current = nil
		case strings.TrimSpace(text) == "":
		case !strings.HasPrefix(text, "/*") && !strings.HasPrefix(text, "//"):
			linesBefore, _ := slices.BinarySearch(lineEnds, offset+1)
			current = append(current, Token{Text: text, Line: linesBefore + 1})
		}
		offset += len(text)
	}
	return lines
}

// joinContinuations comes before all else, as in a compiler, since a continuation may split a word.
// It also returns the offset in the joined text at which each line of the source ends.
func joinContinuations(source string) (joined string, lineEnds []int) {
	var out strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(source, "\ufeff")) {
		if head, continued := strings.CutSuffix(strings.TrimRight(line, "\r\n"), `\`); continued {
			line = head
		}
		out.WriteString(line)
		lineEnds = append(lineEnds, out.Len())
	}
	return out.String(), lineEnds
}

// ifGroup is an open #if, in one of its arms.
type ifGroup struct {
	// text names the arm. It stays empty while all the conditions are constant.
	text string
	// dead means that this arm is never compiled, and settled that no later one is.
	dead, settled bool
}

// conditions is the stack of open #if groups.
type conditions []ifGroup

// follow opens, advances or closes a group, if the directive is one that does.
func (c *conditions) follow(directive Tokens) {
	name := directive.At(0)
	if name == "if" || name == "ifdef" || name == "ifndef" {
		*c = append(*c, ifGroup{})
	}
	if len(*c) == 0 {
		return
	}
	top := &(*c)[len(*c)-1]
	switch name {
	case "endif":
		*c = (*c)[:len(*c)-1]
	case "if", "elif", "ifdef", "ifndef", "else":
		value := unknown
		if name == "if" || name == "elif" {
			value = evaluate(directive[1:])
		}
		top.dead = top.settled || value == never
		top.settled = top.settled || value == always
		if value == unknown && (name != "else" || top.text != "") {
			top.text = "#" + directive.String() + top.text + ";"
		}
	}
}

func (c conditions) live() bool {
	for _, group := range c {
		if group.dead {
			return false
		}
	}
	return true
}

func (c conditions) String() string {
	var all string
	for _, group := range c {
		all += group.text
	}
	return all
}
