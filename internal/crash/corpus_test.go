package crash

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the expected answers in testdata")

// A sample is a file of testdata: a line on its origin, the expected answer, a blank line, and the raw log.
// Most were recorded from gcc 12, clang 14, valgrind 3.19, gdb 13, lldb 14 and Linux 6.1.
// A model wrote those named written-*, which include the only ones of KMSAN and KCSAN.
type sample struct{ path, origin, answer, log string }

func loadSample(t testing.TB, path string) sample {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	head, log, _ := strings.Cut(string(data), "\n\n")
	origin, answer, _ := strings.Cut(head+"\n", "\n")
	return sample{path, origin, answer, log}
}

func loadSamples(t testing.TB) []sample {
	t.Helper()
	paths, err := filepath.Glob("testdata/*/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	var samples []sample
	for _, path := range paths {
		samples = append(samples, loadSample(t, path))
	}
	return samples
}

func parseSample(t testing.TB, name string) *Report {
	t.Helper()
	report, err := Parse(strings.NewReader(loadSample(t, "testdata/"+name+".txt").log))
	require.NoError(t, err)
	return report
}

func parseText(t *testing.T, log string) *Report {
	t.Helper()
	report, err := Parse(strings.NewReader(log))
	require.NoError(t, err)
	return report
}

// answerFor describes a log's report in the form that the samples keep. Runtime frames are in brackets.
func answerFor(t testing.TB, log string) string {
	t.Helper()
	r, err := Parse(strings.NewReader(log))
	if errors.Is(err, ErrNoCrash) {
		return "no crash\n"
	}
	require.NoError(t, err)
	answer := fmt.Sprintf("title: %s\nclass: %s\n", r.Title, r.Class)
	if r.GuiltyFile != "" {
		answer += "guilty: " + r.GuiltyFile + "\n"
	}
	if r.Incomplete {
		answer += "incomplete\n"
	}
	for _, stack := range r.Stacks {
		answer += stack.Label + ":"
		for _, frame := range stack.Frames {
			answer += " " + describe(frame)
		}
		answer += "\n"
	}
	return answer
}

func describe(f Frame) string {
	text := qualifiedName(f.Function)
	if f.Runtime {
		return "[" + text + "]"
	}
	text += fmt.Sprintf(":%d", f.Line)
	if f.Inline {
		text += "(inline)"
	}
	if f.Repeats > 0 {
		text += fmt.Sprintf("(+%d)", f.Repeats)
	}
	return text
}

// After a change to the parser, also run -fuzz FuzzParse and -bench Parse100MB.
func TestSamples(t *testing.T) {
	for _, s := range loadSamples(t) {
		t.Run(s.path, func(t *testing.T) {
			answer := answerFor(t, s.log)
			if *update {
				require.NoError(t, os.WriteFile(s.path, []byte(s.origin+"\n"+answer+"\n"+s.log), 0o600))
				return
			}
			require.Equal(t, s.answer, answer)
		})
	}
}
