package shrink

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyWhatMattersIsLeft(t *testing.T) {
	filler := strings.Repeat("a line of no account\n", 500)
	for _, c := range []struct{ name, input, pattern, want string }{
		{"lines", filler + "open x\n" + filler + "drop x\n" + filler, `(?ms)^open x$.*^drop x$`, "open x\ndrop x"},
		{"one line", "aaaaaaaaaaaaaaaaaaaaaaa<b>cccccccccccccccccccccc", `<b>`, "<b>"},
		{"pairs", "[1,2,3,4,5,6,7,]", `^\[(\d,)+\]$`, "[1,]"},
		{"nothing to spare", "abc", `abc`, "abc"},
		{"never empty", "abc", ``, "a"},
	} {
		t.Run(c.name, func(t *testing.T) {
			pattern := regexp.MustCompile(c.pattern)
			seen := map[string]bool{}
			small, err := Input([]byte(c.input), func(candidate []byte) (bool, error) {
				require.False(t, seen[string(candidate)], "%q is tested twice", candidate)
				seen[string(candidate)] = true
				return pattern.Match(candidate), nil
			})
			require.NoError(t, err)
			require.Equal(t, c.want, string(small))
		})
	}
}

func TestALargeInputTakesFewTests(t *testing.T) {
	input := make([]byte, 1<<20)
	_, err := rand.NewChaCha8([32]byte{}).Read(input)
	require.NoError(t, err)
	copy(input[300_001:], "needle")
	tests := 0
	small, err := Input(input, func(candidate []byte) (bool, error) {
		tests++
		return bytes.Contains(candidate, []byte("needle")), nil
	})
	require.NoError(t, err)
	require.Equal(t, "needle", string(small))
	require.Less(t, tests, 100)
}

func TestAnErrorLeavesTheSmallestSoFar(t *testing.T) {
	stop := errors.New("stop")
	small, err := Input([]byte("12345678"), func(candidate []byte) (bool, error) {
		if len(candidate) < 4 {
			return true, stop
		}
		return candidate[0] == '1', nil
	})
	require.ErrorIs(t, err, stop)
	require.Equal(t, "1234", string(small))
}
