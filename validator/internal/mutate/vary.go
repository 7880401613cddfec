// Package mutate makes seeded variations of an input: longer, shorter and changed. It knows no format,
// only the words, numbers, lines and brackets that most text has, and the bytes that all input has.
package mutate

import (
	"bytes"
	"crypto/sha256"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Variation is an input with one or two edits.
type Variation struct {
	// How finishes the phrase "the input ...".
	How     string
	Content []byte
}

// maxTokens bounds the work on a large input. The edits of bytes still reach all of it.
const maxTokens = 4096

type edit struct {
	how   string
	apply func(*rand.Rand, []byte) []byte
}

// The edits take turns, so any first few variations are of several kinds.
var edits = []edit{
	{"with a word changed", changeWord},
	{mended, mend},
	{"with a part repeated", func(r *rand.Rand, in []byte) []byte { return repeat(in, stretch(r, in), 2) }},
	{"cut short", func(r *rand.Rand, in []byte) []byte { return in[:r.IntN(len(in))] }},
	{"with a number changed", changeNumber},
	{"with a part left out", func(r *rand.Rand, in []byte) []byte { return replace(in, stretch(r, in), nil) }},
	{"with white space added", addSpace},
	{"with a byte changed", changeByte},
	{"with a word made longer", func(r *rand.Rand, in []byte) []byte {
		return repeat(in, pick(r, in, word), oneOf(r, 2, 3, 9, 70, 1100))
	}},
	{"with a part replaced by another", func(r *rand.Rand, in []byte) []byte { return replace(in, pick(r, in, token), stretch(r, in).of(in)) }},
	{"with its start repeated", func(r *rand.Rand, in []byte) []byte {
		return repeat(in, span{0, pick(r, in, token).end}, oneOf(r, 2, 3, 12, 80))
	}},
	{"with a word left out", func(r *rand.Rand, in []byte) []byte { return replace(in, pick(r, in, word), nil) }},
}

// Of returns up to count different variations. The same input always gives the same ones, in the same order.
func Of(input []byte, count int) []Variation {
	const triesEach, maxGrowth = 8, 1 << 20
	seed := sha256.Sum256(input)
	random := rand.New(rand.NewChaCha8(seed))
	seen := map[[sha256.Size]byte]bool{seed: true}
	if len(input) == 0 {
		input = []byte("0")
	}
	var found []Variation
	for turn := 0; len(found) < count && turn < triesEach*count; turn++ {
		next := Variation{"", input}.edited(random, edits[turn%len(edits)])
		// Later ones have two edits. A crashing input is seldom well formed, so half of them start from a mended one.
		if len(found) >= count/2 {
			first := oneOf(random, next, Variation{mended, mend(random, input)})
			if len(first.Content) > 0 && len(first.Content) <= maxGrowth {
				next = first.edited(random, oneOf(random, edits...))
			}
		}
		if sum := sha256.Sum256(next.Content); !seen[sum] && len(next.Content) <= 2*len(input)+maxGrowth {
			seen[sum], found = true, append(found, next)
		}
	}
	return found
}

// Completed returns, for an input that leaves brackets open, its longest mended form and each kind of edit of that.
// These are the nearest inputs that may be valid, which is where a check that is too strict shows.
func Completed(input []byte) []Variation {
	values := value.FindAllIndex(input, maxTokens)
	if len(values) == 0 || len(values) == maxTokens || bytes.Equal(closeBrackets(input), input) {
		return nil
	}
	whole := Variation{mended, closeBrackets(input[:values[len(values)-1][1]])}
	random, found := rand.New(rand.NewChaCha8(sha256.Sum256(input))), []Variation{whole}
	for _, e := range edits {
		found = append(found, whole.edited(random, e))
	}
	return found
}

func (v Variation) edited(r *rand.Rand, e edit) Variation {
	return Variation{strings.TrimPrefix(v.How+", then "+e.how, ", then "), e.apply(r, v.Content)}
}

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

// stretch returns a token with up to five that follow it.
func stretch(r *rand.Rand, input []byte) span {
	s := pick(r, input, token)
	if more := token.FindAllIndex(input[s.end:], r.IntN(6)); len(more) > 0 {
		s.end += more[len(more)-1][1]
	}
	return s
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func replace(input []byte, s span, with []byte) []byte {
	return slices.Concat(input[:s.start], with, input[s.end:])
}

func repeat(input []byte, s span, times int) []byte {
	const maxAdded = 256 << 10
	return replace(input, s, bytes.Repeat(s.of(input), min(times, 2+maxAdded/(s.end-s.start))))
}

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
	written := strconv.FormatInt(oneOf(r, 0, 1, -1, n-1, n+1, n/2, 2*n, 100*n, 1<<31-1), 10)
	return replace(input, s, []byte(oneOf(r, written, written, written, written+".5", `"`+written+`"`)))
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

const mended = "cut short, with its brackets closed"

// mend cuts after a value and closes what is open there, which often gives a valid document.
func mend(r *rand.Rand, input []byte) []byte {
	return closeBrackets(input[:pick(r, input, value).end])
}

func closeBrackets(input []byte) []byte {
	var closers []byte
	for _, c := range input {
		last := len(closers) - 1
		if last >= 0 && c == closers[last] {
			closers = closers[:last]
		} else if kind := bytes.IndexByte([]byte(`([{"`), c); kind >= 0 && (last < 0 || closers[last] != '"') {
			closers = append(closers, `)]}"`[kind])
		}
	}
	slices.Reverse(closers)
	return slices.Concat(input, closers)
}
