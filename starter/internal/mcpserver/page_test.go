package mcpserver

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLongItemsEndAPageEarlyAndNoneIsLost(t *testing.T) {
	third := strings.Repeat("a", maxPageBytes/3)
	all := []string{third, third, third, strings.Repeat("b", 2*maxPageBytes), "c"}
	var pages [][]string
	for offset := 0; len(pages) == 0 || offset > 0; {
		p, err := pageOf(all, pageInput{Offset: offset})
		require.NoError(t, err)
		pages = append(pages, p.Items)
		offset = p.NextOffset
	}
	require.Len(t, pages, 4)
	require.Equal(t, all, slices.Concat(pages...))
}
