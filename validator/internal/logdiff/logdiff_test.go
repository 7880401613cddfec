package logdiff

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNewWarnings(t *testing.T) {
	before := "a.c:3:1: warning: old\n./a.h:9:2: warning: shared\n"
	after := "a.c:7:1: warning: old\na.h:9:2: warning: shared\na.h:9:2: warning: shared\n" +
		"\x1b[01ma.c:8:5:\x1b[m warning: fresh [-Wx]\r\n    8 | puts(\"b.c:1: warning: text\");\n"
	require.Equal(t, []Warning{{"a.c", 8, "fresh [-Wx]"}}, NewWarnings([]byte(before), []byte(after)))
}

func TestFailuresLeaveOutTotalsAndTimes(t *testing.T) {
	log := `PASS: a
FAIL: b
XFAIL: c
# FAIL:  1
not ok 4 - d
not ok 5 - e # TODO later
 3/12 Test  #7: f ....***Failed    0.02 sec
[  FAILED  ] G.h (12 ms)
[  FAILED  ] 2 tests, listed below:
 2 FAILED TESTS
i.c:41:test_j:FAIL: no
`
	require.Equal(t, []string{
		"FAIL: b", "not ok 4 - d", "Test #7: f ....***Failed TIME", "[ FAILED ] G.h (TIME)", "i.c:LINE:test_j:FAIL: no",
	}, Failures([]byte(log)))
}

func TestNormalizeKeepsResults(t *testing.T) {
	output := "INFO: Seed: 123\nExecuted x in 3 ms at 0x7ffc12345678: 42 items, 0x10\n"
	require.Equal(t, "Executed x in TIME at ADDRESS: 42 items, 0x10\n", Normalize([]byte(output)))
}
