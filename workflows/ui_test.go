package workflows

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAModelsWordsStayTextInTheUI(t *testing.T) {
	const words, mostSummary = "a` ![x](y)\n\n# b\r", 400
	summary := codeSpan(strings.Repeat(words, 100))
	require.Regexp(t, "^`[^`\n\r]+`$", summary)
	require.LessOrEqual(t, len(summary), mostSummary)
	require.Equal(t, "    a` ![x](y)\n    \n    # b", codeBlock(words))
}
