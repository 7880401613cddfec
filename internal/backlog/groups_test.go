package backlog

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/crash"
	"github.com/code-researcher/code-researcher/internal/store"
)

func TestTheInputsThatOutliveTheirLeadAreAnotherBug(t *testing.T) {
	report, err := crash.Parse(strings.NewReader("==1==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x1\n" +
		"READ of size 1 at 0x1 thread T0\n    #0 0x1 in parse /src/parse.c:7\n"))
	require.NoError(t, err)
	inputs := []Input{{Content: "a", Size: 1}, {Content: "b", Size: 2}, {Content: "c", Size: 3}}
	groups := &Groups{Members: map[store.Ref]string{}, Harmless: map[store.Ref]string{}}
	// night returns the crashes at a commit, each with its number of inputs.
	night := func(commit, crashing string) map[string]int {
		build := Build{Commit: commit, Recipe: commit}
		run := func(input Input) (*crash.Report, error) {
			if !strings.Contains(crashing, string(input.Content)) {
				return nil, nil
			}
			return report, nil
		}
		groups.Recheck(build, run)
		require.True(t, groups.Checked(build))
		for _, input := range inputs {
			if !groups.Knows(input.Content, build) {
				require.NoError(t, groups.Add(input, build, run, func(key string) string { return key }))
			}
		}
		hits := map[string]int{}
		for _, seen := range groups.Sightings(inputs) {
			hits[seen.ID] = seen.Hits
		}
		return hits
	}
	require.Equal(t, map[string]int{"a": 3}, night("1", "abc"))
	require.Equal(t, map[string]int{"c": 1}, night("2", "c"))
	require.Equal(t, "1", groups.Bugs[0].LastSeen)
	require.Equal(t, map[string]int{"a": 2, "c": 1}, night("3", "abc"), "a crash that comes back keeps its id")
}
