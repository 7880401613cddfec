package crash

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

// grade is a rating without its words.
type grade struct {
	severity     Severity
	memorySafety bool
}

var (
	highUnsafe   = grade{High, true}
	mediumUnsafe = grade{Medium, true}
	medium       = grade{Medium, false}
	low          = grade{Low, false}
)

func TestReportsAreRated(t *testing.T) {
	for name, want := range map[string]grade{
		"user/clang-asan-use-after-free": highUnsafe,
		"user/gcc-asan-double-free":      highUnsafe,
		"user/gcc-asan-stack-overrun":    highUnsafe,
		"user/gdb-double-free":           highUnsafe,
		"user/valgrind-free-middle":      highUnsafe,
		"kernel/list-corruption":         highUnsafe,
		"kernel/page-fault":              highUnsafe,
		"user/clang-msan-uninitialized":  mediumUnsafe,
		"user/valgrind-send-reply":       mediumUnsafe,
		"user/plain-null-write":          mediumUnsafe, // the shell gives no address
		"kernel/protection-fault":        mediumUnsafe,
		"user/clang-tsan-race":           medium,
		"user/gcc-asan-null-write":       low,
		"user/valgrind-null-write":       low,
		"user/gdb-recursion":             low,
		"user/gcc-asan-leak-one":         low,
		"user/libfuzzer-spin":            low,
		"kernel/kasan-null-dereference":  low,
		"kernel/ubsan-shift":             low,
	} {
		rating := parseSample(t, name).Rate()
		require.Equal(t, want, grade{rating.Severity, rating.MemorySafety}, "%s: %s", name, rating)
	}
}

func TestAStrayWriteIsNotTakenForANullPointer(t *testing.T) {
	const (
		header = "==1==ERROR: AddressSanitizer: SEGV on unknown address "
		cause  = " (pc 0x55 bp 0x7f sp 0x7f T0)\n==1==The signal is caused by a WRITE memory access.\n"
		stack  = "    #0 0x55 in put /src/a.c:3\n"
		far    = "==1==Hint: this fault was caused by a dereference of a high value address.\n"
	)
	require.Equal(t, Low, parseText(t, header+"0x000000000ff8"+cause+stack).Rate().Severity)
	require.Equal(t, High, parseText(t, header+"0x000000001000"+cause+stack).Rate().Severity)
	require.Equal(t, High, parseText(t, header+"0x000000000000"+cause+far+stack).Rate().Severity)
}

func TestTitlesAreRated(t *testing.T) {
	for title, want := range map[string]grade{
		"KASAN: slab-use-after-free Read in ring_poll (2)":      highUnsafe,
		"KASAN: vmalloc-out-of-bounds Write in blit":            highUnsafe,
		"KASAN: slab-out-of-bounds Read in ring_write":          mediumUnsafe,
		"UBSAN: array-index-out-of-bounds in leaf_join":         mediumUnsafe,
		"KMSAN: kernel-infoleak in copy_out":                    mediumUnsafe,
		"WARNING: refcount bug in dial_put":                     mediumUnsafe,
		"KCSAN: data-race in count_down / count_up":             medium,
		"KASAN: null-ptr-deref Write in dial_put":               low,
		"UBSAN: shift-out-of-bounds in dial_scale":              low,
		"WARNING in check_double_free":                          low,
		"assertion `!use-after-free' failed in check":           low,
		"INFO: task hung in dial_wait":                          low,
		"lost connection to test machine":                       low,
		"unregister_netdevice: waiting for DEV to become free ": low,
		"": {},
	} {
		rating := RateTitle(title)
		require.Equal(t, want, grade{rating.Severity, rating.MemorySafety}, "%s: %s", title, rating)
	}
}

func TestASeverityIsItsNameInJSON(t *testing.T) {
	written, err := json.Marshal([]Severity{Unrated, High})
	require.NoError(t, err)
	require.JSONEq(t, `["unrated", "high"]`, string(written))
	var read []Severity
	require.NoError(t, json.Unmarshal(written, &read))
	require.Equal(t, []Severity{Unrated, High}, read)
	require.ErrorContains(t, json.Unmarshal([]byte(`["dire"]`), &read), "use one of")
}
