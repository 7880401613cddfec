// Package csource reads C and C++ closely enough to compare two versions of a file: as tokens, and
// as statements that can or cannot be reached. It expands no macro, and never fails.
package csource

import (
	"regexp"
	"slices"
	"strings"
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
		if depth += nesting(t[i].Text); depth <= 0 {
			return i
		}
	}
	return len(t) - 1
}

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
	from, _ := slices.BinarySearchFunc(t, first, byLine)
	to, _ := slices.BinarySearchFunc(t, last+1, byLine)
	return t[from:max(from, to)]
}

// File is source without its comments and without the arms that `#if 0` or `#if 1` rule out.
type File struct {
	Code Tokens
	// Directives holds the tokens that follow each #.
	Directives []Tokens
}

// All returns the tokens of the directives, then those of the code.
func (f File) All() Tokens { return append(slices.Concat(f.Directives...), f.Code...) }

var lexeme = regexp.MustCompile(`(?s)/\*.*?\*/|//[^\n]*|\n|R"\(.*?\)"|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|` +
	`\d[\w.']*|[\w$]+|->|::|&&|\|\||##|\+\+|--|<<=?|>>=?|[-+*/%&|^<>=!]=|\S`)

// Scan reads a file.
func Scan(source string) File {
	var file File
	var arms conditions
	for _, line := range logicalLines(source) {
		if line.At(0) == "#" {
			wasLive := arms.live()
			if arms.follow(line[1:]); len(line) > 1 && (wasLive || arms.live()) {
				file.Directives = append(file.Directives, line[1:])
			}
		} else if arms.live() {
			arm := arms.String()
			for _, token := range line {
				token.Arm = arm
				file.Code = append(file.Code, token)
			}
		}
	}
	return file
}

// logicalLines joins continued lines first, as a compiler does, since a continuation may split a word.
func logicalLines(source string) []Tokens {
	var joined strings.Builder
	var ends []int // of each line of the source, in joined
	for line := range strings.Lines(strings.TrimPrefix(source, "\ufeff")) {
		if head, continued := strings.CutSuffix(strings.TrimRight(line, "\r\n"), `\`); continued {
			line = head
		}
		joined.WriteString(line)
		ends = append(ends, joined.Len())
	}
	var lines []Tokens
	var current Tokens
	for _, at := range lexeme.FindAllStringIndex(joined.String()+"\n", -1) {
		if at[0] == joined.Len() || joined.String()[at[0]] == '\n' {
			lines, current = append(lines, current), nil
		} else if text := joined.String()[at[0]:at[1]]; !strings.HasPrefix(text, "/*") && !strings.HasPrefix(text, "//") {
			before, _ := slices.BinarySearch(ends, at[0]+1)
			current = append(current, Token{Text: text, Line: before + 1})
		}
	}
	return lines
}

// conditions is the stack of open #if groups.
type conditions []struct {
	text string
	// dead means that this arm is never compiled, and settled that no later one is.
	dead, settled bool
}

func (c *conditions) follow(directive Tokens) {
	name := directive.At(0)
	if name == "if" || name == "ifdef" || name == "ifndef" {
		*c = append(*c, make(conditions, 1)...)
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
