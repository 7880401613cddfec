package patch

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSpacesBecomeATabOnlyWhereATabIsOneLevel(t *testing.T) {
	const reply = "    if (n)\n        n--;"
	rewriteIn := func(source string) []string { return styleOf(strings.SplitAfter(source, "\n")).rewrite(nil, reply) }
	require.Equal(t, []string{"\tif (n)\n", "\t\tn--;\n"}, rewriteIn("\tif (a)\n\t\tb();\n"))
	require.Equal(t, []string{"    if (n)\n", "\tn--;\n"}, rewriteIn("    if (a) {\n\tb();\n\tc();\n"))
}
