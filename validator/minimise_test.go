package validator

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/code-researcher/code-researcher/internal/runs"
)

// marks has two bugs in one function. The first needs a '<' and then a '>', and the second only a '>'.
var marks = files{"marks.c": `#include <stdio.h>
int table[2];
int scan(FILE *file)
{
	int c, opened = 0, length = 0, index = 2;
	for (; (c = fgetc(file)) != EOF; length++) {
		opened |= c == '<';
		if (c == '>' && opened)
			return table[index];
		if (c == '>')
			return table[index + 1];
	}
	return 0;
}
int main(int argc, char **argv) { return scan(fopen(argv[1], "r")); }
`}

const (
	marksBuild = "build: cc -g -fsanitize=bounds -o marks marks.c\n"
	marksCase  = marksBuild + "input: [calm.txt, long.txt]\nreproduce: ./marks \"$INPUT\"\n"
	// ample is a budget that no test uses up.
	ample = time.Hour
)

var marksInputs = files{"calm.txt": "nothing here is amiss", "long.txt": "one\ntwo\nthree <four> five\nsix\n"}

// minimised keeps the result in the baseline, and returns the small input.
func (p *project) minimised(budget time.Duration) string {
	p.t.Helper()
	var err error
	p.baseline.Minimised, err = p.Minimise(p.t.Context(), p.baseline, budget)
	require.NoError(p.t, err)
	small, err := p.blobs.Get(p.t.Context(), p.baseline.Minimised.Input)
	require.NoError(p.t, err)
	return string(small)
}

func TestTheSmallInputHasTheSameBugAndAPatchMustCureIt(t *testing.T) {
	p := newProject(t, marks, marksCase, marksInputs).crashing()
	require.Equal(t, "<>", p.minimised(ample))
	first := p.baseline.Minimised
	require.Regexp(t, `^Minimised long.txt from 30 bytes to 2, in \d+ runs.$`, first.Summary)
	p.minimised(ample)
	require.Equal(t, first, p.baseline.Minimised, "the second call takes the stored result, with its time")

	onlyLongInputs := p.edit("marks.c", "return table[index];", "return table[length > 1 ? 0 : index];")
	p.expect(onlyLongInputs, runs.StillCrashes, "the minimised long.txt")

	require.Empty(t, p.minimised(time.Nanosecond))
	require.True(t, p.baseline.Minimised.CutShort)
}

func TestAFlakyCrashIsMinimised(t *testing.T) {
	// The crash comes in the first of every two runs in one copy of the build.
	const everyOther = `reproduce: if test -e ran; then rm ran; else touch ran; ./marks "$INPUT"; fi` + "\n"
	p := newProject(t, marks, marksBuild+everyOther+"input: long.txt\n", marksInputs)
	p.checking.Runs = 4
	p.crashing()
	require.Less(t, p.baseline.Crashes, p.baseline.Runs)
	require.Equal(t, "<>", p.minimised(ample))
}

func TestWhatEarlierCandidatesLeftBehindProvesNothing(t *testing.T) {
	// Once it has crashed in a copy, the program crashes there with any input that is not empty.
	const remembers = `reproduce: test -s "$INPUT" || exit 0; cat "$INPUT" >>all; ./marks all` + "\n"
	p := newProject(t, marks, marksBuild+remembers+"input: long.txt\n", files{"long.txt": "<one, two and three>"})
	require.Empty(t, p.crashing().minimised(ample))
	require.Contains(t, p.baseline.Minimised.Summary, "No smaller input than long.txt")
}

func TestAnInputThatDoesNotMatterIsLeftAlone(t *testing.T) {
	p := newProject(t, share, shareCase+"input: long.txt\n", marksInputs).crashing()
	require.Empty(t, p.minimised(ample))
	require.Contains(t, p.baseline.Minimised.Summary, "also comes when that file is empty")
}

func TestATinyInputCostsNoRun(t *testing.T) {
	p := newProject(t, marks, marksCase, files{"calm.txt": "", "long.txt": "a <tiny> input"}).crashing()
	require.Empty(t, p.minimised(ample))
	require.Equal(t, Minimised{Summary: alreadyTiny}, p.baseline.Minimised)
}

// waits is a reproducer that hangs if its input has a '!'.
const waits = "input: long.txt\nbuild: 'true'\ntimeout: 200ms\n" +
	`reproduce: if grep -q '!' "$INPUT"; then sleep 600; fi` + "\n"

func TestAHangIsMinimised(t *testing.T) {
	p := newProject(t, share, waits, files{"long.txt": "!" + strings.Repeat(".", 16)}).crashing()
	require.Equal(t, "!", p.minimised(ample))
	require.Contains(t, p.baseline.Minimised.Summary, "The crash has no stack")
}
