// Package text turns untrusted bytes into text that is safe to show and small enough to keep.
package text

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"github.com/charmbracelet/x/ansi"
)

// Decode reads source bytes as UTF-8, and each byte that is not UTF-8 as Latin-1.
func Decode(source []byte) string {
	if utf8.Valid(source) {
		return string(source)
	}
	var decoded strings.Builder
	for len(source) > 0 {
		r, size := utf8.DecodeRune(source)
		if r == utf8.RuneError && size == 1 {
			r = rune(source[0])
		}
		decoded.WriteRune(r)
		source = source[size:]
	}
	return decoded.String()
}

// Printable removes whatever a terminal would obey instead of showing.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, ansi.Strip(s))
}

// Clip keeps at most limit bytes of the start of s, and marks a cut with an ellipsis.
func Clip(s string, limit int) string {
	const mark = "…"
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:max(0, limit-len(mark))], "") + mark
}

// Ends keeps about limit bytes of s, half from each end, and says how much it left out.
func Ends(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	half := limit / 2
	ends := fmt.Sprintf("%s\n[%d bytes left out]\n%s", s[:half], len(s)-2*half, s[len(s)-half:])
	return strings.ToValidUTF8(ends, "")
}

// Line folds s into one printable line of at most limit bytes.
func Line(s string, limit int) string {
	return Clip(strings.Join(strings.Fields(Printable(s)), " "), limit)
}

// Count writes a number with its noun: "1 run", "3 runs".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Suggest words a hint for a name that is not among the known ones: the nearest of them, or else a list.
func Suggest(name string, known []string) string {
	const maxListed = 20
	distance := func(other string) int {
		return levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(other))
	}
	if len(known) == 0 {
		return "there are none"
	}
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= max(2, len(name)/3) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	if len(known) > maxListed {
		known = append(slices.Clone(known[:maxListed]), "…")
	}
	return "choose from " + strings.Join(known, ", ")
}
