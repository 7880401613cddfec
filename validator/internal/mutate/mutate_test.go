package mutate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestVariationsRepeatAndDiffer(t *testing.T) {
	input := []byte(`{"sizes":[10,20],"name":"box",`)
	variations := Of(input, 72)
	require.Equal(t, variations, Of(input, 72))
	seen := map[string]bool{string(input): true}
	kinds := map[string]bool{}
	byLength := map[int]string{-1: "shorter", 0: "changed", 1: "longer"}
	for _, v := range variations {
		seen[string(v.Content)] = true
		kinds[byLength[cmp.Compare(len(v.Content), len(input))]] = true
		if json.Valid(v.Content) {
			kinds["valid"] = true
		}
	}
	require.Len(t, seen, 73)
	require.Equal(t, map[string]bool{"shorter": true, "changed": true, "longer": true, "valid": true}, kinds)
}

func TestOnlyAnUnfinishedInputIsCompleted(t *testing.T) {
	require.Equal(t, `{"a":["]",2]}`, string(Completed([]byte(`{"a":["]",2,`))[0].Content))
	require.Empty(t, Completed([]byte(`f("(")`)))
}

func TestAnyInputCanBeVaried(t *testing.T) {
	inputs := [][]byte{{}, {0}, []byte("  \n"), []byte("\xff\xfe\x00\x01"), bytes.Repeat([]byte("9"), 20_000)}
	for _, input := range inputs {
		original := bytes.Clone(input)
		require.Greater(t, len(Of(input, 24)), 12, "%.9q", input)
		require.Equal(t, original, input)
	}
}
