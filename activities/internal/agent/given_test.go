package agent

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/model"
)

func TestGivenFilesShareTheRoomAndKeepTheReportedLine(t *testing.T) {
	const room = 3000
	long := []byte(strings.Repeat("total += step;\n", 5000))
	short := []byte("int a;\nint b;\n")
	shown := shareRoom([]listing{newListing("long.c", long, 4000), newListing("short.c", short, 0)}, room)

	require.Equal(t, exhibit{"short.c:", "1| int a;\n2| int b;\n"}, shown[0])
	require.Contains(t, shown[1].Heading, "of its 5000 lines")
	require.Contains(t, shown[1].Body, "\n4000| total")
	used := model.Tokens(shown[0].Body) + model.Tokens(shown[1].Body)
	require.LessOrEqual(t, used, room)
	require.Greater(t, used, room*9/10, "the long file gets what the short one leaves")

	require.Empty(t, shareRoom([]listing{newListing("long.c", long, 1)}, -5)[0].Body)
}
