package workflows

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Temporal's UI renders summaries and details as Markdown, so a model's words could put links and images into it.
func TestAModelsWordsStayTextInTheUI(t *testing.T) {
	const words = "a` ![x](y)\n\n# b\r"
	const timelineCutsAt = 120
	summary := codeSpan(strings.Repeat(words, 100))
	require.Regexp(t, "^`[^`\n\r]+`$", summary)
	require.LessOrEqual(t, len("BriefChallenger • "+summary), timelineCutsAt)
	require.Equal(t, "    a` ![x](y)\n    \n    # b", codeBlock(words))
}
