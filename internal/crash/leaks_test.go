package crash

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func leakLog(kinds ...string) string {
	log := "==7==ERROR: LeakSanitizer: detected memory leaks\n\n"
	for i, kind := range kinds {
		log += fmt.Sprintf("%s leak of 8 byte(s) in 1 object(s) allocated from:\n"+
			"    #0 0x1 in malloc /asan.cpp:1\n    #1 0x2 in site%d /a.c:9\n\n", kind, i)
	}
	return log + "SUMMARY: AddressSanitizer: 48 byte(s) leaked in 6 allocation(s).\n"
}

func TestIndirectLeaksGiveWayToDirectOnes(t *testing.T) {
	report, err := Parse(strings.NewReader(leakLog("Direct", "Indirect", "Indirect", "Indirect", "Indirect", "Direct")))
	require.NoError(t, err)
	var sites []string
	for _, stack := range report.Stacks {
		sites = append(sites, stack.Label+" "+stack.Frames[1].Function)
	}
	want := []string{"leaked site0", "leaked indirectly site1", "leaked indirectly site2", "leaked site5"}
	require.Equal(t, want, sites)
	require.Contains(t, report.Text, "[2 more record(s) of indirect leaks left out]")
	require.NotContains(t, report.Text, "site3")
	require.Contains(t, report.Text, "SUMMARY")

	cycle, err := Parse(strings.NewReader(leakLog("Indirect", "Indirect", "Indirect")))
	require.NoError(t, err)
	require.Len(t, cycle.Stacks, 3)
}
