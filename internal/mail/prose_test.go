package mail

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestProseLayout(t *testing.T) {
	long := strings.Repeat("word ", 15)
	for in, want := range map[string]string{
		" \n\n":                                "",
		"one\ntwo\n\n\n\nthree":                "one two\n\nthree\n",
		long + "more":                          long[:74] + "\nmore\n",
		long + "thus: this":                    long[:69] + "\nword thus: this\n",
		"Like so\n```c\n#if 0\n```\nand so":    "Like so\n\n    #if 0\n\nand so\n",
		"It says\n\n  " + long + long:          "It says\n\n  " + long + long[:74] + "\n",
		"- " + long + "\n  end\n- two":         "- " + long[:69] + "\n  word end\n- two\n",
		"An off-by-one.\nAcked-by: Eve\nDone.": "An off-by-one. Done.\n",
	} {
		require.Equal(t, want, prose(in), in)
	}
}

func TestNoMixOfWordsMakesStructure(t *testing.T) {
	pieces := []string{
		"word", "a_rather_long_identifier", " ", " ", " ", " ", "\n", "\n\n", "\r", "\u2028", "\u00a0",
		":", "-", "---", "+++", "@@", "#", "diff", "--git", "Index:", "From",
		"Signed-off", "-by", "Signed-off-by", "Cc:", "```", ">", "8", "<", "- ",
	}
	forbidden := regexp.MustCompile(`(?m)^(---|\+\+\+|@@|#|diff -|From |[\w-]+ *:)|Signed-off-by *:|>8|8<`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var in strings.Builder
		for range random.IntN(60) {
			in.WriteString(pieces[random.IntN(len(pieces))])
		}
		require.NotRegexp(t, forbidden, prose(in.String()), "%q", in.String())
	}
}

func TestSubjectFollowsTheHistory(t *testing.T) {
	for _, c := range []struct {
		proposed string
		recent   []string
		want     string
	}{
		{
			"Check the size.",
			[]string{"treewide: rename", "net: sctp: add x", "net: sctp: drop y"},
			"net: sctp: check the size",
		},
		{"[PATCH v2] ring: check the size", []string{"buf: Add x"}, "ring: Check the size"},
		{"check the size", []string{"Add x", "Drop y", "ring: Add z"}, "Check the size"},
		{"ring_pop must check", []string{"ring: Add x"}, "ring: ring_pop must check"},
		{"NULL is no ring", []string{"ring: add x"}, "ring: NULL is no ring"},
		{"check the size", []string{"feat(ring): add x", "feat(ring): add y"}, "fix: check the size"},
		{"check\nthe size", nil, "check the size"},
		{"[PATCH]", nil, "Fix KASAN: use-after-free in f"},
	} {
		require.Equal(t, c.want, subject(c.proposed, "KASAN: use-after-free in f", c.recent))
	}
}
