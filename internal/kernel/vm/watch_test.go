package vm

import (
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

const oops = "[    2.000000] BUG: kernel NULL pointer dereference, address: 0000000000000010"

// watchLines plays a console whose agent has the token T0KEN. Unless it is left open, QEMU then exits.
func watchLines(t *testing.T, open bool, console ...string) Result {
	t.Helper()
	lines := make(chan string, len(console))
	limit := 50 * time.Millisecond
	for _, line := range console {
		lines <- line
	}
	if !open {
		close(lines)
		limit = time.Hour
	}
	return newWatcher("T0KEN", limit, limit).watch(t.Context(), lines)
}

func TestEndingsAreToldApart(t *testing.T) {
	const booted, done = "[    1.000000][    T1] T0KEN booted", "[    3.000000] T0KEN done"
	for name, c := range map[string]struct {
		console []string
		open    bool
		want    Ending
	}{
		"a whole job":                {console: []string{booted, done}, want: Finished},
		"a report":                   {console: []string{booted, oops}, want: Crashed},
		"a report that is survived":  {console: []string{booted, oops, done}, want: Crashed},
		"a message":                  {console: []string{booted, "BUG: Bad rss-counter state", done}, want: Crashed},
		"an unknown warning":         {console: []string{booted, "[ 2.000000] WARNING: odd", done}, want: Crashed},
		"a harmless warning":         {console: []string{booted, "XFS (loop0): WARNING: old", done}, want: Finished},
		"a warning during boot":      {console: []string{"x: WARNING: odd", booted, done}, want: Finished},
		"a bug during boot":          {console: []string{"x: BUG: odd", booted, done}, want: NoBoot},
		"a report during boot":       {console: []string{oops, booted, done}, want: NoBoot},
		"a reset during boot":        {console: []string{"Linux version 6"}, want: NoBoot},
		"silence during boot":        {open: true, want: NoBoot},
		"a reset":                    {console: []string{booted}, want: Lost},
		"silence":                    {console: []string{booted}, open: true, want: Hung},
		"a stuck task":               {console: []string{booted, "T0KEN stuck for good"}, want: Hung},
		"a program that cannot run":  {console: []string{booted, "T0KEN failed exec"}, want: NotRun},
		"an end with another token":  {console: []string{booted, "OTHER done"}, want: Lost},
		"an end without a beginning": {console: []string{done}, want: NoBoot},
	} {
		require.Equal(t, c.want, watchLines(t, c.open, c.console...).Ending, name)
	}
}

func TestAGuestWithASlowClockHasNotHung(t *testing.T) {
	ending := func(heartbeats int) (ending Ending) {
		synctest.Test(t, func(t *testing.T) {
			lines := make(chan string, heartbeats+2)
			var guest sync.WaitGroup
			defer guest.Wait()
			guest.Go(func() {
				lines <- "T0KEN booted"
				for range heartbeats {
					time.Sleep(10 * time.Second)
					lines <- "T0KEN alive"
				}
				lines <- "T0KEN done"
			})
			ending = newWatcher("T0KEN", time.Minute, time.Minute).watch(t.Context(), lines).Ending
		})
		return ending
	}
	require.Equal(t, Finished, ending(50))
	require.Equal(t, Hung, ending(100), "by its own clock too, this one is past the limit")
}

func TestTheAgentsLinesAreReadAndLeftOut(t *testing.T) {
	result := watchLines(t, false, "T0KEN booted", "a driver speaks", "T0KEN exited 3", "T0KEN ran 12", "T0KEN done")
	require.Equal(t, 3, result.Status)
	require.Equal(t, 12, result.Runs)
	require.Equal(t, "a driver speaks\n", string(result.Console))
}

func TestTheJobsConsoleLeavesOutABootThatSucceeded(t *testing.T) {
	result := watchLines(t, false, "Linux version 6", "T0KEN booted", "a driver speaks", "T0KEN done")
	require.Equal(t, "a driver speaks\n", string(result.JobConsole))
	result = watchLines(t, false, "Linux version 6")
	require.Equal(t, "Linux version 6\n", string(result.JobConsole))
}

func TestAFloodIsBoundedAndKeepsTheReport(t *testing.T) {
	console := strings.Split("T0KEN booted\n"+strings.Repeat(strings.Repeat("x", 999)+"\n", 5000)+oops, "\n")
	result := watchLines(t, false, console...)
	require.LessOrEqual(t, len(result.Console), 2*keptBytes)
	require.Contains(t, string(result.Console), oops)
}

func resultOfOutput(job Job, pieces ...string) Result {
	var output programOutput
	for _, piece := range pieces {
		_, _ = output.Write([]byte(piece))
	}
	return output.addTo(Result{Ending: Finished}, job)
}

func TestALeakThatTheReproducerReportsIsACrash(t *testing.T) {
	flood := strings.Repeat("x", keptBytes)
	pieces := []string{flood, "BUG: mem", "ory leak\r\nunreferenced object\r\n", flood, flood, flood}
	result := resultOfOutput(Job{Leaks: true}, pieces...)
	require.Equal(t, Crashed, result.Ending)
	require.True(t, strings.HasPrefix(string(result.Console), "BUG: memory leak\nunreferenced object\n"))
	require.Equal(t, result.Console, result.JobConsole)
	require.Equal(t, Finished, resultOfOutput(Job{}, pieces...).Ending)
}

func TestAJobWithoutItsProofDidNotRun(t *testing.T) {
	job := Job{Proof: regexp.MustCompile("working")}
	require.Equal(t, NotRun, resultOfOutput(job, "bad flag").Ending)
	require.Equal(t, Finished, resultOfOutput(job, "working").Ending)
}
