package agent

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLongLiteralsOfAReproducerAreCut(t *testing.T) {
	image := strings.Repeat(`"\x00\x01\x02\x03\x04\x05\x06\x07"`+"\n\t", 5000)
	shown := showHarness("repro.c", []byte("memcpy(p, "+image+", 40000);\nmount(\"/dev/ram0\", \"/mnt\");\n")).Body
	require.Less(t, len(shown), 400)
	require.Contains(t, shown, `more characters */, 40000);`)
	require.Contains(t, shown, `mount("/dev/ram0", "/mnt");`)
}

func TestAnInputIsShownExactlyAndBounded(t *testing.T) {
	require.Equal(t, "a\n", showInput("in", []byte("a\n")).Body)
	require.Equal(t, `"{\"a\":1,"`, showInput("in", []byte(`{"a":1,`)).Body, "a missing line end shows")
	require.Equal(t, `"a\r\n"`, showInput("in", []byte("a\r\n")).Body)

	binary := showInput("in", make([]byte, 1<<20))
	require.Equal(t, "The input in, 1048576 bytes, of which the first 256 are:", binary.Heading)
	require.Equal(t, 16, strings.Count(binary.Body, "\n"))
	require.Less(t, len(showInput("in", []byte(strings.Repeat("[", 1<<20))).Body), maxInputText+50)
}

func TestOnlyTheAddressesOfNamedFramesAreDropped(t *testing.T) {
	const kept = "READ of size 8 at 0x604000000658\n    #1 0x7ffff7646249  (/lib/libc.so.6+0x27249)\n"
	got := frameAddress.ReplaceAllString(kept+"    #2 0x5555558ffb01 in pop ring.c:9\n", "$1")
	require.Equal(t, kept+"    #2 pop ring.c:9\n", got)
}
