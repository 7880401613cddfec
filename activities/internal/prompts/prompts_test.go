package prompts

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNothingEndsAFence(t *testing.T) {
	require.Equal(t, "``````\na\n```\nb\n``````", Fence("a\n```\nb\n"))
}
