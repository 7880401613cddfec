package mutate

import (
	"bytes"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// span is a range of an input's bytes.
type span struct{ start, end int }

func (s span) of(input []byte) []byte { return input[s.start:s.end] }

var (
	token  = regexp.MustCompile(`"[^"\n]{0,40}"|\w+|\S`)
	word   = regexp.MustCompile(`[A-Za-z_]\w*`)
	value  = regexp.MustCompile(`"[^"\n]{0,40}"|\w+|[])}]`)
	number = regexp.MustCompile(`\d+`)
)

// pick returns a random match, or a random byte when there is none. input is not empty.
func pick(r *rand.Rand, input []byte, pattern *regexp.Regexp) span {
	if matches := pattern.FindAllIndex(input, maxTokens); len(matches) > 0 {
		match := oneOf(r, matches...)
		return span{match[0], match[1]}
	}
	at := r.IntN(len(input))
	return span{at, at + 1}
}

// pickPart returns a random token with up to five that follow it.
func pickPart(r *rand.Rand, input []byte) span {
	s := pick(r, input, token)
	more := token.FindAllIndex(input[s.end:], r.IntN(6))
	if len(more) > 0 {
		s.end += more[len(more)-1][1]
	}
	return s
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func replace(input []byte, s span, replacement []byte) []byte {
	return slices.Concat(input[:s.start], replacement, input[s.end:])
}

func repeat(input []byte, s span, times int) []byte {
	const maxAdded = 256 << 10
	return replace(input, s, bytes.Repeat(s.of(input), min(times, 2+maxAdded/(s.end-s.start))))
}

func cutShort(r *rand.Rand, input []byte) []byte   { return input[:r.IntN(len(input))] }
func dropWord(r *rand.Rand, input []byte) []byte   { return replace(input, pick(r, input, word), nil) }
func dropPart(r *rand.Rand, input []byte) []byte   { return replace(input, pickPart(r, input), nil) }
func repeatPart(r *rand.Rand, input []byte) []byte { return repeat(input, pickPart(r, input), 2) }

func replacePart(r *rand.Rand, input []byte) []byte {
	return replace(input, pick(r, input, token), pickPart(r, input).of(input))
}

func repeatStart(r *rand.Rand, input []byte) []byte {
	return repeat(input, span{0, pick(r, input, token).end}, oneOf(r, 2, 3, 12, 80))
}

func lengthenWord(r *rand.Rand, input []byte) []byte {
	return repeat(input, pick(r, input, word), oneOf(r, 2, 3, 9, 70, 1100))
}

// changeWord puts one letter in the place of a word, of its first letter or of its last.
func changeWord(r *rand.Rand, input []byte) []byte {
	s := pick(r, input, word)
	letter := []byte{byte('a' + r.IntN(26))}
	return replace(input, oneOf(r, s, span{s.start, s.start + 1}, span{s.end - 1, s.end}), letter)
}

func changeNumber(r *rand.Rand, input []byte) []byte {
	s := pick(r, input, number)
	n, err := strconv.ParseInt(string(s.of(input)), 10, 64)
	if err != nil {
		return changeByte(r, input)
	}
	digits := strconv.FormatInt(oneOf(r, 0, 1, -1, n-1, n+1, n/2, 2*n, 100*n, math.MaxInt32), 10)
	// Three times in five it stays an integer.
	return replace(input, s, []byte(oneOf(r, digits, digits, digits, digits+".5", `"`+digits+`"`)))
}

// changeByte favours the start, where binary formats keep their lengths and types.
func changeByte(r *rand.Rand, input []byte) []byte {
	at := r.IntN(min(len(input), oneOf(r, 8, 32, len(input))))
	old := input[at]
	return replace(input, span{at, at + 1}, []byte{oneOf(r, 0, 1, 0x7f, 0xff, old-1, old+1, old/2, old^1<<r.IntN(8))})
}

func addSpace(r *rand.Rand, input []byte) []byte {
	at := oneOf(r, 0, len(input), pick(r, input, token).start, pick(r, input, token).end)
	return replace(input, span{at, at}, []byte(oneOf(r, " ", "\n", "\t ")))
}

// cutAndClose cuts after a value and closes what is open there, which often gives a valid document.
func cutAndClose(r *rand.Rand, input []byte) []byte {
	return closeBrackets(input[:pick(r, input, value).end])
}

func closeBrackets(input []byte) []byte {
	var closers []byte
	for _, c := range input {
		last := len(closers) - 1
		inString := last >= 0 && closers[last] == '"'
		opener := strings.IndexByte(`([{"`, c)
		switch {
		case last >= 0 && c == closers[last]:
			closers = closers[:last]
		case opener >= 0 && !inString:
			closers = append(closers, `)]}"`[opener])
		}
	}
	slices.Reverse(closers)
	return slices.Concat(input, closers)
}
