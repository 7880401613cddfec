package linematch

import (
	"bytes"
	"encoding/binary"
	"iter"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

const (
	// A state's id is the offset of its row in the table, which has a column for each byte.
	rowSize         = 256
	lineStart int32 = 0

	// Two values in the table are not states.
	unknown int32 = -1 // the step has not been worked out yet
	matched int32 = -2 // the line matches

	// maxStates holds the table to 8 MB. A pattern that needs more starts again from an empty one.
	maxStates = 8192
)

// state is the program's threads waiting for a character, and a stand-in for the character before.
type state struct {
	threads []uint32
	before  rune
}

// wideStep is a step from a state on a character that is not ASCII.
type wideStep struct {
	from int32
	r    rune
}

// Matcher runs a Pattern as a DFA whose states are made on demand. It is not safe for concurrent use.
type Matcher struct {
	pattern *Pattern
	states  []state
	ids     map[string]int32
	table   []int32            // steps on ASCII characters
	wide    map[wideStep]int32 // steps on the others
	visited []bool
}

// Matcher returns a new matcher for the pattern.
func (p *Pattern) Matcher() *Matcher {
	m := &Matcher{pattern: p, visited: make([]bool, len(p.program.Inst))}
	m.reset()
	return m
}

// Lines yields the offset and content of each matching line. text is UTF-8 and ends with a newline.
func (m *Matcher) Lines(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for from := 0; from < len(text); {
			at := m.find(text[from:])
			if at < 0 {
				return
			}
			start, end := lineAround(text, from+at)
			if !yield(start, text[start:end-1]) {
				return
			}
			from = end
		}
	}
}

// Matches reports whether any line of text matches. text is UTF-8 and ends with a newline.
func (m *Matcher) Matches(text []byte) bool { return m.find(text) >= 0 }

func lineAround(text []byte, at int) (start, end int) {
	return bytes.LastIndexByte(text[:at], '\n') + 1, at + bytes.IndexByte(text[at:], '\n') + 1
}

// find returns an offset within the first matching line, or -1. Looking for even
// one literal byte is several times faster than running the DFA over the same text.
func (m *Matcher) find(text []byte) int {
	if len(m.pattern.literal) == 0 {
		return m.run(text)
	}
	for from := 0; ; {
		at := bytes.Index(text[from:], m.pattern.literal)
		if at < 0 {
			return -1
		}
		start, end := lineAround(text, from+at)
		if m.run(text[start:end]) >= 0 {
			return start
		}
		from = end
	}
}

// run is find by the DFA alone. It is the innermost loop of a search.
func (m *Matcher) run(text []byte) int {
	current := lineStart
	table := m.table
	for i := 0; i < len(text); i++ {
		next := table[int(current)+int(text[i])]
		if next < 0 {
			r, size := utf8.DecodeRune(text[i:])
			if next == unknown {
				next = m.step(current, r)
				table = m.table
			}
			if next == matched {
				return i
			}
			i += size - 1
		}
		current = next
	}
	return -1
}

// step works out and remembers where r leads from a state.
func (m *Matcher) step(from int32, r rune) int32 {
	if next, ok := m.wide[wideStep{from, r}]; ok {
		return next
	}
	source := m.states[from/rowSize]
	if len(m.states) >= maxStates || len(m.wide) >= maxStates*rowSize/8 {
		m.reset()
		from = m.intern(source)
	}
	next := m.advance(source, r)
	if r < utf8.RuneSelf {
		m.table[from+r] = next
	} else {
		m.wide[wideStep{from, r}] = next
	}
	return next
}

// advance runs a state's threads, and a new one from the program's start, over one character.
func (m *Matcher) advance(source state, r rune) int32 {
	program := m.pattern.program
	after := r
	if r == '\n' {
		after = -1 // the end of the text, since each line is matched alone
	}
	context := syntax.EmptyOpContext(source.before, after)
	next := state{before: ' '}
	if syntax.IsWordChar(r) {
		next.before = 'w'
	}
	clear(m.visited)
	pending := append(slices.Clone(source.threads), uint32(program.Start))
	for len(pending) > 0 {
		pc := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if m.visited[pc] {
			continue
		}
		m.visited[pc] = true
		switch inst := &program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return matched
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				pending = append(pending, inst.Out)
			}
		case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
			if inst.MatchRune(r) {
				next.threads = append(next.threads, inst.Out)
			}
		}
	}
	if r == '\n' {
		return lineStart
	}
	slices.Sort(next.threads)
	next.threads = slices.Compact(next.threads)
	return m.intern(next)
}

var unknownRow = slices.Repeat([]int32{unknown}, rowSize)

// intern returns a state's id, and gives a new state its row.
func (m *Matcher) intern(s state) int32 {
	key := []byte{byte(s.before)}
	for _, pc := range s.threads {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	id, ok := m.ids[string(key)]
	if !ok {
		id = int32(len(m.table))
		m.ids[string(key)] = id
		m.states = append(m.states, s)
		m.table = append(m.table, unknownRow...)
	}
	return id
}

// reset forgets every state but lineStart.
func (m *Matcher) reset() {
	m.states = m.states[:0]
	m.table = m.table[:0]
	m.ids = map[string]int32{}
	m.wide = map[wideStep]int32{}
	m.intern(state{before: -1})
}
