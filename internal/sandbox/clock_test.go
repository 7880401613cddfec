package sandbox

import (
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
)

func TestOnlyTheWaitForAProcessorIsLeftOut(t *testing.T) {
	const interval = 1000 * time.Second
	for name, c := range map[string]struct {
		process procfs.ProcStat
		want    time.Duration
	}{
		"asleep":                    {procfs.ProcStat{State: "S"}, interval},
		"with a processor":          {procfs.ProcStat{State: "R", UTime: 90_000, STime: 10_000}, interval},
		"with a tenth of one":       {procfs.ProcStat{State: "R", UTime: 10_000}, interval / 10},
		"whose children have ended": {procfs.ProcStat{State: "R", CUTime: 50_000}, interval / 2},
	} {
		begin := time.Now().Add(-interval)
		clock := &clock{begin: begin, lastSample: begin}
		c.process.NumThreads = 1
		clock.sample([]procfs.ProcStat{c.process})
		require.InEpsilon(t, c.want, clock.elapsed(), 0.1, name)
	}
}
