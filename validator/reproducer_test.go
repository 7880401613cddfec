package validator

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/config"
	"github.com/code-researcher/code-researcher/internal/runs"
)

func TestAProgramThatSpeaksLikeAShellHasStarted(t *testing.T) {
	for complaint, status := range map[string]string{
		"x: line 1: include: not found":                      "1",
		"/case/crash.txt: 3: a.h: No such file or directory": "127",
		"./share: line 1: include: command not found":        "127",
	} {
		t.Run(complaint, func(t *testing.T) {
			p := newProject(t, share, shareCase+"input: crash.txt\n", files{"crash.txt": ""}).crashing()
			refusal := "void _exit(int), dprintf(int, const char *, ...);\n" +
				`if (!people) dprintf(2, "` + complaint + `\n"), _exit(` + status + ");\n" + division
			p.expect(p.edit("share.c", division, refusal), runs.Accepted)
		})
	}
}

func TestAScriptThatHidesAMissingProgramIsNeverAPass(t *testing.T) {
	const script = "./share; true\n"
	beside := files{"plain": script, "run.sh": script, "input": script}
	p := newProject(t, share, `input: input
build: rm -f share; cc -o share share.c; printf '#!/bin/sh\n./share | cat\n' >wrapper; chmod +x wrapper
`, beside)
	for _, reproduce := range []string{
		"sh $CASE_DIR/plain", "bash $CASE_DIR/run.sh", `sh "$INPUT"`, "./wrapper", "bash -c './share; true'",
	} {
		p.open(config.Case{Reproduce: reproduce}).crashing()
		p.expect(p.edit("share.c", division, "return nobody;"), runs.Unverified, "did not run")
	}
}

var overread = files{"read.c": `#include <stdio.h>
#include <stdlib.h>
static inline __attribute__((always_inline)) int at(char *text, int i) { return text[i]; }
int first(char *text) { return at(text, 4); }
int second(char *text) { return at(text, 5); }
int main(int argc, char **argv)
{
	char *text = calloc(4, 1);
	printf("%d\n", (argc > 1 ? second(text) : first(text)) != 256);
	free(text);
}
`}

func TestOnlyTheFirstOfEqualCrashesHasItsSymbolsLookedUp(t *testing.T) {
	log := filepath.Join(t.TempDir(), "options")
	// Every fourth run crashes elsewhere.
	p := newProject(t, overread, `build: cc -g -fsanitize=address -o read read.c
reproduce: |
  echo $ASAN_OPTIONS >>`+log+`
  case $(wc -l <`+log+`) in 4|5|9) ./read other;; *) ./read;; esac
`, nil)
	p.checking.NoSandbox = true
	p.checking.Runs = 10
	p.crashing()
	require.Contains(t, p.baseline.Title, "heap-buffer-overflow")
	require.Equal(t, 10, p.baseline.Runs)
	options, err := os.ReadFile(log)
	require.NoError(t, err)
	require.Equal(t, 11, countLines(t, log), "the other crash is run once more, for its symbols")
	require.Equal(t, 9, strings.Count(string(options), "symbolize=0"))
}

func TestABaselineIsCountedOnceAndCheckedEachTime(t *testing.T) {
	folder := t.TempDir()
	log := filepath.Join(folder, "runs")
	cure := filepath.Join(folder, "cure")
	reproduce := "reproduce: echo >>" + log + "; test -e " + cure + " || ./share\n"
	p := newProject(t, share, shareBuild+reproduce+"test: echo >>"+log+"\n", nil)
	p.checking.NoSandbox = true
	p.checking.ConfidenceTime = time.Hour
	p.crashing()
	require.Equal(t, steadyRuns+1, countLines(t, log))

	p.open(config.Case{}).crashing()
	require.Equal(t, steadyRuns+2, countLines(t, log))
	require.Equal(t, steadyRuns, p.baseline.Crashes)
	require.Equal(t, runs.Passed, p.baseline.Tests)
	require.Contains(t, p.baseline.Summary, "counted earlier")

	require.NoError(t, os.WriteFile(cure, nil, 0o644))
	require.False(t, p.measured().baseline.Reproduced())
}

func TestAStackAloneIsNoCrash(t *testing.T) {
	const stack = "#0  0x00005555555551a9 in parse (depth=3) at a.c:7\n#1  0x00005555555551e0 in main () at a.c:12\n"
	require.False(t, outcomeOf(t, 1, stack).crashed())
	require.True(t, outcomeOf(t, 0, "Program received signal SIGSEGV, Segmentation fault.\n"+stack).crashed())
}

// Valgrind ends with status 0.
func TestAReproducerUnderValgrind(t *testing.T) {
	if _, err := exec.LookPath("valgrind"); err != nil {
		t.Skip(err)
	}
	p := newProject(t, overread, "build: cc -g -o read read.c\nreproduce: valgrind ./read\n", nil).crashing()
	require.Equal(t, "Valgrind: heap-buffer-overflow Read in at", p.baseline.Title)
	p.expect(p.edit("read.c", "calloc(4, 1)", "calloc(2, 1)"), runs.StillCrashes)
	p.expect(p.edit("read.c", "calloc(4, 1)", "calloc(8, 1)"), runs.Accepted)
}

// A fix that allocates a byte more would otherwise change the result of every input.
func TestValgrindsCountsAreNoResult(t *testing.T) {
	const summary = "==7== HEAP SUMMARY:\n==7==     in use at exit: %d bytes in 1 blocks\n" +
		"==7==   total heap usage: 2 allocs, 1 frees, 4,10%[1]d bytes allocated\n"
	require.True(t, outcomeOf(t, 0, fmt.Sprintf(summary, 4)).equal(outcomeOf(t, 0, fmt.Sprintf(summary, 8))))
}

func TestAFailedAssertionUnderASanIsTitledAfterTheAssertion(t *testing.T) {
	source := files{"check.c": "#include <assert.h>\nvoid check(int n) { assert(n > 1); }\n" +
		"int main(int argc, char **argv) { check(argc); }\n"}
	p := newProject(t, source, "build: cc -g -fsanitize=address -o check check.c\nreproduce: ./check\n", nil)
	p.checking.Runs = 3
	require.Equal(t, "assertion `n > 1' failed in check", p.crashing().baseline.Title)
	require.Equal(t, 3, p.baseline.Crashes)
}
