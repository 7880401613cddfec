package crash

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARelativePathMayHoldSpaces(t *testing.T) {
	for text, want := range map[string]Frame{
		"name my proj/lib.c:7": {Function: "name", File: "my proj/lib.c", Line: 7},
		"Grid::at(int, int) const my old/a.cc:3:9": {
			Function: "Grid::at(int, int) const", File: "my old/a.cc", Line: 3,
		},
		"Grid::at(int) const a.cc:3":      {Function: "Grid::at(int) const", File: "a.cc", Line: 3},
		"pop (r=0x0) at my proj/ring.c:9": {Function: "pop", File: "my proj/ring.c", Line: 9},
		"operator bool a.cc:3":            {Function: "operator bool", File: "a.cc", Line: 3},
	} {
		got, _ := parseUserFrame(text)
		require.Equal(t, want, got, text)
	}
}
