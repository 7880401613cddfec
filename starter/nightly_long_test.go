package starter

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/backlog"
	"github.com/code-researcher/code-researcher/internal/runs"
)

func skipUnlessLongNights(t *testing.T) {
	if os.Getenv("NIGHTLY_LONG") == "" {
		t.Skip("this takes minutes; run it by its target in nightly.mk")
	}
}

func TestLongNightsThatWereMissedCatchUpOnce(t *testing.T) {
	skipUnlessLongNights(t)
	m := newFuzzedMachine(t, map[string]string{"crash-1": "4"})
	m.script(goodModel)
	// Three nights, a few seconds apart, pass while no server runs. The next is an hour away.
	first := time.Now().UTC().Add(40 * time.Second).Truncate(10 * time.Second)
	last := first.Add(2 * time.Second)
	cron := fmt.Sprintf("%d-%d %d * * * * *", first.Second(), last.Second(), last.Minute())
	m.nightly("add", "table", "--time-zone", "UTC", "--at", cron).requireExit(statusOK)
	require.True(t, time.Now().Before(first), "the machine is too busy for this test")
	time.Sleep(time.Until(first.Add(5 * time.Second)))

	m.start("serve")
	m.waitFor(func() bool { return len(m.digests()) > 0 })
	time.Sleep(10 * time.Second)
	require.Len(t, m.digests(), 1)
	require.Equal(t, "Patched 1 of 1 crash.", m.digests()[0].Summary)
	require.Empty(t, decodeOutput[backlog.Digest](m.run("nightly", "run", "table", "--json")).Repairs)
	m.saveHistory("nightly-scheduled", m.digests()[0].Night)
}

func TestLongNightThatRunsOutOfTime(t *testing.T) {
	skipUnlessLongNights(t)
	m := newFuzzedMachine(t, map[string]string{"crash-1": "4", "crash-2": "x"})
	m.script(silentModel)
	m.previewNight() // This builds and groups the inputs, so that the night's time goes to the repair.
	digest := m.runNight("--night-time", "20s", "--parallel", "1")
	require.Equal(t, backlog.OutOfTime, digest.Ending)
	require.Equal(t, runs.OutcomeCancelled, digest.Repairs[0].Outcome)
	require.Len(t, digest.Waiting, 1)
	require.Equal(t, 2, m.previewNight().Due)
	m.saveHistory("nightly-time-limit", digest.Night)
}

const fuzzTarget = `#include <stdlib.h>
#include <string.h>
static int overflow(const unsigned char *data, size_t size)
{
	char *b = malloc(1);
	memcpy(b, data, size);
	int c = b[0];
	free(b);
	return c;
}
static int stale(void) { char *volatile b = calloc(1, 1); free(b); return b[0]; }
int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size)
{
	if (size > 1 && data[0] == 'A')
		overflow(data, size);
	if (size > 1 && data[0] == 'B')
		stale();
	return 0;
}
`

const fuzzMain = `#include <stdio.h>
int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size);
int main(int argc, char **argv)
{
	unsigned char b[64];
	return LLVMFuzzerTestOneInput(b, fread(b, 1, sizeof b, fopen(argv[1], "r")));
}
`

const libFuzzerCase = `repo: src
build: clang -g -fsanitize=address,fuzzer -o fuzz target.c
reproduce: ./fuzz "$INPUT"
`

// fuzzScript leaves libFuzzer's crashes in found/, and those of AFL++ in afl-out/.
const fuzzScript = `
clang -g -fsanitize=address,fuzzer -o fuzz case/src/target.c
for seed in 1 2 3 4 5 6 7 8; do ./fuzz -seed=$seed -artifact_prefix=found/ 2>/dev/null || true; done
AFL_USE_ASAN=1 AFL_DONT_OPTIMIZE=1 afl-clang-fast -g -o afl case/src/target.c case/src/main.c
mkdir seeds
echo CC >seeds/one
export AFL_NO_UI=1 AFL_NO_AFFINITY=1 AFL_SKIP_CPUFREQ=1 AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1
afl-fuzz -s 1 -D -E 2000 -t 5000 -i seeds -o afl-out ./afl @@
`

func TestLongNightOnTheFoldersOfRealFuzzers(t *testing.T) {
	skipUnlessLongNights(t)
	m := newFuzzedMachine(t, nil)
	m.repo.Commit("add a fuzz target", map[string]string{"target.c": fuzzTarget, "main.c": fuzzMain})
	m.write("case/case.yaml", libFuzzerCase)
	fuzz := exec.CommandContext(t.Context(), "sh", "-ec", fuzzScript)
	fuzz.Dir = m.dir
	output, err := fuzz.CombinedOutput()
	require.NoError(t, err, "%s", output)
	libFuzzer := m.glob("found/crash-*")
	afl := m.glob("afl-out/default/crashes/id:*")
	require.Greater(t, len(libFuzzer), 2)
	require.NotEmpty(t, afl)

	preview := m.previewNight("--inputs", "afl-out")
	require.Empty(t, preview.Unused)
	require.Len(t, preview.Crashes, 2)
	first := preview.Crashes[0]
	second := preview.Crashes[1]
	require.ElementsMatch(t, slices.Concat(libFuzzer, afl), slices.Concat(first.Inputs, second.Inputs))
	t.Logf("%d inputs of libFuzzer and %d of AFL++ are %q and %q", len(libFuzzer), len(afl), first.Title, second.Title)
}
