package crash

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSameStacksTellsApartWhatSameDoesNot(t *testing.T) {
	const name = "user/gcc-asan-use-after-free"
	original := parseSample(t, name)
	require.True(t, SameStacks(original, parseSample(t, name)))
	require.Len(t, original.Stacks, 3)
	for i, stack := range original.Stacks {
		moved := parseSample(t, name)
		moved.Stacks[i].Frames[slices.IndexFunc(stack.Frames, isOwn)].Line++
		require.True(t, Same(original, moved))
		require.False(t, SameStacks(original, moved), stack.Label)
	}
}

func TestALeakMayLoseRecordsButNotGainThem(t *testing.T) {
	both := parseSample(t, "user/gcc-asan-leak-both")
	first := *both
	first.Stacks = both.Stacks[:1]
	require.True(t, SameStacks(both, &first))
	require.False(t, SameStacks(&first, both))
}

func TestARecursionMayEndOnAnyLine(t *testing.T) {
	const name = "user/gcc-asan-recursion"
	moved := parseSample(t, name)
	moved.Frames()[slices.IndexFunc(moved.Frames(), isOwn)].Line++
	require.True(t, SameStacks(parseSample(t, name), moved))
}
