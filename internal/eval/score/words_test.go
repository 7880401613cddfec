package score

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCodeWords(t *testing.T) {
	const mail = "From 1234 Mon Sep 17 00:00:00 2001\nFrom: Ann McDonald <ann_m@example.org>\n" +
		"Subject: ring: check for an empty ring\n\n" +
		"ring_pop and drain() don't look at `head` of struct ring, see ring_buffer.c, so xmlFreeNode runs twice.\n" +
		"More at https://example.org/some_page\n\nSigned-off-by: Bo DeLuca <bo@example.org>\n" +
		"---\n ring_other | 2\n\ndiff --git a/x b/x\n+in_the_diff\n"
	require.Equal(t, []string{"drain", "head", "ring", "ring_pop", "xmlFreeNode"}, CodeWords(Message([]byte(mail))))
	require.Empty(t, Message([]byte("--- a/x\n+++ b/x\n")))

	seen := Words{}
	seen.AddBeyond("#0 in ring_pop\ncommit 0123abcd45: ring_pop_all(r)", "ERROR\n  #0 in ring_pop\n")
	require.False(t, seen.Has("ring_pop"))
	require.True(t, seen.HasCommit("0123abcd456789"))
	require.False(t, seen.HasCommit("0123abcd446789"))
}
