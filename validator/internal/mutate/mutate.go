// Package mutate makes seeded variations of an input: longer, shorter and changed. It knows no format,
// only the words, numbers, lines and brackets that most text has, and the bytes that all input has.
package mutate

import (
	"bytes"
	"crypto/sha256"
	"math/rand/v2"
)

// Variation is an input with one or two edits.
type Variation struct {
	// How finishes the phrase "the input ...".
	How     string
	Content []byte
}

// maxTokens bounds the work on a large input. The edits of bytes still reach all of it.
const maxTokens = 4096

// edit is one kind of change. apply is never given an empty input, and leaves its input as it is.
type edit struct {
	how   string
	apply func(r *rand.Rand, input []byte) []byte
}

const cutAndClosed = "cut short, with its brackets closed"

// The edits take turns, so any first few variations are of several kinds.
var edits = []edit{
	{"with a word changed", changeWord},
	{cutAndClosed, cutAndClose},
	{"with a part repeated", repeatPart},
	{"cut short", cutShort},
	{"with a number changed", changeNumber},
	{"with a part left out", dropPart},
	{"with white space added", addSpace},
	{"with a byte changed", changeByte},
	{"with a word made longer", lengthenWord},
	{"with a part replaced by another", replacePart},
	{"with its start repeated", repeatStart},
	{"with a word left out", dropWord},
}

// Of returns up to count different variations. The same input always gives the same ones, in the same order.
func Of(input []byte, count int) []Variation {
	const (
		triesEach = 8
		maxGrowth = 1 << 20
	)
	seed := sha256.Sum256(input)
	random := rand.New(rand.NewChaCha8(seed))
	seen := map[[sha256.Size]byte]bool{seed: true}
	if len(input) == 0 {
		input = []byte("0")
	}
	var variations []Variation
	for turn := 0; len(variations) < count && turn < triesEach*count; turn++ {
		next := Variation{Content: input}.apply(random, edits[turn%len(edits)])
		// The later variations have two edits. A crashing input is seldom well formed, so half of
		// them start from one whose brackets have been closed.
		if len(variations) >= count/2 {
			closed := Variation{cutAndClosed, cutAndClose(random, input)}
			first := oneOf(random, next, closed)
			if len(first.Content) > 0 && len(first.Content) <= maxGrowth {
				next = first.apply(random, oneOf(random, edits...))
			}
		}
		sum := sha256.Sum256(next.Content)
		if !seen[sum] && len(next.Content) <= 2*len(input)+maxGrowth {
			seen[sum] = true
			variations = append(variations, next)
		}
	}
	return variations
}

// Completed returns, for an input that leaves brackets open, its longest closed form and each kind of edit of that.
// These are the nearest inputs that may be valid, which is where a check that is too strict shows.
func Completed(input []byte) []Variation {
	values := value.FindAllIndex(input, maxTokens)
	if len(values) == 0 || len(values) == maxTokens || bytes.Equal(closeBrackets(input), input) {
		return nil
	}
	end := values[len(values)-1][1]
	closed := Variation{cutAndClosed, closeBrackets(input[:end])}
	random := rand.New(rand.NewChaCha8(sha256.Sum256(input)))
	variations := []Variation{closed}
	for _, e := range edits {
		variations = append(variations, closed.apply(random, e))
	}
	return variations
}

func (v Variation) apply(r *rand.Rand, e edit) Variation {
	how := e.how
	if v.How != "" {
		how = v.How + ", then " + e.how
	}
	return Variation{How: how, Content: e.apply(r, v.Content)}
}
