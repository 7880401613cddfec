package csource

import (
	"regexp"
	"slices"
	"strings"
)

// Statement is a simple statement, or the head of an if, a loop or a switch.
type Statement struct {
	Tokens
	// Guards lists the conditions that lead to the statement, outermost first. Constant ones are left out.
	Guards []string
	// Dead means that the statement can never run.
	Dead bool
}

// Call is a use of a function or of a macro with arguments. C++'s delete counts as one.
type Call struct {
	Name string
	// Arguments is the text between the brackets, in the form that Tokens.String gives.
	Arguments string
	Line      int
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	notCalls   = []string{"if", "while", "for", "switch", "return", "sizeof", "typeof", "void", "int", "char"}
	jumps      = []string{"return", "goto", "break", "continue", "throw", "co_return"}
	exits      = []string{
		"exit", "_exit", "_Exit", "quick_exit", "abort", "pthread_exit", "do_exit", "panic", "BUG", "__builtin_trap",
	}
)

// Calls lists the calls in a run of source.
func (t Tokens) Calls() []Call {
	var calls []Call
	for i, token := range t {
		hasBracket := t.At(i+1) == "("
		switch {
		case token.Text == "delete" && !hasBracket:
			calls = append(calls, Call{token.Text, t[i+1:].String(), token.Line})
		case hasBracket && identifier.MatchString(token.Text) && !slices.Contains(notCalls, token.Text):
			calls = append(calls, Call{token.Text, t.inside(i + 1).String(), token.Line})
		}
	}
	return calls
}

// Exits reports whether the call ends the process or the thread.
func (c Call) Exits() bool { return slices.Contains(exits, c.Name) }

// inside returns what lies between the bracket at open and its partner.
func (t Tokens) inside(open int) Tokens { return t[open+1 : max(open+1, t.Closing(open))] }

// Statements lists in order the statements of a function, given its whole definition.
func Statements(definition Tokens) []Statement {
	for i := 0; i < len(definition); i++ {
		switch definition[i].Text {
		case "{":
			w := walker{tokens: definition[i:]}
			for !w.done() { // the arms of an #if may close more braces than they open
				w.statement(nil, reach{})
			}
			return w.statements
		case "(":
			i = definition.Closing(i)
		}
	}
	return nil
}

// reach says whether control gets to a point. A jump that only one arm of an #if has cuts off that arm alone.
type reach struct {
	cut bool
	arm string
}

// walker reads statements one by one. Its methods take the guards and the reach of the statement that
// they read, and return the reach of what follows it.
type walker struct {
	tokens     Tokens
	pos        int
	statements []Statement
}

func (w *walker) done() bool { return w.pos >= len(w.tokens) }

// peek returns the text of the token so far ahead.
func (w *walker) peek(ahead int) string { return w.tokens.At(w.pos + ahead) }

func (w *walker) statement(guards []string, entry reach) reach {
	switch word := w.peek(0); {
	case word == "":
		return entry
	case word == "{":
		return w.block(guards, entry)
	case word == "case" || w.peek(1) == ":":
		return w.label(guards)
	case word == "do":
		return w.doLoop(guards, entry)
	case word == "try" || word == "else":
		w.pos++
		w.statement(guards, entry)
		return entry
	case w.peek(1) == "(" && w.opensBlock(word):
		return w.branch(guards, entry)
	}
	return w.simple(guards, entry)
}

func (w *walker) block(guards []string, current reach) reach {
	w.pos++
	for !w.done() && w.peek(0) != "}" {
		current = w.statement(guards, current)
	}
	w.pos++
	return current
}

// label reads a label and its statement, which a jump can always reach.
func (w *walker) label(guards []string) reach {
	for !w.done() && w.peek(0) != ":" {
		w.pos++
	}
	w.pos++
	if w.peek(0) == "}" {
		return reach{}
	}
	return w.statement(guards, reach{})
}

// doLoop reads a body that always runs, so that a return in it cuts off what follows the loop.
func (w *walker) doLoop(guards []string, entry reach) reach {
	w.pos++
	start := w.pos
	exit := w.statement(guards, entry)
	body := w.tokens[start:min(w.pos, len(w.tokens))]
	if slices.ContainsFunc(body, func(t Token) bool { return t.Text == "break" || t.Text == "continue" }) {
		return entry
	}
	return exit
}

// opensBlock also knows a macro that stands for a loop's head: no semicolon or operator follows it.
func (w *walker) opensBlock(word string) bool {
	switch word {
	case "if", "while", "for", "switch":
		return true
	case "return":
		return false
	}
	next := w.tokens.At(w.tokens.Closing(w.pos+1) + 1)
	return next == "{" || identifier.MatchString(next)
}

// branch reads an if, a loop or a switch.
func (w *walker) branch(guards []string, entry reach) reach {
	word := w.peek(0)
	value := unknown
	if word == "if" || word == "while" {
		value = evaluate(w.tokens.inside(w.pos + 1))
	}
	head := w.record(w.tokens.Closing(w.pos+1)+1, guards, entry).String()
	body := func(guard string, runs truth) reach {
		switch runs {
		case never:
			return w.statement(guards, reach{cut: true})
		case always:
			return w.statement(guards, entry)
		}
		return w.statement(append(slices.Clip(guards), guard), entry)
	}
	afterThen := body(head, value)
	if word != "if" {
		return entry
	}
	afterElse := entry
	if w.peek(0) == "else" {
		w.pos++
		afterElse = body("not "+head, -value)
	}
	if value == always || value == unknown && afterElse.cut {
		return afterThen
	}
	return afterElse
}

// simple reads a statement up to its semicolon.
func (w *walker) simple(guards []string, entry reach) reach {
	end := w.pos
	for ; end < len(w.tokens) && w.tokens.At(end) != ";" && w.tokens.At(end) != "}"; end++ {
		if nesting(w.tokens.At(end)) > 0 {
			end = w.tokens.Closing(end)
		}
	}
	if end == w.pos {
		w.pos++
		return entry
	}
	statement := w.record(end, guards, entry)
	if w.peek(0) == ";" {
		w.pos++
	}
	if !statement.Dead && statement.leaves() {
		return reach{cut: true, arm: statement.Tokens[0].Arm}
	}
	return entry
}

// leaves reports whether control never passes from the statement to the next.
func (s Statement) leaves() bool {
	return slices.Contains(jumps, s.At(0)) || slices.Contains(exits, s.At(0)) && s.At(1) == "("
}

// record makes a statement of the tokens up to end.
func (w *walker) record(end int, guards []string, entry reach) Statement {
	tokens := w.tokens[w.pos:end]
	dead := entry.cut && strings.HasPrefix(tokens[0].Arm, entry.arm)
	statement := Statement{Tokens: tokens, Guards: guards, Dead: dead}
	w.statements = append(w.statements, statement)
	w.pos = end
	return statement
}
