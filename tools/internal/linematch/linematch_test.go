package linematch

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func oneOf(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func randomPattern(random *rand.Rand, depth int) string {
	var expr string
	for range 1 + random.IntN(4) {
		atom := oneOf(random, "ab", "abc", "B", "c_", "é", "1", " ",
			".", `\w`, `\s`, `\d`, `\W`, "[a-c]", "[^a]", `\b`, `\B`, "^", "$")
		if depth > 0 && random.IntN(4) == 0 {
			atom = oneOf(random, "(", "(?i:") + randomPattern(random, depth-1)
			atom += oneOf(random, "", "|"+randomPattern(random, depth-1)) + ")"
		}
		expr += atom + oneOf(random, "", "", "", "", "*", "+", "?", "{2}", "{0,2}")
	}
	return expr
}

func meets(line string, needs Needs) bool {
	return strings.Contains(strings.ToLower(line), strings.ToLower(needs.Text)) &&
		!slices.ContainsFunc(needs.All, func(n Needs) bool { return !meets(line, n) }) &&
		(len(needs.Any) == 0 || slices.ContainsFunc(needs.Any, func(n Needs) bool { return meets(line, n) }))
}

func checkAgainstRegexp(t *testing.T, expr string, lines []string) {
	pattern, err := Compile(expr)
	require.NoError(t, err)
	var want, got []string
	for _, line := range lines {
		if pattern.Regexp.MatchString(line) {
			want = append(want, line)
			require.True(t, meets(line, pattern.Needs), "%s matches %q, which lacks %+v", expr, line, pattern.Needs)
		}
	}
	text := strings.Join(lines, "\n") + "\n"
	for at, line := range pattern.Matcher().Lines([]byte(text)) {
		got = append(got, text[at:at+len(line)])
	}
	require.Equal(t, want, got, expr)
}

func TestAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lines := make([]string, 200)
	for i := range lines {
		for range random.IntN(7) {
			lines[i] += oneOf(random, "ab", "abc", "AB", "B", "c_", "é", "É", "1", " ", "\t", "(", "\x00")
		}
	}
	for range 2000 {
		checkAgainstRegexp(t, randomPattern(random, 2), lines)
	}
}

func TestSurvivesMoreStatesThanItKeeps(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	lines := make([]string, 400)
	for i := range lines {
		for range 100 {
			lines[i] += oneOf(random, "a", "b")
		}
	}
	checkAgainstRegexp(t, "a[ab]{16}$", lines)
}

func TestNeedsRuleLinesOut(t *testing.T) {
	for expr, line := range map[string]string{
		`\bkfree\(`:           "kfree x",
		`lock.*->count`:       "lock(x)",
		`(?i)ring_(pop|push)`: "ring_ pop push",
		`ab(cd.*x|ef)`:        "ab cd ef x",
		`colou?r_[0-3]`:       "color_4",
		`(retry)+`:            "try",
	} {
		pattern, err := Compile(expr)
		require.NoError(t, err)
		require.False(t, meets(line, pattern.Needs), expr)
	}
}

func TestBadPatternsAreExplained(t *testing.T) {
	for expr, want := range map[string]string{
		"":                        "give one of 1 to",
		strings.Repeat("a", 3000): "has 3000 bytes",
		"*p = a[":                 `write \*p = a\[`,
		`(?<!_)free`:              "lookbehind",
		`(a)\1`:                   "backreferences",
		`a\nb`:                    "line break",
	} {
		_, err := Compile(expr)
		require.ErrorContains(t, err, want)
	}
}
