package starter

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/backlog"
)

func (m *testMachine) listSchedules() []scheduleResult {
	return decodeOutput[map[string][]scheduleResult](m.run("nightly", "list", "--json"))["schedules"]
}

func TestSchedules(t *testing.T) {
	m := newFuzzedMachine(t, map[string]string{"crash-1": "4"})
	m.script(silentModel)
	added := m.nightly("add", "table", "--at", "02:30", "--time-zone", "Asia/Tokyo").requireExit(statusOK)
	require.Contains(t, added.stderr.String(), "nothing is serving")
	require.Equal(t, "17:30", decodeOutput[scheduleResult](added).Next.UTC().Format("15:04"))

	m.start("serve")
	m.nightly("add", "table").requireRefusal("--replace")
	m.nightly("add", "other", "--at", "at dusk").requireRefusal("cron expression")
	m.nightly("add", "other", "--at", "0 2 30 2 *").requireRefusal("never comes")
	change := func(verb string) scheduleResult {
		return decodeOutput[scheduleResult](m.run("nightly", verb, "table", "--json"))
	}
	require.Equal(t, "paused", change("pause").State)
	require.Equal(t, "active", change("unpause").State)

	// A stuck night must not block the later ones. The model never answers, so a night ends only when the next is due.
	m.nightly("add", "table", "--replace", "--at", "@every 2s").requireExit(statusOK)
	m.waitFor(func() bool { return len(m.digests()) >= 2 })
	require.Equal(t, backlog.Cancelled, m.digests()[0].Ending)
	require.NotEmpty(t, m.listSchedules()[0].Last)
	require.Equal(t, "removed", change("remove").State)
	require.Empty(t, m.listSchedules())
}

// digests returns those that have been written whole, oldest first.
func (m *testMachine) digests() []backlog.Digest {
	var all []backlog.Digest
	for _, path := range m.glob("nights/2*/digest.json") {
		content, err := os.ReadFile(path)
		if err != nil {
			continue
		}
		var digest backlog.Digest
		if err := json.Unmarshal(content, &digest); err == nil {
			all = append(all, digest)
		}
	}
	return all
}
