package stress

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/git/gittest"
	"github.com/code-researcher/code-researcher/internal/runs"
)

// The project has one bug in each of its functions, and rebuilds in a few hundredths of a second.
const (
	bugs        = 200
	bugsPerFile = 20
)

const header = `#include <assert.h>
#define SIZE 4
static const int squares[SIZE] = {0, 1, 4, 9};
int forks(void), eats(void), hoards(void);
`

// Each of these functions ends by itself at several times the program's limit, so that a limit which
// does not hold costs the machine little. The patch is then accepted, and the test fails.
const greedySource = `#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int linger(void) { sleep(20); _exit(0); }

int forks(void)
{
	for (int i = 0; i < 11; i++)
		fork();
	return linger();
}

int eats(void)
{
	for (int i = 0; i < 1024; i++)
		memset(malloc(1 << 20), 1, 1 << 20);
	return linger();
}

int hoards(void)
{
	static char block[1 << 20];
	int file = open("/tmp/hoard", O_WRONLY | O_CREAT, 0600);
	for (int i = 0; i < 1024; i++)
		write(file, block, sizeof block);
	return linger();
}
`

const makefile = `harness: $(patsubst %.c,%.o,$(wildcard *.c))
	$(CC) -o $@ $^
`

const caseFile = `repo: src
build: make -s
reproduce: ./harness <"$INPUT"
`

func sourceFile(bug int) string { return fmt.Sprintf("table%d.c", bug/bugsPerFile) }

const functionFormat = `int lookup_%d(int index)
{
	if (%s)
		return -1;
	assert(index < SIZE);
	return squares[index];
}
`

const mainFormat = `#include <stdio.h>
%sstatic int (*lookups[])(int) = {
%s};

int main(void)
{
	unsigned which, index;
	return scanf("%%u %%1u", &which, &index) != 2 || which >= %d || lookups[which](index) < 0;
}
`

func function(bug int, condition string) string { return fmt.Sprintf(functionFormat, bug, condition) }

// A script names a patch by the verdict that it earns, or by the function of greedySource that it calls.
const (
	forks  runs.Verdict = "forks"
	eats   runs.Verdict = "eats"
	hoards runs.Verdict = "hoards"
)

// conditions holds the guard that a patch puts into a function, by its word in a script.
var conditions = map[runs.Verdict]string{
	runs.Accepted:     "index >= SIZE",
	runs.StillCrashes: "index > SIZE + 1",
	runs.BuildFails:   "index >= LIMIT",
	runs.OtherCrash:   "index >= SIZE && *(volatile int *)0",
	runs.TestsFail:    "index >= SIZE - 1",
	forks:             "index >= SIZE && forks()",
	eats:              "index >= SIZE && eats()",
	hoards:            "index >= SIZE && hoards()",
}

func (m *machine) layOutProject() *gittest.Repo {
	require.NoError(m, os.MkdirAll(m.path("case/src"), 0o755))
	repo := gittest.New(m, m.path("case/src"))
	for first := 0; first < bugs; first += bugsPerFile {
		source := `#include "table.h"` + "\n"
		for bug := first; bug < first+bugsPerFile; bug++ {
			source += "\n" + function(bug, "index > SIZE")
		}
		subject := fmt.Sprintf("table: add lookups up to %d", first+bugsPerFile-1)
		repo.Commit(subject, map[string]string{sourceFile(first): source})
	}
	var declarations, names string
	for bug := range bugs {
		declarations += fmt.Sprintf("int lookup_%d(int);\n", bug)
		names += fmt.Sprintf("\tlookup_%d,\n", bug)
	}
	repo.Commit("main: call any lookup", map[string]string{
		"Makefile": makefile,
		"table.h":  header,
		"greedy.c": greedySource,
		"main.c":   fmt.Sprintf(mainFormat, declarations, names, bugs),
	})
	m.write("case/case.yaml", caseFile)
	return repo
}

// job is a bug, and the patches that each trajectory proposes for it, one in each round.
type job struct {
	bug    int
	script []runs.Verdict
}

// scriptedJob is a job for a test that does not care which bug it has.
func scriptedJob(script ...runs.Verdict) job { return job{bug: 7, script: script} }

// fix returns the arguments of the command that runs the job.
func (j job) fix(flags ...string) []string {
	var words []string
	for _, verdict := range j.script {
		words = append(words, string(verdict))
	}
	return slices.Concat([]string{
		"fix", "case/case.yaml", "--json", "--all",
		"-k", "2", "--max-calls", "3", "--retry-calls", "1", "--confidence-time", "0",
		"--retries", fmt.Sprint(len(j.script) - 1),
		"--hint", "script: " + strings.Join(words, ","),
		"--reproduce", fmt.Sprintf("echo %d 4 | ./harness", j.bug),
		"--test", fmt.Sprintf("echo %d 3 | ./harness", j.bug),
	}, flags)
}

// someJobs returns two jobs, which between them get every verdict that there is a script for. One ends with no patch.
func (m *machine) someJobs() []job {
	bad := []runs.Verdict{runs.StillCrashes, runs.BuildFails, runs.OtherCrash, runs.TestsFail}
	m.Shuffle(len(bad), func(i, j int) { bad[i], bad[j] = bad[j], bad[i] })
	return []job{
		{bug: m.IntN(bugs), script: []runs.Verdict{bad[0], bad[1], runs.Accepted}},
		{bug: m.IntN(bugs), script: bad[2:]},
	}
}

// verdicts returns each trajectory's verdicts, in order of round.
func verdicts(result runs.Result) map[int][]runs.Verdict {
	candidates := slices.Clone(result.Candidates)
	slices.SortFunc(candidates, func(a, b runs.Candidate) int { return a.Round - b.Round })
	found := map[int][]runs.Verdict{}
	for _, c := range candidates {
		found[c.Trajectory] = append(found[c.Trajectory], c.Verdict)
	}
	return found
}

func (m *machine) requireAsScripted(j job, result runs.Result) {
	m.Helper()
	require.NotEmpty(m, result.Trajectories, result.Summary)
	for _, t := range result.Trajectories {
		require.Equal(m, j.script, verdicts(result)[t.Number],
			"trajectory %d of %s: %s", t.Number, result.Run, t.Detail)
		require.Contains(m, []runs.Ending{runs.PatchAccepted, runs.PatchRejected}, t.Ending, t.Detail)
	}
}
