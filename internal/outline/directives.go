package outline

import (
	"bytes"
	"slices"
)

// conditional is an #if that has not met its #endif.
//
// Every arm's whole statements are kept, so a function is found under both arms. Pieces of
// statements, such as an opening brace, are kept from one arm only, the lead, or they would not
// balance. Every macro counts as defined, so that an #ifdef and a later #ifndef agree on the lead.
type conditional struct {
	line     int
	armStart int  // the offset of the current arm
	lead     bool // whether the current arm is the lead
	dead     bool // whether the current arm is under #if 0
	hadLead  bool
}

func (c *conditional) enterArm(start int, keyword string, condition []byte) {
	condition = bytes.TrimSpace(condition)
	negated := keyword == "ifndef" || keyword == "elifndef" || bytes.HasPrefix(condition, []byte("!"))
	c.armStart = start
	c.dead = string(condition) == "0"
	c.lead = !c.hadLead && !c.dead && !negated
	c.hadLead = c.hadLead || c.lead
}

func (c *conditional) leaveArm(code []byte, end int) {
	switch arm := code[c.armStart:end]; {
	case c.dead:
		blank(arm)
	case !c.lead:
		blank(arm[wholeStatements(arm):])
	}
}

// wholeStatements returns the length of the start of code that consists of finished statements or list items.
func wholeStatements(code []byte) (length int) {
	depth := 0
	isList := !bytes.Contains(code, []byte("template"))
	for i, c := range code {
		switch c {
		case '{', '(':
			depth++
		case '}', ')':
			depth--
			if depth < 0 {
				return length
			}
		}
		if depth == 0 && (c == ';' || c == '}' || c == ',' && isList) {
			length = i + 1
		}
	}
	return length
}

// readDirectives records macros and conditionals, and blanks every directive.
func (s *source) readDirectives(hiddenNewlines []int) {
	var open []conditional
	for first := 1; first <= s.lines(); first++ {
		if !bytes.HasPrefix(trimLeft(s.line(s.code, first)), []byte("#")) {
			continue
		}
		last := s.directiveEnd(first, hiddenNewlines)
		from := s.lineStarts[first-1]
		to := s.lineStarts[last]
		rest := trimLeft(trimLeft(s.code[from:to])[1:])
		keyword := string(firstWord(rest))
		rest = trimLeft(rest[len(keyword):])
		switch top := len(open) - 1; keyword {
		case "define":
			if name := firstWord(rest); len(name) > 0 && !inDeadArm(open) {
				macro := Symbol{Name: string(name), Kind: Macro, Line: first, Start: first, End: last}
				s.macros = append(s.macros, macro)
			}
		case "if", "ifdef", "ifndef":
			open = append(open, conditional{line: first})
			open[top+1].enterArm(to, keyword, rest)
		case "else", "elif", "elifdef", "elifndef":
			if top >= 0 {
				open[top].leaveArm(s.code, from)
				open[top].enterArm(to, keyword, rest)
			}
		case "endif":
			if top >= 0 {
				open[top].leaveArm(s.code, from)
				s.ifLines[open[top].line] = first
				open = open[:top]
			}
		}
		for line := first; line <= last; line++ {
			s.directive[line] = true
			fillWithSpaces(s.code[s.lineStarts[line-1] : s.lineStarts[line]-1])
		}
		first = last
	}
}

func inDeadArm(open []conditional) bool {
	return slices.ContainsFunc(open, func(c conditional) bool { return c.dead })
}

// directiveEnd returns a directive's last line. A backslash or an open comment carries it on to the next.
func (s *source) directiveEnd(line int, hiddenNewlines []int) int {
	for ; line < s.lines(); line++ {
		_, inComment := slices.BinarySearch(hiddenNewlines, s.lineStarts[line]-1)
		if !inComment && !bytes.HasSuffix(trimRight(s.line(s.text, line)), []byte(`\`)) {
			break
		}
	}
	return line
}
