package text

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDecodeReadsMixedEncodings(t *testing.T) {
	require.Equal(t, "café é", Decode([]byte("caf\xe9 é")))
}

func TestPrintableRemovesTerminalCommands(t *testing.T) {
	require.Equal(t, "red\tok\n", Printable("\x1b[31mred\x1b[0m\t\x1b]0;title\aok\r\u202e\n"))
}

func TestCutsNeverSplitACharacter(t *testing.T) {
	require.Equal(t, "é…", Clip("éééé", 6))
	require.Equal(t, "é\n[6 bytes left out]\né", Ends("éééééé", 6))
	require.Equal(t, "a b", Line(" a\n\tb ", 10))
}
