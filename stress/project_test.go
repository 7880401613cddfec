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

// Each appetite ends by itself at several times the program's limit, so that a limit which
// does not hold costs the machine little. The patch is then accepted, and the test fails.
const appetites = `#include <fcntl.h>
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

func function(bug int, condition string) string {
	return fmt.Sprintf("int lookup_%d(int index)\n{\n\tif (%s)\n\t\treturn -1;\n\tassert(index < SIZE);\n\treturn squares[index];\n}\n", bug, condition)
}

// conditions holds the guard that a patch puts into a function, by its word in a script.
var conditions = map[string]string{
	string(runs.Accepted):     "index >= SIZE",
	string(runs.StillCrashes): "index > SIZE + 1",
	string(runs.BuildFails):   "index >= LIMIT",
	string(runs.OtherCrash):   "index >= SIZE && *(volatile int *)0",
	string(runs.TestsFail):    "index >= SIZE - 1",
	"forks":                   "index >= SIZE && forks()",
	"eats":                    "index >= SIZE && eats()",
	"hoards":                  "index >= SIZE && hoards()",
}

func (m *machine) layOutProject() *gittest.Repo {
	require.NoError(m, os.MkdirAll(m.path("case/src"), 0o755))
	repo := gittest.New(m, m.path("case/src"))
	var declarations, names, source string
	for bug := range bugs {
		declarations += fmt.Sprintf("int lookup_%d(int);\n", bug)
		names += fmt.Sprintf("\tlookup_%d,\n", bug)
		if source += "\n" + function(bug, "index > SIZE"); bug%bugsPerFile == bugsPerFile-1 {
			repo.Commit(fmt.Sprintf("table: add lookups up to %d", bug), map[string]string{sourceFile(bug): `#include "table.h"` + "\n" + source})
			source = ""
		}
	}
	repo.Commit("main: call any lookup", map[string]string{
		"Makefile": makefile, "table.h": header, "appetites.c": appetites,
		"main.c": "#include <stdio.h>\n" + declarations + "static int (*lookups[])(int) = {\n" + names + fmt.Sprintf(`};

int main(void)
{
	unsigned which, index;
	return scanf("%%u %%1u", &which, &index) != 2 || which >= %d || lookups[which](index) < 0;
}
`, bugs),
	})
	m.write("case/case.yaml", caseFile)
	return repo
}

// job is a bug, and the patches that each trajectory proposes for it, one in each round.
type job struct {
	bug    int
	script []string
}

func (j job) fix(flags ...string) []string {
	return slices.Concat([]string{
		"fix", "case/case.yaml", "--json", "--all", "-k", "2", "--max-calls", "3", "--retry-calls", "1", "--confidence-time", "0",
		"--retries", fmt.Sprint(len(j.script) - 1), "--hint", "script: " + strings.Join(j.script, ","),
		"--reproduce", fmt.Sprintf("echo %d 4 | ./harness", j.bug), "--test", fmt.Sprintf("echo %d 3 | ./harness", j.bug),
	}, flags)
}

// someJobs returns two jobs, which between them get every verdict that there is a script for. One ends with no patch.
func (m *machine) someJobs() []job {
	bad := []string{string(runs.StillCrashes), string(runs.BuildFails), string(runs.OtherCrash), string(runs.TestsFail)}
	m.Shuffle(len(bad), func(i, j int) { bad[i], bad[j] = bad[j], bad[i] })
	return []job{{m.IntN(bugs), []string{bad[0], bad[1], string(runs.Accepted)}}, {m.IntN(bugs), bad[2:]}}
}

// verdicts lists those of each trajectory, by round.
func verdicts(result runs.Result) map[int][]string {
	candidates := slices.SortedFunc(slices.Values(result.Candidates), func(a, b runs.Candidate) int { return a.Round - b.Round })
	found := map[int][]string{}
	for _, c := range candidates {
		found[c.Trajectory] = append(found[c.Trajectory], string(c.Verdict))
	}
	return found
}

func (m *machine) requireAsScripted(j job, result runs.Result) {
	m.Helper()
	require.NotEmpty(m, result.Trajectories, result.Summary)
	for _, t := range result.Trajectories {
		require.Equal(m, j.script, verdicts(result)[t.Number], "trajectory %d of %s: %s", t.Number, result.Run, t.Detail)
		require.Contains(m, []runs.Ending{runs.PatchAccepted, runs.PatchRejected}, t.Ending, t.Detail)
	}
}
