package stress

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
)

const sentence = "The guard lets an index equal to the size through, so the callers and the history come next. "

// equalPatches makes the trajectories of a run agree, so that it has one patch to judge.
func equalPatches(prompt string, _ int64) string {
	return rewrite(prompt, conditions[runs.Accepted])
}

func reportLoadAverage(b *testing.B) {
	proc, err := procfs.NewDefaultFS()
	require.NoError(b, err)
	load, err := proc.LoadAvg()
	require.NoError(b, err)
	b.ReportMetric(load.Load1, "load-average")
}

// research runs one trajectory of so many steps. It returns the times between its model calls, shortest first,
// and the CPU time of the program itself over them.
func research(m *machine, steps int) (gaps []time.Duration, cpu time.Duration) {
	m.layOutProject()
	started := make(chan *process, 1)
	var calls []time.Time
	var cpuSeconds []float64
	m.model.intercept = func(_ http.ResponseWriter, _ *http.Request, phase runs.Kind) bool {
		if phase == runs.Analysis {
			fix := <-started
			started <- fix
			stat, _ := fix.proc().Stat()
			calls = append(calls, time.Now())
			cpuSeconds = append(cpuSeconds, stat.CPUTime())
		}
		return false
	}
	j := scriptedJob(runs.Accepted)
	fix := m.start(j.fix("-k", "1", "--max-calls", fmt.Sprint(steps), "--max-tokens", "100000000")...)
	started <- fix
	fix.requireStatus(0)
	require.Len(m, calls, steps)
	for i := range steps - 1 {
		gaps = append(gaps, calls[i+1].Sub(calls[i]))
	}
	slices.Sort(gaps)
	return gaps, time.Duration((cpuSeconds[steps-1] - cpuSeconds[0]) * float64(time.Second))
}

// BenchmarkStep times a step with a model that answers at once: the call, one search, and all that is recorded of them.
// The aim is under 50 ms. Most of that is Temporal's, for two activities and two workflow tasks.
func BenchmarkStep(b *testing.B) {
	m := newMachine(b)
	m.model.notes = strings.Repeat(sentence, 4)
	gaps, cpu := research(m, 100)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(gaps[len(gaps)/2].Seconds()*1000, "median-ms/step")
	b.ReportMetric(gaps[len(gaps)*95/100].Seconds()*1000, "p95-ms/step")
	b.ReportMetric(cpu.Seconds()*1000/float64(len(gaps)), "cpu-ms/step")
	reportLoadAverage(b)
}

// BenchmarkHistory sizes the history of 100 steps, each with three searches and more reasoning than a history keeps.
// The aim is under 2 MB.
func BenchmarkHistory(b *testing.B) {
	m := newMachine(b)
	m.model.notes = strings.Repeat(sentence, 25)
	m.model.searches = 3
	research(m, 100)
	largest := 0
	for _, history := range m.histories() {
		largest = max(largest, len(history))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(largest)/1e6, "MB")
	require.Greater(b, largest, 100*2000, "the trajectory's history was read")
	require.Less(b, largest, 2_000_000)
}

// BenchmarkNight repairs distinct crashes in one night, with 5 trajectories of 15 steps each.
// The large nights have the paper profile, because the full one runs a small input's reproducer some 150 times more.
func BenchmarkNight(b *testing.B) {
	for _, size := range []struct {
		crashes int
		profile string
	}{{5, "full"}, {20, "paper"}, {bugs, "paper"}} {
		b.Run(fmt.Sprint(size.crashes), func(b *testing.B) { benchmarkNight(b, size.crashes, size.profile) })
	}
}

// benchmarkNight counts the CPU time of the children that the program waited for, and the memory of all its processes.
func benchmarkNight(b *testing.B, crashes int, profile string) {
	const (
		trajectories = 5
		steps        = 15
	)
	m := newMachine(b)
	m.layOutProject()
	m.model.notes = strings.Repeat(sentence, 4)
	m.model.patch = equalPatches
	for bug := range crashes {
		m.write(fmt.Sprintf("inputs/crash-%03d", bug), fmt.Sprintf("%d 4", bug))
	}
	begin := time.Now()
	night := m.start("nightly", "run", "--case", "case/case.yaml", "--inputs", "inputs", "--json", "--all",
		"-k", fmt.Sprint(trajectories), "--max-calls", fmt.Sprint(steps),
		"--night-crashes", "0", "--night-tokens", "0", "--parallel", "4", "--profile", profile)
	most := night.watch(500 * time.Millisecond)
	took := time.Since(begin)
	night.requireStatus(0)

	titles := map[string]bool{}
	stored := 0
	for _, result := range m.results() {
		m.requireAsScripted(scriptedJob(runs.Accepted), result)
		require.Len(b, result.Trajectories, trajectories)
		require.GreaterOrEqual(b, result.Usage.Calls, trajectories*(steps+2))
		titles[result.Title] = true
		stored += result.Usage.Calls
	}
	require.Len(b, titles, crashes, "no crash is lost")
	require.Len(b, m.ledgers(), crashes, "no crash is worked on twice")
	require.EqualValues(b, m.model.replies.Load(), stored, "no reply is lost or paid for twice")

	cpu := night.ProcessState.UserTime() + night.ProcessState.SystemTime()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took.Seconds()/float64(crashes), "wall-s/crash")
	b.ReportMetric(cpu.Seconds()/float64(crashes), "cpu-s/crash")
	b.ReportMetric(float64(m.stateSize())/1e6/float64(crashes), "disk-MB/crash")
	b.ReportMetric(float64(most.bytes)/1e6, "peak-MB")
	reportLoadAverage(b)
	require.Less(b, most.bytes, 2_000_000_000)
}
