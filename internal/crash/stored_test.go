package crash

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

// The files in testdata/stored are what the first release made of the samples with the same names.
// A resumed run and a nightly backlog compare such reports with new ones.
func TestStoredReportsMatchTodaysOfTheirBug(t *testing.T) {
	for _, c := range []struct{ name, oldTitle, same, different string }{
		{
			"clang-asan-read-number", "ASan: heap-buffer-overflow Read in StrtolFixAndCheck",
			"gcc-asan-read-number", "clang-asan-read-count",
		},
		{
			"clang-asan-read-count", "ASan: heap-buffer-overflow Read in atoi",
			"gcc-asan-read-count", "clang-asan-read-number",
		},
		{
			"clangxx-asan-assert-in-template", "ASan: ABRT in expect_pair",
			"plain-assert-in-template", "clangxx-asan-assert-in-lambda",
		},
		{"gcc-asan-check-depth-no-message", "ASan: ABRT in check_depth", "plain-check-depth", "gcc-asan-give-up"},
		{
			"plain-assert-in-bounds", "assertion `__n < this->size()' failed in std::vector::operator[]",
			"clangxx-asan-assert-in-bounds", "plain-check-depth",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			data, err := os.ReadFile("testdata/stored/" + c.name + ".json")
			require.NoError(t, err)
			var stored Report
			require.NoError(t, json.Unmarshal(data, &stored))
			require.Equal(t, c.oldTitle, stored.Title)
			today := parseSample(t, "user/"+c.name)
			require.True(t, Same(&stored, today))
			require.Len(t, ownFrames(stored.Frames()), len(ownFrames(today.Frames())))
			require.True(t, Same(&stored, parseSample(t, "user/"+c.same)))
			require.False(t, Same(&stored, parseSample(t, "user/"+c.different)))
		})
	}
}
