package agent

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/activities/internal/work"
	"github.com/code-researcher/code-researcher/internal/model"
	"github.com/code-researcher/code-researcher/internal/patch"
	"github.com/code-researcher/code-researcher/memory"
)

// A reply that is cut off may end in half an action or half a patch.
func TestNothingInACutReplyIsActedOn(t *testing.T) {
	reply := model.Reply{Defect: "the reply was cut off", Text: `<actions>search_code("a")</actions>
<hypothesis>A bound.</hypothesis><patch><symbol file="a.c" name="f">int f(void) {</symbol></patch>`}

	result := New(&work.Run{}).act(&memory.Memory{}, reply)
	require.Empty(t, result.Searches)
	require.Contains(t, result.Malformed, reply.Defect)

	_, err := New(&work.Run{}).propose(t.Context(), 1, reply, &memory.Memory{})
	require.Equal(t, &patch.Refusal{Reason: reply.Defect}, err)
}
