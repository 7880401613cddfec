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
	exits      = []string{"exit", "_exit", "_Exit", "quick_exit", "abort", "pthread_exit", "do_exit", "panic", "BUG", "__builtin_trap"}
)

// Calls lists the calls in a run of source.
func (t Tokens) Calls() []Call {
	var calls []Call
	for i, token := range t {
		if token.Text == "delete" && t.At(i+1) != "(" {
			calls = append(calls, Call{token.Text, t[i+1:].String(), token.Line})
		} else if t.At(i+1) == "(" && identifier.MatchString(token.Text) && !slices.Contains(notCalls, token.Text) {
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
			for w.at < len(w.tokens) { // the arms of an #if may close more braces than they open
				w.statement(nil, reach{})
			}
			return w.found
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

type walker struct {
	tokens Tokens
	at     int
	found  []Statement
}

// statement reads one statement, and returns the reach of what follows it.
func (w *walker) statement(guards []string, in reach) reach {
	switch word := w.tokens.At(w.at); {
	case word == "":
		return in
	case word == "{":
		for w.at++; w.at < len(w.tokens) && w.tokens.At(w.at) != "}"; {
			in = w.statement(guards, in)
		}
		w.at++
		return in
	case word == "case" || w.tokens.At(w.at+1) == ":":
		for w.at < len(w.tokens) && w.tokens.At(w.at) != ":" {
			w.at++
		}
		if w.at++; w.tokens.At(w.at) == "}" {
			return reach{}
		}
		return w.statement(guards, reach{})
	case word == "do" || word == "try" || word == "else":
		w.at++
		start := w.at
		if out := w.statement(guards, in); word == "do" && !mayLeaveLoop(w.tokens[start:min(w.at, len(w.tokens))]) {
			return out
		}
		return in
	case w.tokens.At(w.at+1) == "(" && w.opensBlock(word):
		return w.branch(guards, in)
	}
	return w.simple(guards, in)
}

func mayLeaveLoop(body Tokens) bool {
	return slices.ContainsFunc(body, func(t Token) bool { return t.Text == "break" || t.Text == "continue" })
}

// opensBlock also knows a macro that stands for a loop's head: no semicolon or operator follows it.
func (w *walker) opensBlock(word string) bool {
	next := w.tokens.At(w.tokens.Closing(w.at+1) + 1)
	return slices.Contains([]string{"if", "while", "for", "switch"}, word) || word != "return" && (next == "{" || identifier.MatchString(next))
}

func (w *walker) branch(guards []string, in reach) reach {
	word, condition := w.tokens.At(w.at), w.tokens.inside(w.at+1)
	head := w.take(w.tokens.Closing(w.at+1)+1, guards, in)
	value := unknown
	if word == "if" || word == "while" {
		value = evaluate(condition)
	}
	arm := func(guard string, runs truth) reach {
		switch runs {
		case never:
			return w.statement(guards, reach{cut: true})
		case always:
			return w.statement(guards, in)
		}
		return w.statement(append(slices.Clip(guards), guard), in)
	}
	taken, other := arm(head.String(), value), in
	if word != "if" {
		return in
	}
	if w.tokens.At(w.at) == "else" {
		w.at++
		other = arm("not "+head.String(), -value)
	}
	if value == always || value == unknown && other.cut {
		return taken
	}
	return other
}

func (w *walker) simple(guards []string, in reach) reach {
	end := w.at
	for ; end < len(w.tokens) && w.tokens.At(end) != ";" && w.tokens.At(end) != "}"; end++ {
		if nesting(w.tokens.At(end)) > 0 {
			end = w.tokens.Closing(end)
		}
	}
	if end == w.at {
		w.at++
		return in
	}
	tokens := w.take(end, guards, in)
	if w.tokens.At(w.at) == ";" {
		w.at++
	}
	if first := tokens[0]; !w.found[len(w.found)-1].Dead && (slices.Contains(jumps, first.Text) || Call{Name: first.Text}.Exits() && tokens.At(1) == "(") {
		return reach{cut: true, arm: first.Arm}
	}
	return in
}

// take records the tokens up to end as a statement.
func (w *walker) take(end int, guards []string, in reach) Tokens {
	tokens := w.tokens[w.at:end]
	w.found = append(w.found, Statement{Tokens: tokens, Guards: guards, Dead: in.cut && strings.HasPrefix(tokens[0].Arm, in.arm)})
	w.at = end
	return tokens
}
