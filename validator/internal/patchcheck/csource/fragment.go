package csource

import (
	"regexp"
	"slices"
)

// Fragment lists the statements of code that is in no function: an included piece of one, a grammar's
// actions, a macro's body, or a function whose head is not understood. Declarations that run nothing are left out.
func Fragment(code Tokens) []Statement {
	w := walker{tokens: code}
	var current reach
	for !w.done() {
		end := w.headEnd()
		head := code[w.pos:end]
		switch next := code.At(end); {
		case w.peek(0) == "}":
			w.pos++
			current = reach{}
		case next == "(" && len(head) == 1 && w.isBareCall(end):
			w.record(code.Closing(end)+1, nil, reach{})
			current = reach{}
		case w.peek(1) == ":" && w.peek(0) != "default":
			w.pos += 2
			current = reach{}
		case next == "{" && slices.ContainsFunc(head, func(t Token) bool { return t.Text == "enum" }):
			w.pos = code.Closing(end) + 1
		case !head.Declares():
			current = w.statement(nil, current)
		case next == "=":
			w.initializer(current)
		case next == "(":
			w.declarator(end)
		default: // a variable, or the head of a type or a namespace, whose members come next
			w.pos = end + 1
		}
	}
	return w.statements
}

// headEnd returns the index of the first token that shows what kind of statement or declaration comes next.
func (w *walker) headEnd() int {
	end := w.pos
	for end < len(w.tokens) && !slices.Contains([]string{";", "{", "}", "(", "="}, w.tokens.At(end)) {
		end++
	}
	return end
}

// isBareCall recognises a macro's call with no semicolon after it, as in a table of definitions.
func (w *walker) isBareCall(open int) bool {
	return !slices.Contains(keywords, w.peek(0)) && identifier.MatchString(w.tokens.At(w.tokens.Closing(open)+1))
}

// initializer reads a variable's definition, which counts as a statement only if it makes a call.
func (w *walker) initializer(entry reach) {
	last := len(w.statements)
	w.simple(nil, entry)
	if len(w.statements[last].Calls()) == 0 {
		w.statements = w.statements[:last]
	}
}

// declarator passes over a prototype, or reads the body that follows a function's parameters.
func (w *walker) declarator(open int) {
	w.pos = w.tokens.Closing(open) + 1
	for !w.done() && w.peek(0) != ";" && w.peek(0) != "}" {
		if w.peek(0) == "{" {
			w.block(nil, reach{})
			return
		}
		w.pos++
	}
}

var (
	keywords = append([]string{"if", "else", "for", "while", "do", "switch", "case", "default", "try", "delete"},
		jumps...)
	// typeThenName matches two words with no operator between them but those that a type may end with.
	typeThenName = regexp.MustCompile(`^[^.(]*[\w>@]( [*&]+)* (~ )?[A-Za-z_"]|^~|^namespace$`)
)

// Declares reports whether the tokens begin a declaration, and not a statement that runs.
func (t Tokens) Declares() bool {
	return !slices.Contains(keywords, t.At(0)) && !slices.ContainsFunc(t, isAssignmentOrAccess) &&
		typeThenName.MatchString(t.String())
}

func isAssignmentOrAccess(t Token) bool {
	return t.Text == "->" || t.Text == "<<" || len(t.Text) > 1 && t.Text[len(t.Text)-1] == '='
}

// Balanced reports whether each bracket has a partner.
func (t Tokens) Balanced() bool {
	depth := 0
	for _, token := range t {
		depth += nesting(token.Text)
		if depth < 0 {
			return false
		}
	}
	return depth == 0
}
