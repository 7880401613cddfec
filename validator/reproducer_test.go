package validator

import (
	"os"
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
	p := newProject(t, share, "input: input\n"+
		`build: rm -f share; cc -o share share.c; printf '#!/bin/sh\n./share | cat\n' >wrapper; chmod +x wrapper`, beside)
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
