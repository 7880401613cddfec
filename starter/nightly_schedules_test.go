package starter

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/backlog"
)

func (b *bench) listSchedules() []scheduled {
	return decoded[map[string][]scheduled](b.run("nightly", "list", "--json"))["schedules"]
}

func TestSchedules(t *testing.T) {
	b := newFuzzedBench(t, map[string]string{"crash-1": "4"})
	b.script(silentModel)
	added := b.nightly("add", "table", "--at", "02:30", "--time-zone", "Asia/Tokyo").ends(statusOK)
	require.Contains(t, added.stderr.String(), "nothing is serving")
	require.Equal(t, "17:30", decoded[scheduled](added).Next.UTC().Format("15:04"))

	b.start("serve")
	b.nightly("add", "table").requireRefusal("--replace")
	b.nightly("add", "other", "--at", "at dusk").requireRefusal("cron expression")
	b.nightly("add", "other", "--at", "0 2 30 2 *").requireRefusal("never comes")
	change := func(verb string) scheduled {
		return decoded[scheduled](b.run("nightly", verb, "table", "--json"))
	}
	require.Equal(t, "paused", change("pause").State)
	require.Equal(t, "active", change("unpause").State)

	// A stuck night must not block the later ones. The model never answers, so a night ends only when the next is due.
	b.nightly("add", "table", "--replace", "--at", "@every 2s").ends(statusOK)
	b.waitFor(func() bool { return len(b.digests()) >= 2 })
	require.Equal(t, backlog.Cancelled, b.digests()[0].Ending)
	require.NotEmpty(t, b.listSchedules()[0].Last)
	require.Equal(t, "removed", change("remove").State)
	require.Empty(t, b.listSchedules())
}

// digests returns those that have been written whole, oldest first.
func (b *bench) digests() []backlog.Digest {
	var all []backlog.Digest
	for _, path := range b.glob("nights/2*/digest.json") {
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
