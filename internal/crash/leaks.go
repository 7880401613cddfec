package crash

import (
	"fmt"
	"slices"
	"strings"
)

// maxIndirect records are enough to show what a lost object points to. The rest follow from the direct leaks.
const maxIndirect = 2

// fewerIndirectLeaks drops most records of indirect leaks.
// It keeps them all if there is no direct leak, as when a cycle is lost.
func fewerIndirectLeaks(lines []string) []string {
	starts := func(line, words string) bool { return strings.HasPrefix(strings.TrimSpace(line), words) }
	if !slices.ContainsFunc(lines, func(line string) bool { return starts(line, "Direct leak of") }) {
		return lines
	}
	var kept []string
	var indirect, noticeIndex int
	dropping := false
	for _, line := range lines {
		if starts(line, "Indirect leak of") {
			indirect++
			dropping = indirect > maxIndirect
		} else if starts(line, "Direct leak of") || starts(line, "SUMMARY:") {
			dropping = false
		}
		if dropping {
			noticeIndex = len(kept)
		} else {
			kept = append(kept, line)
		}
	}
	if indirect <= maxIndirect {
		return kept
	}
	notice := fmt.Sprintf("[%d more record(s) of indirect leaks left out]", indirect-maxIndirect)
	return slices.Insert(kept, noticeIndex, notice, "")
}
